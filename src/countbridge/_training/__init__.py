"""Trained spaces: word2vec, GloVe and SVD."""
