"""The `beyond` study, on the open questions of Bollegala et al. (2017).

It compares nonlinear, locally linear and shared maps with the linear map, and asks which words
are hard to predict.
"""
