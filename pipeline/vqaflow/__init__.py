"""Visual question answering with few labels."""
