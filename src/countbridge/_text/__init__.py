"""Corpus reading, tokenisation and vocabulary building."""
