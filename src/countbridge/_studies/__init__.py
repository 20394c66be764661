"""The studies that the workflow runs, and the claims, tables and page that they share."""
