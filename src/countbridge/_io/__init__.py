"""Plumbing: opening, decoding and downloading files, tables, and atomic, versioned outputs."""
