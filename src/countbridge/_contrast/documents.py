"""A corpus as `contrast` needs it: tokens, each document's covariates, and the text as written."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, warn
from countbridge._io.arrays import ScratchArray
from countbridge._io.paths import public_names
from countbridge._text.blocks import Block, Corpus, open_corpus
from countbridge._text.covariates import Covariates
from countbridge._text.scanner import LINE_KEY
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import scanner_for, tokenize_opened
from countbridge._text.tokens import LINE_END, Tokens

_PASSAGE_WORDS = 12  # on each side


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

    def kept(text: ScratchArray) -> Iterator[Block]:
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
    offsets = np.append(np.flatnonzero(text == 0), len(text))
    return Documents(opened.name, tokens, covariates, text, offsets, spec)
