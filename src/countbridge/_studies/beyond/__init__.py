"""The `beyond` study, on the open questions of Bollegala et al. (2017).

The Bollegala study predicts each embedding from co-occurrence counts with a linear map. This study
compares that map with a nonlinear map, a locally linear map and a single map shared by all
embeddings. It also asks which words are hard to predict.
"""
