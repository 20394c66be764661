"""The TSV tables that are computed from the pairs' fits, errors and scores."""
