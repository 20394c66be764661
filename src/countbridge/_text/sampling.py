"""Seeded random sampling of a fraction of a tokenised corpus."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from countbridge._io.folders import ScratchArray
from countbridge._io.paths import StrPath
from countbridge._io.progress import track
from countbridge._text.tokens import LINE_END, Tokens

_MAX_PASSAGE_TOKENS = 1000  # long lines must be split: all of text8 is one line
_BLOCK_SIZE = 1 << 22

_Positions = NDArray[np.int64]


def sample_tokens(
    tokens: Tokens, fraction: float, seed: int, scratch_path: StrPath | None = None
) -> Tokens:
    """Sample random passages until they contain `fraction` of the tokens, keeping corpus order.

    A passage is a line, or a piece of a very long line. For a given seed, a smaller sample is a
    subset of a larger one. The sampled ids are stored in a temporary file on the same disk as
    `scratch_path`.
    """
    starts = _passage_starts(tokens.ids)
    stops = np.append(starts[1:], len(tokens.ids))
    ends_line = tokens.ids[stops - 1] == LINE_END
    n_words = stops - starts - ends_line
    order = np.random.default_rng(seed).permutation(len(starts))
    is_kept = np.zeros(len(starts), bool)
    is_kept[order[: np.searchsorted(n_words[order].cumsum(), fraction * n_words.sum()) + 1]] = True
    # Insert a line end before each dropped passage, so that no context window spans dropped text.
    needs_line_end = is_kept & ~ends_line & ~np.append(is_kept[1:], False)

    counts = np.zeros_like(tokens.counts)
    with ScratchArray(np.int32, scratch_path) as sampled_ids:
        edges = np.append(starts.searchsorted(range(0, len(tokens.ids), _BLOCK_SIZE)), len(starts))
        for first, last in track(list(pairwise(np.unique(edges))), "sampling", unit="block"):
            block = slice(first, last)
            lengths = stops[block] - starts[block]
            ids = tokens.ids[starts[first] : stops[last - 1]][is_kept[block].repeat(lengths)]
            counts += np.bincount(ids[ids != LINE_END], minlength=len(counts))
            sampled_ids.append(
                np.insert(ids, (lengths * is_kept[block]).cumsum()[needs_line_end[block]], LINE_END)
            )
        all_ids = sampled_ids.to_memmap()

    new_starts = np.append(0, ((stops - starts) * is_kept + needs_line_end).cumsum())
    documents = np.array(tokens.documents)
    documents["start"] = new_starts[starts.searchsorted(documents["start"])]
    return Tokens(tokens.types, counts, all_ids, documents, tokens.files)


def _passage_starts(ids: NDArray[np.int32]) -> _Positions:
    """Return the sorted start positions of all passages."""
    offsets = range(0, len(ids), _BLOCK_SIZE)
    line_ends = np.concatenate(
        [np.flatnonzero(ids[i : i + _BLOCK_SIZE] == LINE_END) + i for i in offsets]
    )
    line_starts = np.append(0, line_ends[:-1] + 1)
    is_long = line_ends - line_starts > _MAX_PASSAGE_TOKENS
    cuts = [
        np.arange(start + _MAX_PASSAGE_TOKENS, end, _MAX_PASSAGE_TOKENS)
        for start, end in zip(line_starts[is_long], line_ends[is_long], strict=True)
    ]
    return np.sort(np.concatenate([line_starts, *cuts]))
