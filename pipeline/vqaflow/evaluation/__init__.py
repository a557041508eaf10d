"""Scores, intervals and results tables."""
