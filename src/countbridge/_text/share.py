"""A seeded share of a tokenised corpus. A smaller share lies inside a larger one."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from countbridge._io.folders import ScratchArray
from countbridge._io.paths import StrPath
from countbridge._io.progress import track
from countbridge._text.tokens import LINE_END, Tokens

_LONGEST_PASSAGE = 1000  # text8 is a single line
_BLOCK = 1 << 22

_Positions = NDArray[np.int64]


def share_of(tokens: Tokens, share: float, seed: int, near: StrPath | None = None) -> Tokens:
    """Passages are drawn in the seed's order until they hold the share, and keep their own order.

    A passage is a line, or a piece of a very long one. The ids go to a temporary file `near`.
    """
    starts = _passage_starts(tokens.ids)
    stops = np.append(starts[1:], len(tokens.ids))
    ends_line = tokens.ids[stops - 1] == LINE_END
    words = stops - starts - ends_line
    order = np.random.default_rng(seed).permutation(len(starts))
    is_kept = np.zeros(len(starts), bool)
    is_kept[order[: np.searchsorted(words[order].cumsum(), share * words.sum()) + 1]] = True
    # No window may reach across text that is left out.
    gets_end = is_kept & ~ends_line & ~np.append(is_kept[1:], False)

    counts = np.zeros_like(tokens.counts)
    with ScratchArray(np.int32, near) as kept:
        edges = np.append(starts.searchsorted(range(0, len(tokens.ids), _BLOCK)), len(starts))
        for first, last in track(list(pairwise(np.unique(edges))), "sampling", unit="block"):
            part = slice(first, last)
            lengths = stops[part] - starts[part]
            ids = tokens.ids[starts[first] : stops[last - 1]][is_kept[part].repeat(lengths)]
            counts += np.bincount(ids[ids != LINE_END], minlength=len(counts))
            kept.append(
                np.insert(ids, (lengths * is_kept[part]).cumsum()[gets_end[part]], LINE_END)
            )
        all_ids = kept.mapped()

    new_starts = np.append(0, ((stops - starts) * is_kept + gets_end).cumsum())
    documents = np.array(tokens.documents)
    documents["start"] = new_starts[starts.searchsorted(documents["start"])]
    return Tokens(tokens.types, counts, all_ids, documents, tokens.files)


def _passage_starts(ids: NDArray[np.int32]) -> _Positions:
    blocks = range(0, len(ids), _BLOCK)
    ends = np.concatenate([np.flatnonzero(ids[at : at + _BLOCK] == LINE_END) + at for at in blocks])
    lines = np.append(0, ends[:-1] + 1)
    is_long = ends - lines > _LONGEST_PASSAGE
    cuts = [
        np.arange(start + _LONGEST_PASSAGE, end, _LONGEST_PASSAGE)
        for start, end in zip(lines[is_long], ends[is_long], strict=True)
    ]
    return np.sort(np.concatenate([lines, *cuts]))
