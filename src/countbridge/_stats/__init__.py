"""Bootstrap confidence intervals, effect sizes, permutation tests and multiple comparisons."""
