"""Solvers for the map, and the choice of their settings."""
