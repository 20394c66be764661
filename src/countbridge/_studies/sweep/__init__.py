"""Compare the results of the Bollegala study across the runs of a parameter sweep."""
