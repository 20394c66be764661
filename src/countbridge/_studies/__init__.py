"""The studies run by the workflow, and their shared code for claims, tables and reports."""
