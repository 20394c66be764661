"""Score one counted or trained model under each of the settings that share it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from countbridge._catalogue import SLIDES_BENCHMARKS
from countbridge._evaluation.scoring import score_benchmarks
from countbridge._pipeline.levy.setting import Setting
from countbridge._progress import track
from countbridge._space import Space, row_norms
from countbridge._storage.atomic import StrPath
from countbridge._storage.benchmark_store import read_benchmarks
from countbridge._storage.matrices import read_explicit
from countbridge._storage.scores import write_scores
from countbridge._storage.trained import read_model
from countbridge._storage.vocab import read_vocab
from countbridge._training.model import normalize, word_vectors


def score_model(
    model: StrPath,
    settings: Sequence[Setting],
    vocab: StrPath,
    benchmarks: StrPath,
    out: StrPath,
    threads: int = 1,
) -> None:
    words = read_vocab(vocab).words
    wanted = [each for each in read_benchmarks(benchmarks) if each.name in SLIDES_BENCHMARKS]
    scores = {}
    for setting in track(settings, "settings"):
        space = Space(words, _within_unit_ball(_vectors(model, setting)))
        # A cosine would normalise the rows, whatever nrm says.
        results = score_benchmarks(space, wanted, threads, cosine=setting.nrm == "row")
        scores[setting.name] = [each for each in results if each.benchmark in SLIDES_BENCHMARKS]
    write_scores(out, scores)


def _vectors(model: StrPath, setting: Setting) -> Any:
    if setting.method == "ppmi":
        return normalize(read_explicit(model), setting.nrm)
    return word_vectors(read_model(model), setting.view)


def _within_unit_ball(vectors: Any) -> Any:
    """CosMul needs products from -1 to 1. One factor for all rows changes no other score."""
    return vectors * np.float32(1 / (row_norms(vectors).max() or 1))
