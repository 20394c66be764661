"""Similarity and analogy benchmarks: their files, and scores on them."""
