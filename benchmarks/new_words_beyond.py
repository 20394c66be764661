"""Do the corrections that win in `beyond` also help `induce`?

As in new_words.py, but 3,000 more words are hidden from `fit`. The corrections are learnt from the
vectors that are induced for those, and are then applied to the scored words.
"""

import warnings

import _common
import numpy as np
from new_words import WORDS, Experiment
from scipy import sparse
from threadpoolctl import threadpool_limits

import countbridge as cb
from countbridge._bridge.context import sharpening
from countbridge._bridge.fit import fit_map
from countbridge._bridge.induce import induce
from countbridge._bridge.spec import MapSpec
from countbridge._native.matrices import unit_rows
from countbridge._solvers.tuning import Problem, Split
from countbridge._spaces.space import neighbour_ranks
from countbridge._stats.bootstrap import resampled_means
from countbridge._studies.beyond.linear import Predictions, WordFeatures, regressed
from countbridge._studies.beyond.local import by_frequency, by_neighbourhood
from countbridge._studies.beyond.nonlinear import with_network
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus

TEACHERS, VALIDATION = 3000, 300
SHARPENING = 0.4  # as `fit` has it; without, least squares would trade MRR for cosine


def induced_directions(test: Experiment) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For every draw and word: the centred vector, its number of occurrences, and the column."""
    fitted = fit_map(test.fitting_tokens(), test.known, MapSpec(TextSpec()), threads=test.threads)
    texts = [
        (column, test.snippets(each)) for column in test.windows for each in test.windows[column]
    ]
    counts = test.vocab.counts[[test.vocab.index[word] for word in test.words]]
    directions, occurrences, columns = [], [], []
    for column, text in [*texts, ("all", test.tokens)]:
        space = induce(fitted, text, test.words, threads=test.threads)
        rows = np.zeros((len(test.words), len(test.centre)), np.float32)
        rows[[word in space for word in test.words]] = unit_rows(space.vectors) - test.centre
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
        test = Experiment(
            tokenize_corpus(arguments.corpus), space, True, arguments.threads, TEACHERS
        )
        directions, occurrences, columns = induced_directions(test)
    word_of = np.arange(len(directions)) % len(test.words)
    truths = np.array(test.true_rows)[word_of]
    sharpener = sharpening(test.targets, SHARPENING)
    sets = np.digitize(word_of, [WORDS, WORDS + VALIDATION])
    split = Split(*(np.flatnonzero(sets == each) for each in (2, 1, 0)))
    problem = Problem(sparse.csr_array((0, 0)), test.targets[truths] @ sharpener, split)
    known = WordFeatures(directions, np.ones(len(directions)), np.log(occurrences))
    # Each correction starts from the induced direction, at its best length for so many occurrences.
    lengths = regressed(
        known.contexts[:, None], np.sum(directions * problem.targets, 1)[:, None], split.train
    )
    start = Predictions("fit", directions * lengths)
    banded = by_frequency(problem, known, start)
    maps = {
        "fit": start,
        "by frequency": banded,
        "local": by_neighbourhood(problem, known, banded, 0),
        "nonlinear": with_network(problem, known, banded, 0),
    }
    rows = []
    for column in dict.fromkeys(columns):
        scored, plain = np.intersect1d(split.test, np.flatnonzero(columns == column)), None
        for name, found in maps.items():
            ranks = neighbour_ranks(found.predicted[scored], test.targets, truths[scored])
            by_word = (1 / ranks).reshape(-1, WORDS).mean(axis=0)
            plain = by_word if plain is None else plain
            low, high = np.quantile(resampled_means(by_word - plain), [0.025, 0.975])
            gain = {"gain": np.mean(by_word - plain), "low": low, "high": high}
            rows.append({"contexts": column, "method": name, "mrr": by_word.mean(), **gain})
    _common.show(rows)
    print(*(found.settings for found in maps.values()), sep="\n")


if __name__ == "__main__":
    main()
