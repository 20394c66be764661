"""Solvers for linear maps (AdaGrad SGD and exact ridge regression), and L2 penalty tuning."""
