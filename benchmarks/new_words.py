"""Vectors for unseen words: `fit` and `induce` against à la carte, alone and with spelling.

The target is nltk_data's sample of the Google News vectors. 1,000 words seen at least 32 times, and
all words of MEN and WordSim-353, are removed from the vectors and from the fitting corpus. They are
then induced from 2, 8, 32 or all of their occurrences. MRR is of a word's true vector among those
of all words seen at least 10 times, with every vector at unit length and centred.

Two peers add spelling to à la carte: the mean vector of the nearest-spelt known words, and the
subword vector of a fastText model that is trained on the fitting corpus and aligned to the target.
Every peer gets, in each column, whichever of its settings scores best on the scored words
themselves. The recipe was developed with `--words develop`, whose words and MEN pairs are disjoint
from those of `--words report`.
"""

import subprocess
import sys
import tempfile
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import _common
import numpy as np
from _a_la_carte import Matrix, context_sums, learn_transform
from gensim.models import FastText
from gensim.parsing.porter import PorterStemmer
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from threadpoolctl import threadpool_limits

import countbridge as cb
from countbridge._bridge.features import sample_occurrences
from countbridge._bridge.fit import fit_map
from countbridge._bridge.induce import induce
from countbridge._bridge.model import FittedMap, Quantized
from countbridge._bridge.spec import MapSpec
from countbridge._bridge.stored import write_map
from countbridge._evaluation.benchmark_files import load_benchmark
from countbridge._evaluation.benchmarks import Similarity
from countbridge._evaluation.scores import Scored, compare_scores
from countbridge._evaluation.scoring import score_benchmarks
from countbridge._native.matrices import unit_rows
from countbridge._spaces.matching import Matching
from countbridge._spaces.space import nearest_rows, neighbour_ranks
from countbridge._stats.bootstrap import resampled_means
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.tokens import DOCUMENT, LINE_END, Tokens
from countbridge._text.vocabulary import Vocabulary, build_vocabulary

WORDS, DRAWS, REACH = 1000, 5, 10
SAMPLED = (2, 8, 32)
COLUMNS = (*SAMPLED, "all")
WINDOWS, THRESHOLDS = (2, 3, 5, 10), (10, 30, 100, 300)
SPELLING_WEIGHTS, NEAREST_SPELT = (0.25, 0.5, 1, 2, 4), (3, 10)


@dataclass
class Outcome:
    reciprocal_ranks: dict[int | str, NDArray[np.float64]]  # of each word, averaged over draws
    men: Scored
    vectors: dict[int | str, list[Matrix]] = field(default_factory=dict)  # each draw's, and MEN's


def one_document(types: list[str], counts: np.ndarray, ids: np.ndarray) -> Tokens:
    return Tokens(types, counts, ids, np.zeros(1, DOCUMENT), [""])


class Experiment:
    def __init__(
        self, tokens: Tokens, space: cb.Space, report: bool, threads: int, more: int = 0
    ) -> None:
        self.tokens, self.threads = tokens, threads
        self.vocab = vocab = build_vocabulary(tokens, 1)
        self.space, self.row_of = space, Matching(folded=True).rows(space.words)
        shared = [word for word in vocab.words if word in self.row_of]
        self.candidates = [word for word in shared if vocab.counts[vocab.index[word]] >= 10]
        men = load_benchmark("men")
        listed = men.words | load_benchmark("ws").words
        chosen = [at for at in range(len(men)) if (at % 3 > 0) == report]
        self.men = Similarity("men", [men.pairs[at] for at in chosen], men.gold[chosen])
        self.men_words = sorted(men.words.intersection(self.candidates))
        hashed = sorted(
            (zlib.crc32(word.encode()), word)
            for word in shared
            if vocab.counts[vocab.index[word]] >= max(SAMPLED) and word not in listed
        )
        self.words = [word for code, word in hashed if code % 2 == report][:WORDS]
        self.words += [word for code, word in hashed if code % 2 != report][:more]
        self.held_out = listed.union(self.words)
        kept = [word for word in space.words if word.lower() not in self.held_out]
        self.known = cb.Space(kept, [space[word] for word in kept])
        learnable = [word for word in self.candidates if word not in self.held_out]
        self.centre = self.unit_vectors(learnable).mean(axis=0)
        self.targets = self.unit_vectors(self.candidates) - self.centre
        position = {word: row for row, word in enumerate(self.candidates)}
        self.true_rows = [position[word] for word in self.words]
        self.windows = {column: [] for column in SAMPLED}
        self._draw_windows()

    def unit_vectors(self, words: list[str]) -> Matrix:
        return unit_rows(self.space.vectors[[self.row_of[word] for word in words]])

    def fitting_tokens(self) -> Tokens:
        kept = np.array([*(word not in self.held_out for word in self.tokens.types), True])
        ids = self.tokens.ids
        return one_document(self.tokens.types, self.tokens.counts * kept[:-1], ids[kept[ids]])

    def snippets(self, windows: NDArray[np.int32]) -> Tokens:
        """A text of one line for each window, with the word put back in its middle."""
        ids = np.array([self.vocab.index[word] for word in self.words], np.int32)
        lines = np.insert(windows, windows.shape[2] // 2, ids[:, None], axis=2)
        stream = np.insert(lines, lines.shape[2], LINE_END, axis=2).ravel()
        types = [*self.vocab.words, "<unknown>"]
        return one_document(types, np.bincount(stream[stream >= 0], minlength=len(types)), stream)

    def reciprocal_ranks(self, centred: list[Matrix]) -> NDArray[np.float64]:
        truths = self.true_rows * len(centred)
        ranks = neighbour_ranks(np.vstack(centred), self.targets, truths, self.threads)
        return (1 / ranks).reshape(len(centred), -1).mean(axis=0)

    def men_score(self, centred: Matrix) -> Scored:
        return score_benchmarks(cb.Space(self.men_words, centred), [self.men])[0]

    def _draw_windows(self) -> None:
        """Words × occurrences × slots. A slot that is empty or held out has the unknown word."""
        ids = np.array([self.vocab.index[word] for word in self.words])
        hidden = [self.vocab.index[word] for word in self.held_out if word in self.vocab.index]
        rng, most = np.random.default_rng(0), max(SAMPLED)
        for _ in range(DRAWS):
            drawn = sample_occurrences(self.tokens, self.vocab, ids, most, REACH, rng)
            windows = drawn.windows.reshape(len(ids), most, -1)[np.argsort(np.argsort(ids))]
            windows[(windows < 0) | np.isin(windows, hidden)] = len(self.vocab)
            for occurrences in SAMPLED:
                self.windows[occurrences].append(windows[:, :occurrences])


def a_la_carte(test: Experiment) -> Iterator[tuple[str, Outcome]]:
    vocab, fitting = test.vocab, test.fitting_tokens()
    known = [word for word in vocab.words if word in test.row_of and word not in test.held_out]
    vectors = np.zeros((len(vocab) + 1, test.targets.shape[1]), np.float32)
    vectors[[vocab.index[word] for word in known]] = test.unit_vectors(known) - test.centre
    # Only words with a vector, and the held-out ones, matter to the counts.
    ids = sorted(vocab.index[word] for word in {*known, *test.words, *test.men_words})
    small = Vocabulary([vocab.words[word] for word in ids], vocab.counts[ids])
    for window in WINDOWS:
        training, whole = (
            context_sums(tokens, small, vectors[ids], window, test.threads)
            for tokens in (fitting, test.tokens)
        )
        slots = range(REACH - window, REACH + window)
        sums = {
            column: [sum(vectors[draw[:, :, at]].sum(axis=1) for at in slots) for draw in draws]
            for column, draws in test.windows.items()
        }
        sums["all"] = [whole[[small.index[word] for word in test.words]]]
        for threshold in THRESHOLDS:
            transform = learn_transform(training, small.counts, vectors[ids], threshold)
            induced = {
                column: [draw @ transform for draw in draws] for column, draws in sums.items()
            }
            induced["MEN"] = [whole[[small.index[word] for word in test.men_words]] @ transform]
            yield f"{window}/{threshold}", outcome_of(test, induced)


def outcome_of(test: Experiment, vectors: dict[int | str, list[Matrix]]) -> Outcome:
    ranks = {column: test.reciprocal_ranks(vectors[column]) for column in COLUMNS}
    return Outcome(ranks, test.men_score(vectors["MEN"][0]), vectors)


def best_of(name: str, settings: dict[str, Outcome]) -> Outcome:
    chosen: dict[int | str, str] = {
        column: max(settings, key=lambda each: settings[each].reciprocal_ranks[column].mean())
        for column in COLUMNS
    }
    ranks = {column: settings[each].reciprocal_ranks[column] for column, each in chosen.items()}
    chosen["MEN"] = max(settings, key=lambda each: settings[each].men.score)
    print(f"The best settings of {name}:", chosen)
    vectors = {column: settings[each].vectors[column] for column, each in chosen.items()}
    return Outcome(ranks, settings[chosen["MEN"]].men, vectors)


Speller = Callable[[list[str]], Matrix]  # gives words centred vectors, from their spelling alone


def nearest_spelt(test: Experiment, count: int) -> Speller:
    """Average the known words with the most similar character n-grams, weighted by similarity."""
    known = [word for word in test.row_of if word not in test.held_out]
    ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), dtype=np.float32)
    spellings, vectors = ngrams.fit_transform(known), test.unit_vectors(known) - test.centre

    def spell(words: list[str]) -> Matrix:
        rows, cosines = nearest_rows(ngrams.transform(words), spellings, count, test.threads)
        return np.einsum("ij,ijk->ik", cosines**2, vectors[rows])

    return spell


def fasttext(test: Experiment) -> Speller:
    """Train gensim's fastText on the fitting corpus, and align its vectors to the target's."""
    tokens = test.fitting_tokens()
    lines = np.split(tokens.ids, np.flatnonzero(tokens.ids == LINE_END))
    sentences = [[tokens.types[word] for word in line if word != LINE_END] for line in lines]
    model = FastText(sentences, sg=1, sample=1e-4, workers=test.threads).wv
    shared = [word for word in model.index_to_key if word in test.row_of]
    target = cb.Space(shared, test.unit_vectors(shared) - test.centre)
    alignment = cb.align(cb.Space(shared, model[shared]), target, threads=test.threads)
    return lambda words: alignment.transform(model[words])


def with_spelling(
    test: Experiment, contexts: Outcome, spellers: dict[str, Speller]
) -> Iterator[tuple[str, Outcome]]:
    for name, spell in spellers.items():
        words, men = (unit_rows(spell(each)) for each in (test.words, test.men_words))
        for weight in SPELLING_WEIGHTS:
            mixed = {
                column: [
                    unit_rows(draw) + weight * (men if column == "MEN" else words) for draw in draws
                ]
                for column, draws in contexts.vectors.items()
            }
            yield f"{name}×{weight}", outcome_of(test, mixed)


def peers(test: Experiment) -> dict[str, Outcome]:
    plain, subwords = best_of("à la carte", dict(a_la_carte(test))), fasttext(test)
    alone = {column: [subwords(test.words)] for column in COLUMNS}
    spellers = {
        "à la carte + nearest-spelt": {f"{n}": nearest_spelt(test, n) for n in NEAREST_SPELT},
        "à la carte + fastText": {"": subwords},
    }
    return {
        "à la carte": plain,
        "fastText": outcome_of(test, alone | {"MEN": [subwords(test.men_words)]}),
        **{
            name: best_of(name, dict(with_spelling(test, plain, each)))
            for name, each in spellers.items()
        },
    }


def bridge_outcome(
    test: Experiment, fitted: FittedMap, texts: dict[int | str, list[Tokens]], men_text: Tokens
) -> tuple[Outcome, list[dict[str, object]]]:
    """The outcome, and how the expected cosines compare with the real ones."""

    def centred(induced: cb.Space, words: list[str]) -> Matrix:
        # A word that got no vector ranks last.
        rows = np.zeros((len(words), len(test.centre)), np.float32)
        rows[[word in induced for word in words]] = unit_rows(induced.vectors) - test.centre
        return rows

    ranks, calibration = {}, []
    for column, draws in texts.items():
        spaces = [induce(fitted, text, test.words, threads=test.threads) for text in draws]
        ranks[column] = test.reciprocal_ranks([centred(space, test.words) for space in spaces])
        first = spaces[0]
        real = np.sum(unit_rows(first.vectors) * test.unit_vectors(first.words), axis=1)
        expected = first.table["expected_cosine"].dropna()
        calibration.append(
            {
                "contexts": column,
                "expected cosine": expected.mean(),
                "real cosine": real.mean(),
                "correlation": np.corrcoef(expected, real)[0, 1],
            }
        )
    men = induce(fitted, men_text, test.men_words, threads=test.threads)
    return Outcome(ranks, test.men_score(centred(men, test.men_words))), calibration


def like_missing_words(test: Experiment, nltk_data: Path) -> NDArray[np.float64]:
    """Weigh the words so that as many share a stem with a known word as of those Reuters lacks."""
    stem = PorterStemmer().stem
    counts = Counter(word for story in _common.reuters(nltk_data) for word in cb.tokenize(story))
    missing = [word for word in counts if word.isalpha() and word not in test.row_of]
    every_stem = set(map(stem, test.row_of))
    share = np.mean([stem(word) in every_stem for word in missing if counts[word] > 1])
    known_stems = set(map(stem, set(test.row_of) - test.held_out))
    has_stem = np.array([stem(word) in known_stems for word in test.words])
    print(f"\nKnown stems: {has_stem.mean():.0%} of the words, {share:.0%} of Reuters' missing")
    return np.where(has_stem, share / has_stem.mean(), (1 - share) / (1 - has_stem.mean()))


def show_scores(outcomes: dict[str, Outcome], weights: NDArray[np.float64], men: bool) -> None:
    rows = []
    for name, outcome in outcomes.items():
        ranks = outcome.reciprocal_ranks
        scores = {column: np.average(ranks[column], weights=weights) for column in COLUMNS}
        rows.append({"method": name, **scores, **({"MEN": outcome.men.score} if men else {})})
    _common.show(rows)


def show_gains(
    ours: Outcome, rivals: list[Outcome], weights: NDArray[np.float64], name: str
) -> None:
    """Compare with the strongest rival of each column: MRR as a ratio, and MEN as a difference."""
    rows = []
    for column in COLUMNS:
        own = weights * ours.reciprocal_ranks[column]
        theirs = max((weights * each.reciprocal_ranks[column] for each in rivals), key=np.mean)
        low, high = np.quantile(resampled_means(own) / resampled_means(theirs), [0.025, 0.975])
        rows.append((column, own.mean() / theirs.mean(), low, high))
    men = compare_scores(ours.men, max((each.men for each in rivals), key=lambda men: men.score))
    rows.append(("MEN", men.difference, men.low, men.high))
    print(f"\n{name}, with 95% intervals")
    _common.show([dict(zip(("contexts", "gain", "low", "high"), row, strict=True)) for row in rows])


def induce_seconds(fitted: FittedMap, words: list[str]) -> float:
    """The whole command, for three words in a short text. The first run may compile."""
    with tempfile.TemporaryDirectory() as folder:
        write_map(Path(folder, "map"), fitted)
        text = "".join(f"They said that the {word} was new.\n" for word in words[:3])
        Path(folder, "text.txt").write_text(text, encoding="utf-8")
        arguments = ["induce", "map", "--corpus", "text.txt", "--new-words", "--out", "new.txt"]
        command = [sys.executable, "-m", "countbridge", *arguments]
        return _common.timed(
            lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True), repeats=2
        )[0]


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("--words", choices=("report", "develop"), default="report")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "no vector for")  # such a word ranks last
    space, threads = cb.read_vectors(arguments.nltk_data / _common.NEWS_VECTORS), arguments.threads
    tokens = tokenize_corpus(arguments.corpus)
    with threadpool_limits(1):
        test = Experiment(tokens, space, arguments.words == "report", threads)
        rivals = peers(test)
        outcomes = dict(rivals)
        fit_seconds, fitted = _common.timed(
            lambda: fit_map(test.fitting_tokens(), test.known, MapSpec(TextSpec()), threads=threads)
        )
        texts = {column: list(map(test.snippets, draws)) for column, draws in test.windows.items()}
        texts["all"] = [tokens]
        plain = fitted.without_spelling()
        outcomes["no spelling"], _ = bridge_outcome(test, plain, texts, tokens)
        outcomes["default"], calibration = bridge_outcome(test, fitted, texts, tokens)
        blind = replace(fitted, weights=Quantized(np.zeros_like(fitted.weights.values)))
        alone, _ = bridge_outcome(test, blind, {"all": [tokens]}, tokens)
        ranks = dict.fromkeys(COLUMNS, alone.reciprocal_ranks["all"])
        outcomes["spelling only"] = Outcome(ranks, alone.men)
    print(
        f"\nMRR of {len(test.words):,} {arguments.words} words among {len(test.candidates):,}, "
        f"over {DRAWS} draws; Spearman on {alone.men.covered:,} MEN pairs"
    )
    even = np.ones(len(test.words))
    show_scores(outcomes, even, men=True)
    show_gains(outcomes["no spelling"], [rivals["à la carte"]], even, "No spelling, to à la carte")
    show_gains(outcomes["default"], list(rivals.values()), even, "Default, to the strongest peer")
    weights = like_missing_words(test, arguments.nltk_data)
    show_scores(outcomes, weights, men=False)
    show_gains(outcomes["default"], list(rivals.values()), weights, "The same, with those weights")
    print("\nCalibration of the default recipe")
    _common.show(calibration)
    print(f"\nfit, from tokens and vectors in memory: {fit_seconds:.0f} s")
    print(f"induce, three words, start-up included: {induce_seconds(fitted, test.words):.1f} s")


if __name__ == "__main__":
    main()
