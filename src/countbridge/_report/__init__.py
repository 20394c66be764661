"""The page, LaTeX tables and the style of figures. No study is known here."""
