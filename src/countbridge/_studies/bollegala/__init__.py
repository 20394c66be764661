"""The first study, of Bollegala et al. (2017): linear maps from counts to embeddings."""
