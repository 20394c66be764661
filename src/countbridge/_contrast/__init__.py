"""Embedding regression: compare word meanings between groups of documents, and over time."""
