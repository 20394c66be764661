"""Benchmark OOV induction: `fit` and `induce` against à la carte, with and without subwords.

The target is nltk_data's sample of the Google News vectors. 1,000 words that occur at least 32
times, and all words in MEN and WordSim-353, are removed from the vectors and from the training
corpus. They are then induced from 2, 8, 32 or all of their occurrences. The metric is the mean
reciprocal rank (MRR) of a word's true vector among all words that occur at least 10 times. All
vectors are L2-normalised and centred.

Two baselines add subword information to à la carte. One adds the mean vector of the known words
with the most similar character n-grams. The other adds the subword vector of a fastText model that
is trained on the training corpus and aligned to the target. In each column, every baseline uses its
best settings on the test words themselves. The recipe was developed with `--words develop`, whose
words and MEN pairs are disjoint from those of `--words report`.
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
from countbridge._bridge.model import FittedMap, QuantizedMatrix
from countbridge._bridge.spec import MapSpec
from countbridge._bridge.stored import write_map
from countbridge._evaluation.benchmark_files import load_benchmark
from countbridge._evaluation.benchmarks import Similarity
from countbridge._evaluation.scores import BenchmarkScore, compare_scores
from countbridge._evaluation.scoring import score_benchmarks
from countbridge._native.matrices import unit_rows
from countbridge._spaces.matching import Matching
from countbridge._spaces.nearest import nearest_rows, neighbour_ranks
from countbridge._stats.bootstrap import resampled_means
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.tokens import DOCUMENT, LINE_END, Tokens
from countbridge._text.vocabulary import Vocabulary, build_vocabulary

N_WORDS, N_SAMPLES, MAX_WINDOW = 1000, 5, 10
SAMPLE_SIZES = (2, 8, 32)
COLUMNS = (*SAMPLE_SIZES, "all")
WINDOWS, THRESHOLDS = (2, 3, 5, 10), (10, 30, 100, 300)
SUBWORD_WEIGHTS, NGRAM_NEIGHBOUR_COUNTS = (0.25, 0.5, 1, 2, 4), (3, 10)


@dataclass
class Result:
    reciprocal_ranks: dict[int | str, NDArray[np.float64]]  # per word, averaged over samples
    men: BenchmarkScore
    # By column: one matrix per sample. The key "MEN" holds the vectors of the MEN words.
    vectors: dict[int | str, list[Matrix]] = field(default_factory=dict)


def single_document(types: list[str], counts: np.ndarray, ids: np.ndarray) -> Tokens:
    return Tokens(types, counts, ids, np.zeros(1, DOCUMENT), [""])


class Experiment:
    """The held-out words, their sampled contexts, and the known vectors that all methods share."""

    def __init__(
        self, tokens: Tokens, space: cb.Space, report: bool, threads: int, n_extra_words: int = 0
    ) -> None:
        self.tokens, self.threads = tokens, threads
        self.vocab = vocab = build_vocabulary(tokens, 1)
        self.space, self.row_by_form = space, Matching(ignore_case=True).rows(space.words)
        shared = [word for word in vocab.words if word in self.row_by_form]
        self.candidates = [word for word in shared if vocab.counts[vocab.index[word]] >= 10]
        men = load_benchmark("men")
        benchmark_words = men.words | load_benchmark("ws").words
        pair_indices = [i for i in range(len(men)) if (i % 3 > 0) == report]
        self.men = Similarity("men", [men.pairs[i] for i in pair_indices], men.gold[pair_indices])
        self.men_words = sorted(men.words.intersection(self.candidates))
        hashed = sorted(
            (zlib.crc32(word.encode()), word)
            for word in shared
            if vocab.counts[vocab.index[word]] >= max(SAMPLE_SIZES) and word not in benchmark_words
        )
        self.words = [word for checksum, word in hashed if checksum % 2 == report][:N_WORDS]
        self.words += [word for checksum, word in hashed if checksum % 2 != report][:n_extra_words]
        self.held_out = benchmark_words.union(self.words)
        kept = [word for word in space.words if word.lower() not in self.held_out]
        self.known = cb.Space(kept, [space[word] for word in kept])
        training_words = [word for word in self.candidates if word not in self.held_out]
        self.centre = self.unit_vectors(training_words).mean(axis=0)
        self.targets = self.unit_vectors(self.candidates) - self.centre
        position = {word: row for row, word in enumerate(self.candidates)}
        self.true_rows = [position[word] for word in self.words]
        self.windows = {column: [] for column in SAMPLE_SIZES}
        self._sample_windows()

    def unit_vectors(self, words: list[str]) -> Matrix:
        return unit_rows(self.space.vectors[[self.row_by_form[word] for word in words]])

    def training_tokens(self) -> Tokens:
        """Return the corpus with all held-out words removed."""
        kept = np.array([*(word not in self.held_out for word in self.tokens.types), True])
        ids = self.tokens.ids
        return single_document(self.tokens.types, self.tokens.counts * kept[:-1], ids[kept[ids]])

    def snippets(self, windows: NDArray[np.int32]) -> Tokens:
        """Build a corpus with one line per window, with the target word in the middle."""
        ids = np.array([self.vocab.index[word] for word in self.words], np.int32)
        lines = np.insert(windows, windows.shape[2] // 2, ids[:, None], axis=2)
        stream = np.insert(lines, lines.shape[2], LINE_END, axis=2).ravel()
        types = [*self.vocab.words, "<unknown>"]
        return single_document(
            types, np.bincount(stream[stream >= 0], minlength=len(types)), stream
        )

    def reciprocal_ranks(self, centred: list[Matrix]) -> NDArray[np.float64]:
        true_rows = self.true_rows * len(centred)
        ranks = neighbour_ranks(np.vstack(centred), self.targets, true_rows, self.threads)
        return (1 / ranks).reshape(len(centred), -1).mean(axis=0)

    def men_score(self, centred: Matrix) -> BenchmarkScore:
        return score_benchmarks(cb.Space(self.men_words, centred), [self.men])[0]

    def _sample_windows(self) -> None:
        """Sample context windows of shape (words, occurrences, slots) for each sample size.

        Padding and held-out words are replaced by the unknown word.
        """
        ids = np.array([self.vocab.index[word] for word in self.words])
        held_out_ids = [
            self.vocab.index[word] for word in self.held_out if word in self.vocab.index
        ]
        rng, max_occurrences = np.random.default_rng(0), max(SAMPLE_SIZES)
        for _ in range(N_SAMPLES):
            sample = sample_occurrences(
                self.tokens, self.vocab, ids, max_occurrences, MAX_WINDOW, rng
            )
            windows = sample.windows.reshape(len(ids), max_occurrences, -1)[
                np.argsort(np.argsort(ids))
            ]
            windows[(windows < 0) | np.isin(windows, held_out_ids)] = len(self.vocab)
            for occurrences in SAMPLE_SIZES:
                self.windows[occurrences].append(windows[:, :occurrences])


def run_a_la_carte(experiment: Experiment) -> Iterator[tuple[str, Result]]:
    """Yield the name and result of each combination of window size and count threshold."""
    vocab, training_tokens = experiment.vocab, experiment.training_tokens()
    known = [
        word
        for word in vocab.words
        if word in experiment.row_by_form and word not in experiment.held_out
    ]
    vectors = np.zeros((len(vocab) + 1, experiment.targets.shape[1]), np.float32)
    vectors[[vocab.index[word] for word in known]] = (
        experiment.unit_vectors(known) - experiment.centre
    )
    # Count only the words that have a vector or are held out.
    ids = sorted(vocab.index[word] for word in {*known, *experiment.words, *experiment.men_words})
    reduced_vocab = Vocabulary([vocab.words[word] for word in ids], vocab.counts[ids])
    for window in WINDOWS:
        training_sums, full_sums = (
            context_sums(tokens, reduced_vocab, vectors[ids], window, experiment.threads)
            for tokens in (training_tokens, experiment.tokens)
        )
        slots = range(MAX_WINDOW - window, MAX_WINDOW + window)
        sums = {
            column: [sum(vectors[sample[:, :, i]].sum(axis=1) for i in slots) for sample in samples]
            for column, samples in experiment.windows.items()
        }
        sums["all"] = [full_sums[[reduced_vocab.index[word] for word in experiment.words]]]
        for threshold in THRESHOLDS:
            transform = learn_transform(
                training_sums, reduced_vocab.counts, vectors[ids], threshold
            )
            induced = {
                column: [sample @ transform for sample in samples]
                for column, samples in sums.items()
            }
            induced["MEN"] = [
                full_sums[[reduced_vocab.index[word] for word in experiment.men_words]] @ transform
            ]
            yield f"{window}/{threshold}", score_vectors(experiment, induced)


def score_vectors(experiment: Experiment, vectors: dict[int | str, list[Matrix]]) -> Result:
    ranks = {column: experiment.reciprocal_ranks(vectors[column]) for column in COLUMNS}
    return Result(ranks, experiment.men_score(vectors["MEN"][0]), vectors)


def select_best(name: str, settings: dict[str, Result]) -> Result:
    """Combine the results of the best setting for each column."""
    chosen: dict[int | str, str] = {
        column: max(settings, key=lambda setting: settings[setting].reciprocal_ranks[column].mean())
        for column in COLUMNS
    }
    ranks = {
        column: settings[setting].reciprocal_ranks[column] for column, setting in chosen.items()
    }
    chosen["MEN"] = max(settings, key=lambda setting: settings[setting].men.score)
    print(f"Best settings for {name}:", chosen)
    vectors = {column: settings[setting].vectors[column] for column, setting in chosen.items()}
    return Result(ranks, settings[chosen["MEN"]].men, vectors)


SubwordPredictor = Callable[[list[str]], Matrix]  # predicts centred vectors from spelling alone


def fit_ngram_neighbours(experiment: Experiment, n_neighbours: int) -> SubwordPredictor:
    """Predict the weighted mean vector of the known words with the most similar n-grams."""
    known = [word for word in experiment.row_by_form if word not in experiment.held_out]
    ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), dtype=np.float32)
    known_tfidf = ngrams.fit_transform(known)
    vectors = experiment.unit_vectors(known) - experiment.centre

    def predict(words: list[str]) -> Matrix:
        rows, cosines = nearest_rows(
            ngrams.transform(words), known_tfidf, n_neighbours, experiment.threads
        )
        return np.einsum("ij,ijk->ik", cosines**2, vectors[rows])

    return predict


def fit_fasttext(experiment: Experiment) -> SubwordPredictor:
    """Train gensim's fastText on the training corpus, and align its vectors to the target space."""
    tokens = experiment.training_tokens()
    lines = np.split(tokens.ids, np.flatnonzero(tokens.ids == LINE_END))
    sentences = [[tokens.types[word] for word in line if word != LINE_END] for line in lines]
    model = FastText(sentences, sg=1, sample=1e-4, workers=experiment.threads).wv
    shared = [word for word in model.index_to_key if word in experiment.row_by_form]
    target = cb.Space(shared, experiment.unit_vectors(shared) - experiment.centre)
    alignment = cb.align(cb.Space(shared, model[shared]), target, threads=experiment.threads)
    return lambda words: alignment.transform(model[words])


def mix_with_subwords(
    experiment: Experiment, context_result: Result, predictors: dict[str, SubwordPredictor]
) -> Iterator[tuple[str, Result]]:
    """Yield the result of adding each subword predictor to the context vectors, at each weight."""
    for name, predict in predictors.items():
        word_vectors, men_vectors = (
            unit_rows(predict(word_list)) for word_list in (experiment.words, experiment.men_words)
        )
        for weight in SUBWORD_WEIGHTS:
            mixed = {
                column: [
                    unit_rows(sample) + weight * (men_vectors if column == "MEN" else word_vectors)
                    for sample in samples
                ]
                for column, samples in context_result.vectors.items()
            }
            yield f"{name}×{weight}", score_vectors(experiment, mixed)


def run_baselines(experiment: Experiment) -> dict[str, Result]:
    context_only = select_best("à la carte", dict(run_a_la_carte(experiment)))
    fasttext = fit_fasttext(experiment)
    fasttext_only = {column: [fasttext(experiment.words)] for column in COLUMNS}
    predictors = {
        "à la carte + n-gram neighbours": {
            f"{n}": fit_ngram_neighbours(experiment, n) for n in NGRAM_NEIGHBOUR_COUNTS
        },
        "à la carte + fastText": {"": fasttext},
    }
    return {
        "à la carte": context_only,
        "fastText": score_vectors(
            experiment, fasttext_only | {"MEN": [fasttext(experiment.men_words)]}
        ),
        **{
            name: select_best(name, dict(mix_with_subwords(experiment, context_only, candidates)))
            for name, candidates in predictors.items()
        },
    }


def score_map(
    experiment: Experiment,
    fitted: FittedMap,
    texts: dict[int | str, list[Tokens]],
    men_text: Tokens,
) -> tuple[Result, list[dict[str, object]]]:
    """Return the map's result, and a table that compares expected with actual cosines."""

    def centred(induced: cb.Space, words: list[str]) -> Matrix:
        # A word that got no vector ranks last.
        rows = np.zeros((len(words), len(experiment.centre)), np.float32)
        rows[[word in induced for word in words]] = unit_rows(induced.vectors) - experiment.centre
        return rows

    ranks, calibration = {}, []
    for column, samples in texts.items():
        spaces = [
            induce(fitted, text, experiment.words, threads=experiment.threads) for text in samples
        ]
        ranks[column] = experiment.reciprocal_ranks(
            [centred(space, experiment.words) for space in spaces]
        )
        first = spaces[0]
        actual = np.sum(unit_rows(first.vectors) * experiment.unit_vectors(first.words), axis=1)
        expected = first.table["expected_cosine"].dropna()
        calibration.append(
            {
                "contexts": column,
                "expected cosine": expected.mean(),
                "actual cosine": actual.mean(),
                "correlation": np.corrcoef(expected, actual)[0, 1],
            }
        )
    men = induce(fitted, men_text, experiment.men_words, threads=experiment.threads)
    return Result(ranks, experiment.men_score(centred(men, experiment.men_words))), calibration


def oov_sample_weights(experiment: Experiment, nltk_data: Path) -> NDArray[np.float64]:
    """Weight the test words to resemble real OOV words.

    After weighting, the fraction that shares a stem with a known word is the same as among the OOV
    words in Reuters.
    """
    stem = PorterStemmer().stem
    counts = Counter(word for story in _common.reuters(nltk_data) for word in cb.tokenize(story))
    oov_words = [word for word in counts if word.isalpha() and word not in experiment.row_by_form]
    all_stems = set(map(stem, experiment.row_by_form))
    target_rate = np.mean([stem(word) in all_stems for word in oov_words if counts[word] > 1])
    known_stems = set(map(stem, set(experiment.row_by_form) - experiment.held_out))
    has_stem = np.array([stem(word) in known_stems for word in experiment.words])
    print(
        f"\nKnown stem: {has_stem.mean():.0%} of test words, {target_rate:.0%} of Reuters OOV words"
    )
    return np.where(
        has_stem, target_rate / has_stem.mean(), (1 - target_rate) / (1 - has_stem.mean())
    )


def show_scores(results: dict[str, Result], weights: NDArray[np.float64], men: bool) -> None:
    rows = []
    for name, result in results.items():
        ranks = result.reciprocal_ranks
        scores = {column: np.average(ranks[column], weights=weights) for column in COLUMNS}
        rows.append({"method": name, **scores, **({"MEN": result.men.score} if men else {})})
    _common.print_table(rows)


def show_gains(
    ours: Result, baselines: list[Result], weights: NDArray[np.float64], name: str
) -> None:
    """Print the gain over each column's best baseline: a ratio for MRR, a difference for MEN."""
    rows = []
    for column in COLUMNS:
        our_ranks = weights * ours.reciprocal_ranks[column]
        best_ranks = max(
            (weights * baseline.reciprocal_ranks[column] for baseline in baselines), key=np.mean
        )
        low, high = np.quantile(
            resampled_means(our_ranks) / resampled_means(best_ranks), [0.025, 0.975]
        )
        rows.append((column, our_ranks.mean() / best_ranks.mean(), low, high))
    men = compare_scores(
        ours.men, max((baseline.men for baseline in baselines), key=lambda men: men.score)
    )
    rows.append(("MEN", men.difference, men.low, men.high))
    print(f"\n{name}, with 95% confidence intervals")
    _common.print_table(
        [dict(zip(("contexts", "gain", "low", "high"), row, strict=True)) for row in rows]
    )


def time_induce_command(fitted: FittedMap, words: list[str]) -> float:
    """Time the whole `induce` command on three words. It runs twice, in case numba compiles."""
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
        experiment = Experiment(tokens, space, arguments.words == "report", threads)
        baselines = run_baselines(experiment)
        results = dict(baselines)
        fit_seconds, fitted = _common.timed(
            lambda: fit_map(
                experiment.training_tokens(), experiment.known, MapSpec(TextSpec()), threads=threads
            )
        )
        texts = {
            column: list(map(experiment.snippets, samples))
            for column, samples in experiment.windows.items()
        }
        texts["all"] = [tokens]
        context_only = fitted.without_subwords()
        results["no subwords"], _ = score_map(experiment, context_only, texts, tokens)
        results["default"], calibration = score_map(experiment, fitted, texts, tokens)
        subword_only = replace(
            fitted, weights=QuantizedMatrix(np.zeros_like(fitted.weights.values))
        )
        subword_result, _ = score_map(experiment, subword_only, {"all": [tokens]}, tokens)
        ranks = dict.fromkeys(COLUMNS, subword_result.reciprocal_ranks["all"])
        results["subwords only"] = Result(ranks, subword_result.men)
    print(
        f"\nMRR of {len(experiment.words):,} {arguments.words} words among "
        f"{len(experiment.candidates):,}, over {N_SAMPLES} samples; "
        f"Spearman on {subword_result.men.n_covered:,} MEN pairs"
    )
    uniform = np.ones(len(experiment.words))
    show_scores(results, uniform, men=True)
    show_gains(
        results["no subwords"], [baselines["à la carte"]], uniform, "No subwords vs à la carte"
    )
    show_gains(results["default"], list(baselines.values()), uniform, "Default vs best baseline")
    weights = oov_sample_weights(experiment, arguments.nltk_data)
    show_scores(results, weights, men=False)
    show_gains(
        results["default"],
        list(baselines.values()),
        weights,
        "Default vs best baseline, reweighted",
    )
    print("\nCalibration of the default recipe")
    _common.print_table(calibration)
    print(f"\nfit, from tokens and vectors in memory: {fit_seconds:.0f} s")
    print(
        "induce, three words, start-up included: "
        f"{time_induce_command(fitted, experiment.words):.1f} s"
    )


if __name__ == "__main__":
    main()
