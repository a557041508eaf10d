"""VQA models, their training and their predictions."""
