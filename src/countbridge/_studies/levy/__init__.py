"""The hyperparameter study, which replicates Levy, Goldberg and Dagan (2015)."""
