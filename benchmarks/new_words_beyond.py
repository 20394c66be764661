"""Test whether the corrections that help in the `beyond` study also improve `induce`.

The set-up is that of new_words.py, with 3,000 more words held out from `fit`. The corrections are
trained on the induced vectors of those extra words, and then applied to the test words.
"""

import warnings

import _common
import numpy as np
from new_words import N_WORDS, Experiment
from scipy import sparse
from threadpoolctl import threadpool_limits

import countbridge as cb
from countbridge._bridge.context import partial_whitening
from countbridge._bridge.fit import fit_map
from countbridge._bridge.induce import induce
from countbridge._bridge.spec import MapSpec
from countbridge._native.matrices import unit_rows
from countbridge._solvers.tuning import Problem, Split
from countbridge._spaces.nearest import neighbour_ranks
from countbridge._stats.bootstrap import resampled_means
from countbridge._studies.beyond.linear import Predictions, WordFeatures, fit_predict_linear
from countbridge._studies.beyond.local import add_frequency_correction, add_neighbourhood_correction
from countbridge._studies.beyond.nonlinear import add_network_correction
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus

N_EXTRA_WORDS, N_VALIDATION = 3000, 300
# `fit` chooses between this and 0. Without whitening, least squares would trade MRR for cosine.
WHITENING_POWER = 0.4


def induced_directions(experiment: Experiment) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Induce every word from every sample.

    Returns the centred unit vectors, their numbers of occurrences, and their column labels.
    """
    fitted = fit_map(
        experiment.training_tokens(),
        experiment.known,
        MapSpec(TextSpec()),
        threads=experiment.threads,
    )
    texts = [
        (column, experiment.snippets(windows))
        for column in experiment.windows
        for windows in experiment.windows[column]
    ]
    counts = experiment.vocab.counts[[experiment.vocab.index[word] for word in experiment.words]]
    directions, occurrences, columns = [], [], []
    for column, text in [*texts, ("all", experiment.tokens)]:
        space = induce(fitted, text, experiment.words, threads=experiment.threads)
        rows = np.zeros((len(experiment.words), len(experiment.centre)), np.float32)
        rows[[word in space for word in experiment.words]] = (
            unit_rows(space.vectors) - experiment.centre
        )
        directions.append(unit_rows(rows))
        occurrences.append(counts if column == "all" else np.full(len(counts), column))
        columns += [str(column)] * len(counts)
    return np.vstack(directions), np.concatenate(occurrences), np.array(columns)


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "no vector for")
    space = cb.read_vectors(arguments.nltk_data / _common.NEWS_VECTORS)
    with threadpool_limits(1):
        experiment = Experiment(
            tokenize_corpus(arguments.corpus), space, True, arguments.threads, N_EXTRA_WORDS
        )
        directions, occurrences, columns = induced_directions(experiment)
    word_ids = np.arange(len(directions)) % len(experiment.words)
    true_rows = np.array(experiment.true_rows)[word_ids]
    whitener = partial_whitening(experiment.targets, WHITENING_POWER)
    split_ids = np.digitize(word_ids, [N_WORDS, N_WORDS + N_VALIDATION])
    split = Split(*(np.flatnonzero(split_ids == split_id) for split_id in (2, 1, 0)))
    problem = Problem(sparse.csr_array((0, 0)), experiment.targets[true_rows] @ whitener, split)
    features = WordFeatures(directions, np.ones(len(directions)), np.log(occurrences))
    # Each correction starts from the induced direction, scaled optimally for its number of
    # occurrences.
    scales = fit_predict_linear(
        features.log_n_contexts[:, None],
        np.sum(directions * problem.targets, 1)[:, None],
        split.train,
    )
    start = Predictions("fit", directions * scales)
    frequency_corrected = add_frequency_correction(problem, features, start)
    maps = {
        "fit": start,
        "by frequency": frequency_corrected,
        "local": add_neighbourhood_correction(problem, features, frequency_corrected, 0),
        "nonlinear": add_network_correction(problem, features, frequency_corrected, 0),
    }
    rows = []
    for column in dict.fromkeys(columns):
        test_rows, baseline = np.intersect1d(split.test, np.flatnonzero(columns == column)), None
        for name, predictions in maps.items():
            ranks = neighbour_ranks(
                predictions.predicted[test_rows], experiment.targets, true_rows[test_rows]
            )
            by_word = (1 / ranks).reshape(-1, N_WORDS).mean(axis=0)
            baseline = by_word if baseline is None else baseline
            low, high = np.quantile(resampled_means(by_word - baseline), [0.025, 0.975])
            gain = {"gain": np.mean(by_word - baseline), "low": low, "high": high}
            rows.append({"contexts": column, "method": name, "mrr": by_word.mean(), **gain})
    _common.print_table(rows)
    print(*(predictions.settings for predictions in maps.values()), sep="\n")


if __name__ == "__main__":
    main()
