"""A corpus as integer ids, with the documents that they came from, and its stored form."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._io.folders import Format, read_folder, write_folder
from countbridge._io.paths import StrPath, public_names
from countbridge._text.migrations import with_documents

TOKENS = Format("tokens", 2)

LINE_END = -1
# `start` is a position in the ids, and `file` one in the names of the files. `line` counts from 1:
# it is where a row or record starts in its file, or the number of a token list.
DOCUMENT = np.dtype([("start", "<i8"), ("file", "<i4"), ("line", "<i8")])


@dataclass(frozen=True, eq=False)
class Tokens:
    """A tokenised corpus.

    `ids` indexes `types`, and has LINE_END after each non-empty line. It is usually memory-mapped,
    so read it in slices. A document is a text file, a row of a table, a JSON record or a token
    list. Each runs up to the next one's start, and one without words keeps its place.
    """

    types: list[str]
    counts: NDArray[np.int64]
    ids: NDArray[np.int32]
    documents: NDArray[np.void]  # of DOCUMENT, in the order of the corpus
    files: list[str]

    def documents_at(self, positions: ArrayLike) -> NDArray[np.intp]:
        """The number of the document, from 0, that holds each of these positions in `ids`."""
        return np.searchsorted(self.documents["start"], np.asarray(positions), side="right") - 1


def write_tokens(path: StrPath, tokens: Tokens) -> None:
    """Write a folder of tokens atomically. It names no folder of the user's."""
    with write_folder(path, TOKENS) as folder:
        folder.array("ids", tokens.ids)
        folder.array("documents", tokens.documents)
        folder.array("counts", tokens.counts)
        folder.json("types", tokens.types)
        folder.json("files", public_names(tokens.files))
        folder.meta.update(tokens=int(tokens.counts.sum()), types=len(tokens.types))


def read_tokens(path: StrPath) -> Tokens:
    """Open stored tokens. The ids are memory-mapped."""
    folder = with_documents(read_folder(path, TOKENS))
    return Tokens(
        folder.json("types"),
        folder.array("counts"),
        folder.array("ids"),
        folder.array("documents"),
        folder.json("files"),
    )
