"""The Levy study, which compares hyperparameters after Levy, Goldberg and Dagan (2015)."""
