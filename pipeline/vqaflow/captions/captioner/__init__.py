"""Paper B's captioner: a transformer over an image's regions."""
