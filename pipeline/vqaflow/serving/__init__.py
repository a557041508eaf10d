"""Model folders: what they hold, and their use on new images."""
