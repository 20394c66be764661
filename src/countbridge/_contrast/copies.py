"""Finds documents that repeat another, wholly or nearly, as a retweet or a second edition does.

Near-duplicates are found by shingling (Broder 1997).
"""

import re
import string
from hashlib import blake2b
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from countbridge._contrast.documents import Documents
from countbridge._contrast.labels import read_times
from countbridge._io.folders import release_pages
from countbridge._text.tokens import LINE_END, Tokens

_ADDRESSES = re.compile(rb"(?i)(?:\brt )?@\w++|https?://\S++")
_PUNCTUATION = (string.punctuation + string.whitespace + "\0").encode()
_SHORT_BYTES = 1000
_SHINGLE = 8  # words in a row
_MAX_SHINGLES = 1 << 22  # beyond this number, an even share of them is compared
_COPIED_SHARE = 0.7
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_TOKENS_AT_ONCE = 1 << 20

_Indices = NDArray[np.intp]


def find_originals(documents: Documents) -> _Indices:
    """For each document, the one that it copies, or else itself.

    Of a text's copies, the earliest by the first column of dates is the original. Without one, or
    in a tie, it is a random copy, so that no group is favoured.
    """
    tokens, everyone = documents.tokens, np.arange(len(documents.tokens.documents))
    step = -(-len(tokens.ids) // _MAX_SHINGLES)
    wholes = np.array(
        [_checksum(documents.text[a:b].tobytes()) for a, b in pairwise(documents.offsets)]
    )
    release_pages(documents.text)
    shingles, homes = _shingles(tokens, step)

    def originals(order: _Indices) -> _Indices:
        found = _first_holders(wholes, everyone, order)
        kept = (found == everyone)[homes]
        holders, own = _first_holders(shingles[kept], homes[kept], order), homes[kept]
        is_taken = holders != own
        taken, held = (np.bincount(each, minlength=len(found)) for each in (own[is_taken], own))
        # The first shingle of a run stands for all its words, and each further one for one more.
        covered, size = (step * each + _SHINGLE - 1 for each in (taken, held))
        is_taken &= (covered >= _COPIED_SHARE * size)[own]
        pairs, shared = np.unique(
            own[is_taken] * len(found) + holders[is_taken], return_counts=True
        )
        copies, sources = np.divmod(pairs[np.argsort(shared, kind="stable")], len(found))
        found[copies] = sources  # the last one stays, and it shares the most
        return found

    order = np.argsort(np.random.default_rng(0).permutation(len(everyone)))
    if np.array_equal(found := originals(order), everyone):
        return found
    for cells in (documents.covariates.columns | documents.covariates.others()).values():
        if (times := read_times(cells)) is not None:
            return originals(order[np.argsort(times[order], kind="stable")])
    return found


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


def _first_holders(keys: NDArray[np.integer], holders: _Indices, order: _Indices) -> _Indices:
    """For each key, the first document in this order that holds it."""
    distinct, indices = np.unique(keys, return_inverse=True)
    lowest = np.full(len(distinct), len(order))
    np.minimum.at(lowest, indices, np.argsort(order)[holders])
    return np.asarray(order[lowest[indices]])
