"""`cb.contrast`, and the result that it returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pandas as pd

from countbridge._bridge.api import Bridge
from countbridge._contrast import details
from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus, embed_corpus
from countbridge._contrast.spec import ContrastSpec
from countbridge._contrast.table import contrast_table
from countbridge._errors import CountbridgeError, require_whole, warn
from countbridge._io.paths import StrPath
from countbridge._native.threads import one_blas_thread, thread_count
from countbridge._spaces.space import Space
from countbridge._spaces.vector_files import Vectors, as_space, name_of
from countbridge._text.corpus import Corpus
from countbridge._text.spec import TextSpec
from countbridge._text.word_lists import stands_for, word_list


class Contrast:
    """How words differ in meaning between groups. Get one from `contrast`.

    Attributes:
        table: A row for each `word` and `term`. `distance` is the effect with sampling noise
            removed, between `low` and `high` at 95%. `change` ranks words against each other. `p`
            tests whether the word differs at all, and `excess_p` whether it differs by more than
            `ordinary`, the distance of an ordinary word. `q` and `excess_q` are those two, adjusted
            over all rows. A word with too few `units` has NA, and a `note`.
    """

    def __init__(self, embedded: EmbeddedCorpus, table: pd.DataFrame) -> None:
        self._embedded, self.table = embedded, table

    def __repr__(self) -> str:
        return (
            f"<Contrast of {self.table['word'].nunique():,} words by {self._embedded.spec.title!r}>"
        )

    def neighbours(self, word: str, top: int = 10) -> pd.DataFrame:
        """Each group's neighbours of any word of the corpus. A number's groups are its periods.

        Those of the `kind` "nearest" have the highest `cosine`. The "distinctive" ones have the
        widest `margin` over their cosine in the other groups.

        Example:
            >>> result.neighbours("police", top=1)["kind"].tolist()
            ['nearest', 'distinctive', 'nearest', 'distinctive']
        """
        return details.neighbours(self._embedded, word, self._sample(word, top), top)

    def passages(self, word: str, top: int = 3) -> pd.DataFrame:
        """The passages that are most typical of each group, as written, with `file` and `line`.

        Example:
            >>> result.passages("police", top=1)["group"].tolist()
            ['abroad', 'home']
        """
        return details.passages(self._embedded, word, self._sample(word, top), top)

    def save(self, folder: StrPath) -> None:
        """Write the tables, the figures and `report.html`. Other files in the folder are kept.

        Example:
            >>> result.save("contrast")
        """
        from countbridge._contrast.stored import write_contrast  # it loads matplotlib

        write_contrast(folder, self._embedded, self.table)

    def _sample(self, word: str, top: int) -> DocumentMeans:
        require_whole("top", top, 1)
        if not isinstance(word, str) or not len(
            (sample := self._embedded.document_means(word)).uses
        ):
            raise CountbridgeError(f"{word!r:.60} is not a word of the corpus")
        return sample


def contrast(
    corpus: Corpus,
    *,
    by: str | Iterable[str],
    words: Iterable[str] | None = None,
    vectors: Vectors | Bridge | None = None,
    control: str | Iterable[str] | None = None,
    unit: str | None = None,
    as_groups: str | Iterable[str] | None = None,
    as_number: str | Iterable[str] | None = None,
    missing: object = None,
    min_count: int = 10,
    seed: int = 0,
    threads: int | None = None,
    **text: Any,
) -> Contrast:
    """Test whether words mean something else in one group of documents than in another.

    Args:
        corpus: A DataFrame, or files of CSV, TSV or JSON Lines. The texts are in the column
            `field`, by default "text".
        by: The column with the groups, or with a number such as the year. "file" makes each file
            a group. With several columns, the groups are their combinations.
        words: Words, phrases, or variants as "colour|color" or "immigr*". By default, all that
            occur `min_count` times, sorted by `change`.
        vectors: As for `fit`, or a `Bridge`. By default, vectors are trained on the corpus.
        control: One or more columns to hold fixed.
        unit: The column that names what is independent, such as the speaker. By default, each
            document is, or each long stretch of lines that belong together. "line" says that single
            lines are.
        as_groups: Columns whose numbers are codes for groups.
        as_number: Columns whose few whole numbers are a scale.
        missing: The values that stand for an empty cell, in place of NA and its usual spellings.
        min_count: Without `words`, leave out those that occur fewer times.
        seed: Of the shuffles.
        threads: By default all cores. The result does not depend on it.
        text: As for `fit`.

    Example:
        >>> import pandas as pd
        >>> from gensim.test.utils import datapath
        >>> news = pd.read_table(datapath("lee_background.cor"), names=["text"], quoting=3)
        >>> news["place"] = ["home" if "Australia" in text else "abroad" for text in news["text"]]
        >>> result = cb.contrast(news, by="place", words=["police"])
        >>> result.table["term"].tolist()
        ['home vs abroad']
    """
    spec = ContrastSpec(
        by=_one_or_more(by),
        control=_one_or_more(control),
        unit=unit,
        as_groups=_one_or_more(as_groups),
        as_number=_one_or_more(as_number),
        missing=None if missing is None else tuple(map(str, _one_or_more(missing))),
        min_count=min_count,
        seed=seed,
    )
    words, reading = None if words is None else word_list(words), TextSpec(**text)
    if words == []:
        raise CountbridgeError("words is empty; list some, or leave it out to compare all")
    read_vectors: Callable[[], Space] | None
    if isinstance(vectors, Bridge):
        origin, read_vectors = vectors._name, vectors._fitted.target_space
        reading = vectors._fitted.text_spec(reading)
    elif vectors is None:
        origin, read_vectors = "vectors trained on the corpus", None
    else:
        origin, read_vectors = name_of(vectors, "the vectors"), partial(as_space, vectors)
    workers = thread_count(threads)
    with one_blas_thread():  # so that the result is the same for any `threads`
        embedded = embed_corpus(corpus, spec, reading, read_vectors, origin, workers)
        table = contrast_table(embedded, words or _common_words(embedded), workers)
    if words is None:
        table = table.sort_values("change", ascending=False, kind="stable", ignore_index=True)
    if table["distance"].isna().all():
        raise CountbridgeError(f"no word has a result, such as {_example(table)}")
    if len(untested := table[table["p"].isna()]):
        count = f"{len(untested):,} of {len(table):,} rows have no result"
        warn(f"{count} of the test, such as {_example(untested)}")
    table["note"] = [_with_matches(embedded, *row) for row in table[["word", "note"]].to_numpy()]
    return Contrast(embedded, table)


def _one_or_more(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _example(rows: pd.DataFrame) -> str:
    word, note = rows.iloc[0][["word", "note"]]
    return f"{word!r:.40}: {note}"


def _with_matches(embedded: EmbeddedCorpus, word: str, note: str) -> str:
    [form] = embedded.matching.forms([word])
    matches = stands_for(form, embedded.variants(word), embedded.counts)
    return "; ".join(filter(None, [note, matches and f"stands for {matches}"]))


def _common_words(embedded: EmbeddedCorpus) -> list[str]:
    least = embedded.spec.min_count
    if words := [word for word, count in embedded.counts.most_common() if count >= least]:
        return words
    raise CountbridgeError(f"no word occurs {least:,} times; lower min-count, or give more text")
