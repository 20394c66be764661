"""The two studies, and the notion of a claim that they share."""
