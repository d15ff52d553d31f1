"""Pixels: paper, scale, skew and previews."""
