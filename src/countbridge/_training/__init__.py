"""Trainers for dense word vectors: word2vec, GloVe and SVD."""
