"""Datasets: reading, drawing and splitting them."""
