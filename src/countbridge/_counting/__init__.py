"""Tokenise, count and weight."""
