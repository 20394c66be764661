"""Benchmark scores, errors and their uncertainty."""
