"""Co-occurrence counting, and raw, log and PPMI weighting of the counts."""
