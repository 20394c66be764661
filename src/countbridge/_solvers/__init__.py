"""Linear maps by the paper's SGD or by exact ridge regression, and the search for a penalty."""
