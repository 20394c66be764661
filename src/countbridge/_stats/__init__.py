"""Bootstrap intervals, permutation tests and corrections for several tests."""
