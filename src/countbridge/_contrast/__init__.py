"""Compares what words mean between groups of documents, and over time."""
