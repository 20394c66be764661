"""The first study's figures, tables and text."""
