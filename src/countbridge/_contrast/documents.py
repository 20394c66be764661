"""A corpus as `contrast` needs it: tokens, each document's covariates, and the text as written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, warn
from countbridge._io.arrays import ScratchArray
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
    columns: dict[str, list[str]]  # a cell for each document
    left_out: int
    text: NDArray[np.uint8]  # in UTF-8
    offsets: NDArray[np.intp]  # of each document in `text`, and of its end
    spec: TextSpec
    rules: int  # of the tokeniser

    def passage(self, start: int, end: int) -> str:
        """The text around the tokens from `start` to `end`, as written but on one line."""
        document = int(self.tokens.documents_at(start))
        text = self.text[self.offsets[document] : self.offsets[document + 1]].tobytes()
        spans = scanner_for(self.spec, self.rules)(text)
        words = np.flatnonzero(spans.keys != LINE_KEY)
        before = self.tokens.ids[self.tokens.documents["start"][document] : start]
        at = int(np.count_nonzero(before != LINE_END))
        shown = words[max(0, at - _PASSAGE_WORDS) : at + end - start + _PASSAGE_WORDS]
        first, last = spans.starts[shown[0]], spans.starts[shown[-1]] + spans.lengths[shown[-1]]
        return " ".join(text[first:last].decode().split())


def read_documents(
    corpus: Corpus, spec: TextSpec, rules: int, names: Sequence[str], threads: int
) -> Documents:
    """Read a corpus with the columns of these names, and warn of what is left out."""
    covariates = Covariates(names)
    opened = open_corpus(corpus, spec, rules, covariates)

    def kept(text: ScratchArray) -> Iterator[Block]:
        for block in opened.blocks:
            text.append(np.frombuffer(block.text, np.uint8))
            yield block
        if covariates.left_out and not covariates.rows:
            raise CountbridgeError(
                f"{opened.name}: every row has an empty covariate, first {covariates.first_gap}"
            )

    with ScratchArray(np.uint8, None) as scratch:
        tokens = tokenize_opened(replace(opened, blocks=kept(scratch)), spec, threads, None, rules)
        text = scratch.mapped()
    if count := covariates.left_out:
        warn(
            f"left out {count:,} of {count + len(covariates.rows):,} rows for an empty covariate, "
            f"first {covariates.first_gap}"
        )
    columns = {name: [row[at] for row in covariates.rows] for at, name in enumerate(names)}
    offsets = np.append(np.flatnonzero(text == 0), len(text))
    return Documents(opened.name, tokens, columns, count, text, offsets, spec, rules)
