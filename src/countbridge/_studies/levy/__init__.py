"""The second study, of Levy et al. (2015): which hyperparameters matter."""
