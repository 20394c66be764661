"""Score one counted or trained model under each of the settings that share it."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from countbridge._benchmarks.items import Benchmark
from countbridge._benchmarks.scored import Scored
from countbridge._benchmarks.scoring import score_benchmarks
from countbridge._io.progress import track
from countbridge._native.matrices import row_norms
from countbridge._spaces.space import Space
from countbridge._studies.levy.published import SLIDES_BENCHMARKS
from countbridge._studies.levy.setting import Setting
from countbridge._training.model import TrainedModel, normalize, word_vectors


def score_settings(
    model: TrainedModel | sparse.csr_array,
    settings: Sequence[Setting],
    words: Sequence[str],
    benchmarks: Iterable[Benchmark],
    threads: int = 1,
) -> dict[str, list[Scored]]:
    """Scores on the slides' benchmarks, by setting. `model` may be a PPMI matrix."""
    wanted = [each for each in benchmarks if each.name in SLIDES_BENCHMARKS]
    scores = {}
    for setting in track(settings, "settings"):
        if isinstance(model, TrainedModel):
            space = Space(words, _within_unit_ball(word_vectors(model, setting.view)))
        else:
            space = Space(words, _within_unit_ball(normalize(model, setting.nrm)))
        # A cosine would normalise the rows, whatever nrm says.
        results = score_benchmarks(space, wanted, threads, cosine=setting.nrm == "row")
        scores[setting.name] = [each for each in results if each.benchmark in SLIDES_BENCHMARKS]
    return scores


def _within_unit_ball(vectors: Any) -> Any:
    """CosMul needs products from -1 to 1. One factor for all rows changes no other score."""
    return vectors * np.float32(1 / (row_norms(vectors).max() or 1))
