"""The steps that score original and predicted vectors on the benchmarks."""

from collections.abc import Mapping

from countbridge._evaluation.scoring import score_benchmarks
from countbridge._mapping.products import multiply
from countbridge._progress import track
from countbridge._space import Space
from countbridge._storage.benchmark_store import read_benchmarks
from countbridge._storage.fits import read_fit
from countbridge._storage.matrices import read_explicit, read_trained
from countbridge._storage.scores import write_scores
from countbridge._storage.vocab import read_vocab


def score_original(target: str, vocab: str, benchmarks: str, out: str, threads: int) -> None:
    space = Space(read_vocab(vocab).words, read_trained(target))
    write_scores(out, {"original": score_benchmarks(space, read_benchmarks(benchmarks), threads)})


def score_predicted(
    source: str, fits: Mapping[str, str], vocab: str, benchmarks: str, out: str, threads: int
) -> None:
    """Scores are stored as `setting/passes`, with `/chosen` added at the tuned passes."""
    matrix, words, sets = (
        read_explicit(source),
        read_vocab(vocab).words,
        read_benchmarks(benchmarks),
    )
    scores = {}
    for setting, path in fits.items():
        fit = read_fit(path)
        for stop in track(fit.stops, setting, unit="checkpoint"):
            space = Space(words, multiply(matrix, fit.weights(stop), threads))
            name = f"{setting}/{stop}" + "/chosen" * (stop == fit.passes)
            scores[name] = score_benchmarks(space, sets, threads)
    write_scores(out, scores)
