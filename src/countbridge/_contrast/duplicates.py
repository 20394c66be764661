"""Detection of duplicate and near-duplicate documents, such as retweets and second editions.

Of each set of duplicates, one document is kept as the *original*. Near-duplicates are found by
comparing shingles, which are runs of consecutive words (Broder 1997).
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

_MENTIONS_AND_LINKS = re.compile(rb"(?i)(?:\brt )?@\w++|https?://\S++")
_PUNCTUATION = (string.punctuation + string.whitespace + "\0").encode()
_SHORT_TEXT_BYTES = 1000
_SHINGLE_SIZE = 8  # consecutive words
_MAX_SHINGLES = 1 << 22  # beyond this number, shingles are subsampled by their hash
# A near-duplicate shares at least this fraction of its words with earlier documents.
_MIN_COPIED_FRACTION = 0.7
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_TOKEN_BATCH_SIZE = 1 << 20

_Indices = NDArray[np.intp]


def find_originals(documents: Documents) -> _Indices:
    """Return the index of each document's original, or its own index if it is not a copy.

    Among duplicates, the original is the earliest according to the first date column. Without such
    a column, or in a tie, it is chosen at random, so that no group of documents is favoured.
    """
    tokens, document_ids = documents.tokens, np.arange(len(documents.tokens.documents))
    sampling_interval = -(-len(tokens.ids) // _MAX_SHINGLES)
    text_hashes = np.array(
        [_hash_text(documents.text[a:b].tobytes()) for a, b in pairwise(documents.offsets)]
    )
    release_pages(documents.text)
    shingles, shingle_documents = _hash_shingles(tokens, sampling_interval)

    def match_in_order(order: _Indices) -> _Indices:
        """Match each duplicate to a document that precedes it in `order`."""
        originals = _first_document_with_key(text_hashes, document_ids, order)
        # Exact duplicates are now matched, so use only the shingles of the remaining documents.
        is_remaining = (originals == document_ids)[shingle_documents]
        owners = shingle_documents[is_remaining]  # the document that each shingle comes from
        first_seen_in = _first_document_with_key(shingles[is_remaining], owners, order)
        is_copied = first_seen_in != owners
        n_copied, n_shingles = (
            np.bincount(ids, minlength=len(originals)) for ids in (owners[is_copied], owners)
        )
        # Convert shingles to words: k consecutive shingles cover k + _SHINGLE_SIZE - 1 words.
        n_copied_words, n_words = (
            sampling_interval * count + _SHINGLE_SIZE - 1 for count in (n_copied, n_shingles)
        )
        is_near_duplicate = n_copied_words >= _MIN_COPIED_FRACTION * n_words
        is_copied &= is_near_duplicate[owners]
        # Count the shingles of each (duplicate, source document) pair, encoded as one integer.
        pairs, n_shared = np.unique(
            owners[is_copied] * len(originals) + first_seen_in[is_copied], return_counts=True
        )
        duplicates, sources = np.divmod(pairs[np.argsort(n_shared, kind="stable")], len(originals))
        # A duplicate may have several sources. For a repeated index, NumPy keeps the last value
        # assigned. The sort above puts the source that shares the most shingles last.
        originals[duplicates] = sources
        return originals

    # Start with a random order. Parse the dates only if there are duplicates to choose between.
    order = np.argsort(np.random.default_rng(0).permutation(len(document_ids)))
    if np.array_equal(originals := match_in_order(order), document_ids):
        return originals
    for values in (documents.covariates.columns | documents.covariates.other_columns()).values():
        if (times := read_times(values)) is not None:
            return match_in_order(order[np.argsort(times[order], kind="stable")])
    return originals


def _hash_text(text: bytes) -> int:
    """Hash a text, ignoring case, punctuation, @-mentions and links."""
    if b"@" in text or b"://" in text:
        text = _MENTIONS_AND_LINKS.sub(b"", text)
    # This Unicode-aware regex is slow. Long texts skip it, since shingles find their duplicates.
    if len(text) < _SHORT_TEXT_BYTES and not text.isascii():
        text = re.sub(r"[\W_]+", "", text.decode().lower()).encode() or text
    normalised = text.lower().translate(None, _PUNCTUATION)
    return int.from_bytes(blake2b(normalised, digest_size=7).digest())


def _hash_shingles(tokens: Tokens, sampling_interval: int) -> tuple[NDArray[np.uint64], _Indices]:
    """Return the hashes of about one in `sampling_interval` shingles, and the document of each.

    A shingle never crosses a line end.
    """
    hashes, positions = [], []
    for start in range(0, len(tokens.ids), _TOKEN_BATCH_SIZE):
        ids = tokens.ids[start : start + _TOKEN_BATCH_SIZE + _SHINGLE_SIZE - 1]
        n_shingles, words = max(0, len(ids) - _SHINGLE_SIZE + 1), ids.astype(np.uint64)
        batch_hashes, is_within_line = (
            np.zeros(n_shingles, np.uint64),
            np.ones(n_shingles, np.bool_),
        )
        for offset in range(_SHINGLE_SIZE):
            batch_hashes = (batch_hashes + words[offset : offset + n_shingles]) * _HASH_MULTIPLIER
            is_within_line &= ids[offset : offset + n_shingles] != LINE_END
        kept = np.flatnonzero(
            is_within_line & ((batch_hashes >> np.uint64(32)) % np.uint64(sampling_interval) == 0)
        )
        hashes.append(batch_hashes[kept])
        positions.append(start + kept)
    return np.concatenate(hashes), tokens.documents_at(np.concatenate(positions))


def _first_document_with_key(
    keys: NDArray[np.integer], documents: _Indices, order: _Indices
) -> _Indices:
    """Return, for each key, the first document in `order` that contains an equal key.

    `documents[i]` is the document that contains `keys[i]`.
    """
    distinct, inverse = np.unique(keys, return_inverse=True)
    first_ranks = np.full(len(distinct), len(order))
    np.minimum.at(first_ranks, inverse, np.argsort(order)[documents])
    return np.asarray(order[first_ranks[inverse]])
