"""The public calls: they join tasks to files."""
