"""A corpus as `contrast` needs it: its documents, and which of them are independent evidence.

Lines that follow each other are often from one text, and a copy of a text says nothing new.
"""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, warn
from countbridge._io.folders import ScratchArray, release_pages
from countbridge._io.paths import public_names
from countbridge._native.threads import spans
from countbridge._text.corpus import Corpus, TextBlock, open_corpus
from countbridge._text.records import Covariates
from countbridge._text.scanner import LINE_KEY
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import scanner_for, tokenize_opened
from countbridge._text.tokens import LINE_END, Tokens

_PASSAGE_WORDS = 12  # on each side

STRETCHES = 12  # of each group. With more, neighbours are too alike; with fewer, power is lost

_ADDRESSES = re.compile(rb"(?i)(?:\brt )?@\w++|https?://\S++")
_PUNCTUATION = (string.punctuation + string.whitespace + "\0").encode()
_SHORT_BYTES = 1000
_SHINGLE = 8  # words in a row
_MOST_SHINGLES = 1 << 22  # beyond so many, an even share of them is compared
_COPIED_SHARE = 0.7
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_TOKENS_AT_ONCE = 1 << 20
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
        return " ".join(text[first:last].decode().split())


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


def originals(documents: Documents) -> NDArray[np.bool_]:
    """False for a document that repeats another, wholly or nearly, as a retweet does.

    Of a text's copies, a random one is the original, so that no group is favoured.
    """
    tokens, starts = documents.tokens, documents.tokens.documents["start"]
    ranks = np.random.default_rng(0).permutation(len(starts))
    step = -(-len(tokens.ids) // _MOST_SHINGLES)
    wholes = np.array(
        [_checksum(documents.text[a:b].tobytes()) for a, b in pairwise(documents.offsets)]
    )
    release_pages(documents.text)
    is_copy = _is_taken(wholes, ranks)
    shingles, homes = _shingles(tokens, step)
    shingles, homes = shingles[~is_copy[homes]], homes[~is_copy[homes]]
    taken, held = (
        np.bincount(each, minlength=len(starts))
        for each in (homes[_is_taken(shingles, ranks[homes])], homes)
    )
    # The first shingle of a run stands for all its words, and each further one for one more.
    covered, size = (step * each + _SHINGLE - 1 for each in (taken, held))
    return np.asarray(~is_copy & ((taken == 0) | (covered < _COPIED_SHARE * size)))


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


def _checksum(text: bytes) -> int:
    """The same for texts that differ only in case, punctuation, addressees and links."""
    if b"@" in text or b"://" in text:
        text = _ADDRESSES.sub(b"", text)
    if len(text) < _SHORT_BYTES and not text.isascii():  # a long one's copies share its shingles
        text = re.sub(r"[\W_]+", "", text.decode().lower()).encode() or text
    plain = text.lower().translate(None, _PUNCTUATION)
    return int.from_bytes(blake2b(plain, digest_size=7).digest())


def _shingles(tokens: Tokens, step: int) -> tuple[NDArray[np.uint64], _Indices]:
    """The hashes of one in `step` of the runs of words within a line, and their documents."""
    hashes, indices = [], []
    for start in range(0, len(tokens.ids), _TOKENS_AT_ONCE):
        ids = tokens.ids[start : start + _TOKENS_AT_ONCE + _SHINGLE - 1]
        size, words = max(0, len(ids) - _SHINGLE + 1), ids.astype(np.uint64)
        mixed, is_whole = np.zeros(size, np.uint64), np.ones(size, np.bool_)
        for at in range(_SHINGLE):
            mixed = (mixed + words[at : at + size]) * _MIXER
            is_whole &= ids[at : at + size] != LINE_END
        kept = np.flatnonzero(is_whole & ((mixed >> np.uint64(32)) % np.uint64(step) == 0))
        hashes.append(mixed[kept])
        indices.append(start + kept)
    return np.concatenate(hashes), tokens.documents_at(np.concatenate(indices))


def _is_taken(keys: NDArray[np.integer], ranks: _Indices) -> NDArray[np.bool_]:
    """Whether each key also comes with a lower rank."""
    distinct, indices = np.unique(keys, return_inverse=True)
    lowest = np.full(len(distinct), np.iinfo(np.intp).max)
    np.minimum.at(lowest, indices, ranks)
    return np.asarray(ranks > lowest[indices])
