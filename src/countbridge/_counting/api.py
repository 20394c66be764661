"""`cb.count`, which returns the co-occurrence counts of a corpus as a sparse `Space`."""

from typing import Any

from countbridge._counting.cooccurrence import count_cooccurrences, require_pairs
from countbridge._counting.spec import ContextSpec
from countbridge._errors import require_int
from countbridge._options import check_keywords
from countbridge._spaces.space import Space
from countbridge._text.corpus import Corpus
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import build_vocabulary


@check_keywords(TextSpec)
def count(
    corpus: Corpus, *, window: int = 5, min_count: int = 5, threads: int | None = None, **text: Any
) -> Space:
    """Count word co-occurrences within a symmetric context window.

    This is the Python equivalent of `countbridge count`.

    Args:
        corpus: A path to a file or folder, a glob, a list of those, an iterable of token lists, or
            a data frame or dataset with one text per row.
        window: Number of context words on each side of a word.
        min_count: Words that occur fewer times than this are excluded from the vocabulary.
        threads: Number of threads. Defaults to all cores, and does not affect the result.
        **text: Options for reading the corpus: `format`, `encoding`, `tokenized`, `join_lines`,
            `field`, `column`, `social`, `strip_markup` and `skip_bad_bytes`.

    Returns:
        A sparse `Space` with one row and one column per word, most frequent first. Its values are
        float32, so counts above 16 million are rounded. The command-line version writes exact
        counts.

    Raises:
        CountbridgeError: If an option is invalid, the corpus cannot be read, no word reaches
            `min_count`, or no two vocabulary words co-occur.

    Example:
        >>> counts = cb.count([["a", "b", "a"]], window=1, min_count=1)
        >>> counts.words, counts["a"].tolist()
        (['a', 'b'], [0.0, 2.0])
    """
    require_int("window", window, 1)
    require_int("min_count", min_count, 1)
    context, tokens = ContextSpec(window), tokenize_corpus(corpus, TextSpec(**text), threads)
    vocab = build_vocabulary(tokens, min_count)
    counts = count_cooccurrences(tokens, vocab, context, threads)
    require_pairs(counts.nnz)
    return Space(vocab.words, counts)
