"""Words with their vectors, and the files that hold them."""
