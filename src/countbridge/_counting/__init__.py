"""Co-occurrence counts, and their weighting as RAW, LOG or PPMI."""
