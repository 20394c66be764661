"""Figures and pages. They draw tables and compute nothing."""
