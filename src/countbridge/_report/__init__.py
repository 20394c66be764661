"""HTML pages, LaTeX tables and figure styling, independent of any study."""
