"""Co-occurrence counting, and RAW, LOG and PPMI weighting of the counts."""
