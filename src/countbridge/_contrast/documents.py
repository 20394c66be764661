"""A corpus as `contrast` needs it: its documents, and which of them belong together.

Lines that follow each other are often from one text, and so are not independent evidence.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, warn
from countbridge._io.folders import ScratchArray
from countbridge._io.paths import public_names
from countbridge._native.threads import spans
from countbridge._text.corpus import Corpus, TextBlock, open_corpus
from countbridge._text.covariates import Covariates
from countbridge._text.scanner import LINE_KEY
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import scanner_for, tokenize_opened
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.wrapping import WORD_BREAK

_PASSAGE_WORDS = 12  # on each side

STRETCHES = 12  # of each group. With more, neighbours are too alike; with fewer, power is lost

_SHORTEST_RUN = 4  # rows with one label, on average
_PAIRS, _PASSAGE_TOKENS = 1000, 200
_ALIKE_SHARE, _ALIKE_SCORE = 0.62, 4  # of the pairs, and in standard errors above a half

_Indices = NDArray[np.intp]
_Positions = NDArray[np.int64]  # among the tokens


@dataclass(frozen=True, eq=False)
class Documents:
    """Only documents that have every covariate are here."""

    name: str
    tokens: Tokens
    covariates: Covariates
    text: NDArray[np.uint8]  # in UTF-8
    offsets: NDArray[np.intp]  # of each document in `text`, and of its end
    spec: TextSpec

    @cached_property
    def file_names(self) -> list[str]:
        """The files' names, as they may stand in what is passed on."""
        return public_names(self.tokens.files)

    @property
    def title(self) -> str:
        """The corpus's name, as it may stand in what is passed on."""
        first, *others = self.file_names
        return f"{first} and {len(others):,} more" if others else first

    def passage(self, start: int, end: int) -> str:
        """The text around the tokens from `start` to `end`, as written but on one line."""
        document = int(self.tokens.documents_at(start))
        text = self.text[self.offsets[document] : self.offsets[document + 1]].tobytes()
        spans = scanner_for(self.spec)(text)
        words = np.flatnonzero(spans.keys != LINE_KEY)
        before = self.tokens.ids[self.tokens.documents["start"][document] : start]
        at = int(np.count_nonzero(before != LINE_END))
        shown = words[max(0, at - _PASSAGE_WORDS) : at + end - start + _PASSAGE_WORDS]
        first, last = spans.starts[shown[0]], spans.starts[shown[-1]] + spans.lengths[shown[-1]]
        return " ".join(text[first:last].decode().replace(WORD_BREAK, "-").split())


def read_documents(
    corpus: Corpus, spec: TextSpec, covariates: Covariates, threads: int
) -> Documents:
    """Read a corpus into `covariates`, and warn of what is left out."""
    opened = open_corpus(corpus, spec, covariates)

    def kept(text: ScratchArray) -> Iterator[TextBlock]:
        for block in opened.blocks:
            text.append(np.frombuffer(block.text, np.uint8))
            yield block
        if covariates.left_out and not any(covariates.columns.values()):
            raise CountbridgeError(
                f"{opened.name}: every row has an empty covariate, first {covariates.first_gap}"
            )

    with ScratchArray(np.uint8, None) as scratch:
        tokens = tokenize_opened(replace(opened, blocks=kept(scratch)), spec, threads, None)
        text = scratch.mapped()
    if count := covariates.left_out:
        warn(
            f"left out {count:,} of {count + len(tokens.documents):,} rows for an empty covariate, "
            f"first {covariates.first_gap}"
        )
    marks = (part.start + np.flatnonzero(text[part] == 0) for part in spans(len(text), 1 << 24))
    offsets = np.concatenate([*marks, [len(text)]])
    return Documents(opened.name, tokens, covariates, text, offsets, spec)


def stretches(tokens: Tokens, labels: _Indices, groups: _Indices) -> _Indices:
    """Each document's stretch: a run with one label, cut so that a group has about STRETCHES."""
    starts, ends = _bounds(tokens)
    sizes, runs = ends - starts + 1.0, _runs(labels)
    firsts = np.flatnonzero(np.diff(runs, prepend=-1))
    run_sizes = np.bincount(runs, sizes)
    parts = np.maximum(
        np.rint(STRETCHES * run_sizes / np.bincount(groups, sizes)[groups[firsts]]), 1
    )
    before = np.cumsum(sizes) - sizes
    middles = (before + sizes / 2 - before[firsts][runs]) / run_sizes[runs]
    return _runs(runs * (STRETCHES + 1) + (middles * parts[runs]).astype(np.intp))


def neighbours_are_alike(tokens: Tokens, labels: _Indices, counted: NDArray[np.bool_]) -> bool:
    """Whether a row shares more words with the next one than with any other of its label.

    That is so where texts were cut into rows. It matters only if labels come in runs. Short rows
    share too few words to show it, so passages of several rows are compared too.
    """
    starts, ends = (each[counted] for each in _bounds(tokens))
    labels = labels[counted]
    opens_run = np.diff(labels, prepend=-1) != 0
    if _SHORTEST_RUN * np.count_nonzero(opens_run) > len(labels):
        return False
    firsts = np.flatnonzero(opens_run | (np.diff(starts // _PASSAGE_TOKENS, prepend=-1) != 0))
    passages = starts[firsts], np.maximum.reduceat(ends, firsts), labels[firsts]
    return _next_is_nearer(tokens, starts, ends, labels) or _next_is_nearer(tokens, *passages)


def _next_is_nearer(tokens: Tokens, starts: _Positions, ends: _Positions, labels: _Indices) -> bool:
    """A sign test of each passage's next one against a random one with the same label."""
    rng = np.random.default_rng(0)
    weights = np.log(tokens.counts.sum() / np.maximum(tokens.counts, 1)) ** 2

    def overlap(*pair: Any) -> float:
        a, b = (tokens.ids[starts[at] : ends[at]][:_PASSAGE_TOKENS] for at in pair)
        shared = np.intersect1d(a, b)
        return float(weights[shared[shared != LINE_END]].sum() / np.sqrt(len(b) + 1))

    by_label = np.argsort(labels, kind="stable")
    edges, signs = np.searchsorted(labels[by_label], np.arange(labels.max() + 2)), []
    for at in rng.permutation(np.flatnonzero(np.diff(labels) == 0))[:_PAIRS]:
        if (other := by_label[rng.integers(edges[labels[at]], edges[labels[at] + 1])]) != at:
            signs.append(np.sign(overlap(at, at + 1) - overlap(at, other)))
    wins, decided = signs.count(1), np.count_nonzero(signs)
    return bool(wins > max(_ALIKE_SHARE * decided, (decided + _ALIKE_SCORE * decided**0.5) / 2))


def _bounds(tokens: Tokens) -> tuple[_Positions, _Positions]:
    starts = tokens.documents["start"]
    return starts, np.append(starts[1:], len(tokens.ids))


def _runs(values: _Indices) -> _Indices:
    return np.cumsum(np.diff(values, prepend=values[0]) != 0)
