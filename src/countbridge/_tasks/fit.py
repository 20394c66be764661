"""Learns a map from a corpus to pretrained vectors, and measures it on held-out words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._counting.cooccurrence import count_cooccurrences
from countbridge._counting.weighting import column_totals
from countbridge._errors import CountbridgeError
from countbridge._mapping.fitted import ANCHORS, Band, Features, FittedMap, Recipe, Summary
from countbridge._mapping.products import multiply
from countbridge._space import Space
from countbridge._tasks.calibration import FEWEST_WORDS, OCCURRENCES, Judge, judge_for
from countbridge._tasks.occurrences import sample_occurrences
from countbridge._tasks.prediction import Evidence
from countbridge._tasks.recipes import BestRecipe, Learnt, PaperRecipe, Problem
from countbridge._tasks.source_rows import source_rows
from countbridge._tasks.spelling import spelling_part
from countbridge._tasks.training_set import Join, Split, context_vocabulary, join, split_words
from countbridge._threads import thread_count
from countbridge._vocab import Tokens

_RECIPES: dict[Recipe, type[BestRecipe | PaperRecipe]] = {"best": BestRecipe, "paper": PaperRecipe}
_SPELLING_WEIGHTS = (4.0, 2.8, 2.0, 1.4, 1.0, 0.7, 0.5, 0.35, 0.25, 0.0)
_TUNING_OCCURRENCES = 8


@dataclass(frozen=True, eq=False)
class _Sample:
    """Source rows of the held-out words that occur often enough, from just so many occurrences."""

    occurrences: int
    rows: NDArray[np.int64]  # positions among the training words
    tuning: NDArray[np.bool_]  # or else testing
    source: sparse.csr_array


def fit_map(
    tokens: Tokens,
    space: Space,
    *,
    vectors_name: str = "the vectors",
    recipe: Recipe = "best",
    spelling: bool = True,
    tokenized: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> FittedMap:
    workers, rng = thread_count(threads), np.random.default_rng(seed)
    joined = join(tokens, space, vectors_name)
    features, rows = _count(joined, recipe, workers)
    vocab = features.vocab
    split = split_words(joined, vocab, np.diff(rows.indptr) > 0, rng)
    forms = [vocab.words[word] for word in split.words]
    judge = judge_for(joined.vectors(forms), centred=recipe == "best", threads=workers)
    samples = list(_samples(joined, features, split, rng))
    source = rows[split.words]
    few = [sample for sample in samples if sample.occurrences <= _TUNING_OCCURRENCES][-1]
    trials = sparse.vstack([source[split.tuning], few.source[few.tuning]], format="csr")
    trial_rows = np.append(split.tuning, few.rows[few.tuning])
    learner = _RECIPES[recipe](
        Problem(joined, vocab, split, source, trials, trial_rows, judge, seed)
    )
    learnt = learner.learn()
    spelled, final_spelling = np.zeros_like(judge.targets), None
    if spelling and isinstance(learner, BestRecipe):
        trial_spelling, final_spelling = learner.learn_spelling()
        held_out = np.append(split.tuning, split.testing)
        spelled[held_out] = spelling_part([forms[row] for row in held_out], trial_spelling)
    return FittedMap(
        features=features,
        weights=learnt.final,
        spelling=final_spelling,
        placement=judge.placement,
        bands=list(_bands(samples, learnt, spelled, split, judge)),
        rows=rows,
        tokenized=tokenized,
        folded=joined.folded,
        known=list(joined.row_of),
        anchors=forms[:ANCHORS],
        anchor_vectors=joined.vectors(forms[:ANCHORS]),
        summary=_summary(joined, recipe, learnt, len(forms)),
    )


def _count(joined: Join, recipe: Recipe, threads: int) -> tuple[Features, sparse.csr_array]:
    context, weight = _RECIPES[recipe].context, _RECIPES[recipe].weight
    vocab = context_vocabulary(joined, with_unseen=recipe == "best")
    counts = count_cooccurrences(joined.tokens, vocab, context, threads)
    if not counts.nnz:
        raise CountbridgeError(
            "no two words of the corpus share a line, so none has a context; "
            "give running text, not a word list"
        )
    features = Features(vocab, column_totals(counts), context, weight)
    return features, source_rows(counts, np.arange(len(vocab)), features)


def _samples(
    joined: Join, features: Features, split: Split, rng: np.random.Generator
) -> Iterator[_Sample]:
    vocab, context = features.vocab, features.context
    held_out = np.append(split.tuning, split.testing)
    drawn = sample_occurrences(
        joined.tokens, vocab, split.words[held_out], max(OCCURRENCES), context.window, rng
    )
    for occurrences in OCCURRENCES:
        rows = held_out[vocab.counts[split.words[held_out]] >= occurrences]
        tuning, words = np.isin(rows, split.tuning), split.words[rows]
        if min(tuning.sum(), (~tuning).sum()) >= FEWEST_WORDS:
            counts = drawn.counts(words, occurrences, len(vocab), context)
            yield _Sample(occurrences, rows, tuning, source_rows(counts, words, features))


def _bands(
    samples: list[_Sample], learnt: Learnt, spelled: NDArray[np.float32], split: Split, judge: Judge
) -> Iterator[Band]:
    weight = max(_SPELLING_WEIGHTS) if spelled.any() else 0.0
    if weight:
        alone = spelled[split.testing]
        yield judge.band(0, Evidence(np.zeros_like(alone), alone), split.testing, 1.0)
    for sample in samples:
        context = multiply(sample.source, learnt.trial, judge.threads)
        evidence, tuning = Evidence(context, spelled[sample.rows]), sample.tuning
        if weight:
            # More occurrences never earn spelling more say, which steadies the small bands.
            scores = {
                option: judge.mrr(evidence[tuning].mixed(option), sample.rows[tuning])
                for option in _SPELLING_WEIGHTS
                if option <= weight
            }
            weight = max(scores, key=scores.__getitem__)
        yield judge.band(sample.occurrences, evidence[~tuning], sample.rows[~tuning], weight)


def _summary(joined: Join, recipe: Recipe, learnt: Learnt, training_words: int) -> Summary:
    counts, shared = joined.counts, joined.shared
    return Summary(
        recipe,
        learnt.l2,
        learnt.passes,
        corpus_words=len(counts),
        vector_words=len(joined.space),
        shared_words=len(shared),
        shared_by_case=sum(joined.space.words[joined.row_of[form]] != form for form in shared),
        token_share=sum(counts[form] for form in shared) / counts.total(),
        training_words=training_words,
    )
