"""The real workflow on generated data of VQA v2's size."""
