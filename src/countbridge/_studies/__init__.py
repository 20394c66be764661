"""The studies run by the workflow, and their shared code for tables and reports.

- `bollegala`: the Bollegala study, of linear maps from co-occurrence counts to embeddings.
- `levy`: the Levy study, of how hyperparameters affect the quality of word vectors.
- `beyond`: nonlinear and other alternatives to the linear map of the Bollegala study.
- `sweep`: a comparison of runs of the Bollegala study under different settings.
"""
