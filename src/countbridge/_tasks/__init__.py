"""Fit, induce, explain and compare, on objects in memory."""
