"""A map from a corpus to pretrained vectors: fit, save, induce and explain."""
