"""A tokenised corpus as integer ids with a document index, and its storage format."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._io.folders import Format, read_folder, write_folder
from countbridge._io.paths import StrPath, anonymize_paths
from countbridge._text.migrations import add_missing_documents

TOKENS = Format("tokens", 2)

LINE_END = -1  # marks the end of a line in `Tokens.ids`
# The record that locates one document:
# - `start` is the position in `Tokens.ids` at which the document starts.
# - `file` is the index in `Tokens.files` of the file that contains the document.
# - `line` is the line of that file on which the document starts, counting from 1. For a corpus
#   without lines, such as a data frame or an iterable of token lists, it is the row or item number.
DOCUMENT = np.dtype([("start", "<i8"), ("file", "<i4"), ("line", "<i8")])


@dataclass(frozen=True, eq=False)
class Tokens:
    """A tokenised corpus.

    `types` lists the distinct words. `ids` contains each token's index in `types`, with LINE_END
    after each non-empty line. `ids` is usually memory-mapped, so read it in slices.

    A document is a text file, a table row, a JSON record or a token list. In `ids`, each document
    ends where the next one starts. Empty documents are kept.
    """

    types: list[str]
    counts: NDArray[np.int64]
    ids: NDArray[np.int32]
    documents: NDArray[np.void]  # dtype DOCUMENT, in corpus order
    files: list[str]

    def documents_at(self, positions: ArrayLike) -> NDArray[np.intp]:
        """Return the index of the document that contains each of these positions in `ids`."""
        return np.searchsorted(self.documents["start"], np.asarray(positions), side="right") - 1


def write_tokens(path: StrPath, tokens: Tokens) -> None:
    """Write tokens to a folder atomically.

    Absolute paths in `tokens.files` are shortened, so that sharing the output does not reveal where
    the user keeps the corpus.
    """
    with write_folder(path, TOKENS) as folder:
        folder.array("ids", tokens.ids)
        folder.array("documents", tokens.documents)
        folder.array("counts", tokens.counts)
        folder.json("types", tokens.types)
        folder.json("files", anonymize_paths(tokens.files))
        folder.meta.update(tokens=int(tokens.counts.sum()), types=len(tokens.types))


def read_tokens(path: StrPath) -> Tokens:
    """Open stored tokens. The ids are memory-mapped."""
    folder = add_missing_documents(read_folder(path, TOKENS))
    return Tokens(
        folder.json("types"),
        folder.array("counts"),
        folder.array("ids"),
        folder.array("documents"),
        folder.json("files"),
    )
