"""The Bollegala study: linear maps from co-occurrence counts to embeddings.

A source is a weighted count matrix (RAW, LOG or PPMI), and a target is a trained embedding (such as
SGNS, CBOW or GloVe). For each (source, target) pair, the study fits a linear map C and tests it on
held-out words.

Throughout this package, "the paper" means Bollegala et al. (2017), which the study replicates. The
"original" vectors are the target's trained vectors, as opposed to those that the map predicts.
"""
