"""Image features: the extractors and the store that they write."""
