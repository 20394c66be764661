"""The Levy study, which replicates the hyperparameter comparison of Levy et al. (2015)."""
