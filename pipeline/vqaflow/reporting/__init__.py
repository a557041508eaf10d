"""A run as people look at it: one offline page, and TensorBoard's events."""
