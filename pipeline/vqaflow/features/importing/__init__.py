"""Bottom-up features (Anderson et al. 2018) from other programs, one image at a time."""
