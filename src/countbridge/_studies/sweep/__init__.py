"""The first study over the runs of a sweep."""
