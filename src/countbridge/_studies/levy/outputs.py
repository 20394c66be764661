"""The names of the study's outputs."""

from countbridge._studies.levy.setting import VALUES
from countbridge._studies.pooling_spec import Pooling

SCORE_TABLES = ("levy", "levy_best", "levy_effects", "levy_eig", "levy_corpus", "levy_cases")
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

_GAIN = "gain gain_low gain_high"
# With several seeds, a table that is not listed here is the first seed's.
POOLINGS = {
    "levy": Pooling(f"method {' '.join(VALUES)} benchmark metric", ("score low high",)),
    "levy_best": Pooling("method win benchmark metric", ("score low high", _GAIN), "baseline"),
    "levy_effects": Pooling(
        "method hyperparameter value baseline benchmark metric", ("change low high",)
    ),
    "levy_eig": Pooling("win eig", ("score low high",)),
    "levy_corpus": Pooling("method win benchmark metric", (_GAIN,), "part_score whole_score"),
    "levy_cases": Pooling("id case", ("difference low high",)),
    "levy_maps": Pooling("target source", ("rmse low high",), "validation_rmse r2", fresh=True),
    "levy_shift": Pooling(
        "negatives shift", ("excess low high",), "rmse", unanimous="verdict overall", fresh=True
    ),
}
