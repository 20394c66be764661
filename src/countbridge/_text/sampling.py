"""Seeded random sampling of a fraction of a tokenised corpus."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from countbridge._io.folders import ScratchArray
from countbridge._io.paths import StrPath
from countbridge._io.progress import track
from countbridge._text.tokens import LINE_END, Tokens

_MAX_PASSAGE_TOKENS = 1000  # long lines must be split: all of text8 is one line
_BLOCK_SIZE = 1 << 22  # in tokens

_Positions = NDArray[np.int64]


def sample_tokens(
    tokens: Tokens, fraction: float, seed: int, scratch_path: StrPath | None = None
) -> Tokens:
    """Sample random passages until they contain `fraction` of the tokens, keeping corpus order.

    A passage is a line, or a piece of a very long line. For a given seed, a smaller sample is a
    subset of a larger one. The sampled token ids are stored in a temporary file, which is created
    on the disk that holds `scratch_path`, or in TMPDIR by default.
    """
    starts = _passage_starts(tokens.ids)
    stops = np.append(starts[1:], len(tokens.ids))
    ends_line = tokens.ids[stops - 1] == LINE_END
    n_tokens = stops - starts - ends_line
    order = np.random.default_rng(seed).permutation(len(starts))
    is_kept = np.zeros(len(starts), bool)
    n_kept = np.searchsorted(n_tokens[order].cumsum(), fraction * n_tokens.sum()) + 1
    is_kept[order[:n_kept]] = True
    # If the next passage is dropped, end the line here, so that no context window spans the gap.
    needs_line_end = is_kept & ~ends_line & ~np.append(is_kept[1:], False)

    counts = np.zeros_like(tokens.counts)
    with ScratchArray(np.int32, scratch_path) as sampled_ids:
        # Work in blocks of whole passages. Each boundary is the index of a passage.
        block_starts = starts.searchsorted(range(0, len(tokens.ids), _BLOCK_SIZE))
        boundaries = np.unique(np.append(block_starts, len(starts)))
        for low, high in track(list(pairwise(boundaries)), "sampling", unit="block"):
            block = slice(low, high)
            lengths = stops[block] - starts[block]
            ids = tokens.ids[starts[low] : stops[high - 1]][is_kept[block].repeat(lengths)]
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
