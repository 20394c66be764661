"""Ridge regression by SGD or exactly, and the search for its penalty."""
