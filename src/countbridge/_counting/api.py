"""`cb.count`: a corpus's co-occurrence counts, as a sparse space."""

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
    """Count how often each word occurs near each other word, as `countbridge count` does.

    Args:
        corpus: As for `fit`.
        window: The words on each side that are counted.
        min_count: Words that occur fewer times are left out.
        threads: By default all cores. The result does not depend on it.
        text: As for `fit`.

    Returns:
        A sparse `Space`, by falling count of its words. Its columns are the same words. It holds
        float32, which rounds a count above 16 million; the command keeps those exact.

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
