"""A tokenised corpus on disk: ids.npy, with types.json and counts.npy to explain the ids."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from countbridge._storage.array_files import stream_npy
from countbridge._storage.atomic import StrPath
from countbridge._storage.folders import Format, read_folder, write_folder
from countbridge._vocab import Tokens

TOKENS = Format("tokens", 1)


def write_tokens(
    path: StrPath,
    ids: Iterable[NDArray[np.int32]],
    describe: Callable[[], tuple[list[str], NDArray[np.int64]]],
) -> None:
    """`describe` gives the types and their counts, which are known once `ids` is used up."""
    with write_folder(path, TOKENS) as folder:
        stream_npy(folder.path / "ids.npy", ids, np.int32)
        types, counts = describe()
        folder.json("types", types)
        folder.array("counts", counts)
        folder.meta.update(tokens=int(counts.sum()), types=len(types))


def read_tokens(path: StrPath) -> Tokens:
    folder = read_folder(path, TOKENS)
    return Tokens(folder.json("types"), folder.array("counts"), folder.array("ids"))
