"""Comparison and alignment of two vector spaces by linear maps."""
