"""Captions, the questions made from them, and similarity to them."""
