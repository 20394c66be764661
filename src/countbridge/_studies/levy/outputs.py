"""The names of the study's outputs."""

SCORE_TABLES = ("levy", "levy_best", "levy_effects", "levy_eig", "levy_corpus", "levy_claims")
MAP_TABLES = ("levy_maps", "levy_sources", "levy_shift")
LATEX_TABLES = (
    "levy_similarity",
    "levy_relatedness",
    "levy_analogies",
    "levy_coverage",
    "levy_choices",
    "levy_eig",
    "levy_corpus",
    *MAP_TABLES,
)
