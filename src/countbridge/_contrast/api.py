"""`cb.contrast`, and the result that it returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING, Any, get_args

import pandas as pd

from countbridge._bridge.api import Bridge
from countbridge._contrast import details
from countbridge._contrast.concepts import Asked, Direction, axis_for, concepts_for
from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus, embed_corpus
from countbridge._contrast.direction import BAND, axis_table, set_table, similarity_table
from countbridge._contrast.export import Level, WordVectors, word_vectors
from countbridge._contrast.findings import assumptions, shown_rows, standing_out
from countbridge._contrast.spec import Axis, ContrastSpec
from countbridge._contrast.table import contrast_table
from countbridge._contrast.timeline import listed_rows, step_table, timeline
from countbridge._contrast.word_sets import as_word_sets, known_words
from countbridge._errors import CountbridgeError, require_int, warn
from countbridge._io.notebooks import summary_html
from countbridge._io.paths import StrPath
from countbridge._native.threads import one_blas_thread, thread_count
from countbridge._options import check_keywords
from countbridge._spaces.space import Space
from countbridge._spaces.vector_files import Vectors, as_space, name_of
from countbridge._text.corpus import Corpus
from countbridge._text.spec import TextSpec
from countbridge._text.word_lists import stands_for, word_list

if TYPE_CHECKING:
    from countbridge._report.style import Figure


class Contrast:
    """How words differ in meaning between groups. Get one from `contrast`.

    Attributes:
        table: A row for each `word` and `term`. `distance` is the effect with sampling noise
            removed, between `low` and `high` at 95%. `change` ranks words against each other. `p`
            tests whether the word differs at all, and `excess_p` whether it differs by more than
            `ordinary`, the distance of an ordinary word. `q` and `excess_q` are those two, adjusted
            over all rows. A word with too few `units` has NA, and a `note`.
    """

    def __init__(
        self, embedded: EmbeddedCorpus, table: pd.DataFrame, asked: Asked, threads: int
    ) -> None:
        self._embedded, self.table, self._asked, self._threads = embedded, table, asked, threads

    def __repr__(self) -> str:
        spec, unit = self._embedded.spec, self._embedded.design.unit
        inferred = f", with {unit!r} as the unit" if unit != spec.unit else ""
        return f"<Contrast of {self.table['word'].nunique():,} words by {spec.title!r}{inferred}>"

    def _repr_html_(self) -> str:
        rows = pd.concat([shown := shown_rows(self.table), self.table.drop(shown.index)])
        columns = ["word", "term", "distance", "low", "high", "q", "excess_q"]
        note = " ".join([standing_out(self.table), *assumptions(self._embedded)])
        return summary_html(repr(self)[1:-1], rows[columns], note)

    @check_keywords()
    def plot(self, figure: str = "intervals") -> Figure:
        """One of the figures that `save` writes, as a matplotlib figure.

        Args:
            figure: "intervals" for the distances. With a trend there is also "timeline", with
                `near` there is "similarity", and with `axis` there is "axes".

        Example:
            >>> result.plot().savefig("police.pdf")
        """
        from countbridge._contrast.figures import draw_figures  # matplotlib is slow to import

        tables = {} if figure == "intervals" else self._tables()[0]
        figures = draw_figures(self._embedded.design, tables, shown_rows(self.table))
        if figure not in figures:
            raise CountbridgeError(
                f"this contrast has no figure {figure!r:.40}; it has {', '.join(figures)}"
            )
        return figures[figure]

    @check_keywords()
    def neighbours(self, word: str, top: int = 10) -> pd.DataFrame:
        """Each group's neighbours of any word of the corpus. A number's groups are its periods.

        Those of the `kind` "nearest" have the highest `cosine`. The "distinctive" ones have the
        widest `margin` over their cosine in the other groups.

        Example:
            >>> result.neighbours("police", top=1)["kind"].tolist()
            ['nearest', 'distinctive', 'nearest', 'distinctive']
        """
        return details.neighbours(self._embedded, word, self._sample(word, top), top)

    @check_keywords()
    def passages(self, word: str, top: int = 3) -> pd.DataFrame:
        """The passages that are most typical of each group, as written.

        Each has its `file` and `line`, and a column for each covariate.

        Example:
            >>> result.passages("police", top=1)["group"].tolist()
            ['abroad', 'home']
        """
        return details.passages(self._embedded, word, self._sample(word, top), top)

    @check_keywords()
    def similarity(
        self, word: str | Mapping[str, Iterable[str]], concepts: str | Iterable[str]
    ) -> pd.DataFrame:
        """Each group's `cosine` of a word with each concept, between `low` and `high` at 95%.

        `difference` is from the reference group, and `p` tests it. `ordinary` is the difference
        that style gives an ordinary word, and `excess_p` tests whether this word goes beyond it.
        Sampling noise is taken out, so a small group's cosines are not lower because it is small.

        In place of a word, give named sets of words, as {"feeling": [...], "reason": [...]}. There
        are then rows for each set's mean, and for each difference such as `feeling − reason`.

        Example:
            >>> result.similarity("police", ["arrested"])["group"].tolist()
            ['abroad', 'home']
        """
        return self._along(word, concepts_for(self._embedded, _words(concepts)), "cosine")

    @check_keywords()
    def axis(
        self,
        word: str | Mapping[str, Iterable[str]],
        positive: str | Iterable[str],
        negative: str | Iterable[str],
    ) -> pd.DataFrame:
        """Each group's `score` for a word, on a scale from the negative words to the positive.

        It is the mean cosine of the word's uses with that axis. The other columns, and sets of
        words, are as for `similarity`.

        Example:
            >>> result.axis("police", ["peace"], ["war", "attack"])["group"].tolist()
            ['abroad', 'home']
        """
        direction = axis_for(self._embedded, Axis(_words(positive), _words(negative)))
        return self._along(word, [direction], "axis")

    @check_keywords()
    def timeline(self, word: str) -> pd.DataFrame:
        """Follow a word over the periods of a number, such as the year.

        Returns:
            The word's rows of timeline.tsv. `distance` is from the `reference` period. `step` is
            the distance from the period before, and `step_ordinary` is an ordinary word's.
            `step_excess_q` tests whether the step stands out. It is adjusted over the steps of all
            words in `table`, or over the word's own if it is not among them.

        Example:
            >>> by_day = cb.contrast(news.assign(day=news.index), by="day", words=["police"])
            >>> list(by_day.timeline("police"))[-3:]
            ['step', 'step_ordinary', 'step_excess_q']
        """
        corpus, sample = self._embedded, self._sample(word)
        if corpus.design.numbers is None:
            raise CountbridgeError(
                f"{corpus.spec.title!r} holds groups, and a timeline needs a number or a date"
            )
        with one_blas_thread():
            is_tested = (self.table["word"] == word).any()
            steps = self._steps if is_tested else step_table(corpus, [word], self._threads)
            return listed_rows(timeline(corpus, word, sample, steps, self._threads))

    @check_keywords()
    def vectors(self, word: str, level: Level = "group") -> WordVectors:
        """A word's vector in each "group" or "unit", or at each "use", as a `Space`.

        Its `.table` has the covariates of each vector, and `.to_frame()` has both together. Only
        the groups' vectors are adjusted for controls.

        Example:
            >>> result.vectors("police").words
            ['abroad', 'home']
        """
        _require_level(level)
        with one_blas_thread():
            return word_vectors(self._embedded, self._sample(word), level)

    @property
    def copies(self) -> pd.DataFrame:
        """The documents that were left out as copies, each beside the original that was kept.

        Example:
            >>> list(result.copies)[:4]
            ['file', 'line', 'group', 'original_file']
        """
        return details.copies(self._embedded)

    @cached_property
    def space(self) -> Space:
        """The corpus's word vectors, centred and at length 1. `vectors` lie among these.

        Example:
            >>> len(result.space.neighbours(result.vectors("police")["home"], top=3))
            3
        """
        return Space(self._embedded.embedder.words, self._embedded.embedder.vectors.copy())

    @check_keywords()
    def save(self, folder: StrPath, export: Level = "group") -> None:
        """Write the tables, the figures and `report.html`. Other files in the folder are kept.

        Vectors that were trained on the corpus are written as `word_vectors.bin`. Give that file as
        `vectors`, and the next call need not train.

        Args:
            folder: It is made if it is missing.
            export: Whether `vectors.tsv` has a row for each "group", "unit" or "use".

        Example:
            >>> result.save("contrast")
        """
        self._saved(folder, export)

    def _saved(self, folder: StrPath, export: Level) -> list[str]:
        """Returns the report's findings."""
        from countbridge._contrast.stored import write_contrast  # it loads matplotlib

        _require_level(export)
        tables, words = self._tables()
        with one_blas_thread():
            return write_contrast(folder, self._embedded, tables, words, self._asked, export)

    def _tables(self) -> tuple[dict[str, pd.DataFrame], list[str]]:
        from countbridge._contrast.stored import all_tables

        with one_blas_thread():
            steps = None if self._embedded.design.numbers is None else self._steps
            return all_tables(self._embedded, self.table, steps, self._asked, self._threads)

    @cached_property
    def _steps(self) -> pd.DataFrame:
        return step_table(self._embedded, list(self.table["word"].unique()), self._threads)

    def _along(self, word: Any, directions: list[Direction], kind: str) -> pd.DataFrame:
        corpus = self._embedded
        with one_blas_thread():
            if isinstance(word, Mapping):
                sets = known_words(corpus, as_word_sets(word))
                return set_table(corpus, sets, directions, kind).drop(columns=BAND)
            tabulate = axis_table if kind == "axis" else similarity_table
            return tabulate(corpus, word, self._sample(word), directions).drop(columns=BAND)

    def _sample(self, word: str, top: int = 1) -> DocumentMeans:
        require_int("top", top, 1)
        if not isinstance(word, str) or not len(
            (sample := self._embedded.document_means(word)).uses
        ):
            raise CountbridgeError(f"{word!r:.60} is not a word of the corpus")
        return sample


@check_keywords(TextSpec)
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
    reference: object = None,
    all_pairs: bool = False,
    within: str | None = None,
    metadata: Any = None,
    near: str | Iterable[str] | None = None,
    axis: Any = None,
    word_sets: StrPath | Mapping[str, Iterable[str]] | None = None,
    exclude: str | Iterable[str] | None = None,
    window: int = 10,
    periods: int | Iterable[object] | None = None,
    min_count: int = 10,
    seed: int = 0,
    threads: int | None = None,
    **text: Any,
) -> Contrast:
    """Test whether words mean something else in one group of documents than in another.

    Args:
        corpus: A frame or a dataset, or files of tables such as CSV or Parquet. The texts are in
            the column `field`, by default "text".
        by: The column with the groups, or with a number such as the year. "file" makes each file
            a group, and "folder" each subfolder. Several columns give their combinations.
        words: Words, phrases, or variants as "colour|color" or "immigr*". By default, all that
            occur `min_count` times, sorted by `change`.
        vectors: As for `fit`, or a `Bridge`. By default, vectors are trained on the corpus.
        control: One or more columns to hold fixed.
        unit: The column that names what is independent, such as the speaker. By default, it is a
            column whose values repeat within the groups. Without one, it is each document, or each
            long stretch of lines that belong together. "line" says that single rows or lines are.
        as_groups: Columns whose numbers are codes for groups.
        as_number: Columns whose few whole numbers are a scale.
        missing: The values that stand for an empty cell, in place of NA and its usual spellings.
        reference: The group that the others are compared with. By default, the first.
        all_pairs: Compare every group with every other.
        within: A column of groups. Each gets its own comparison, and a test says if those differ.
        metadata: A table of covariates, with a column that names the corpus's files or that the
            corpus's own table has too.
        near: Concepts, whose `similarity` to each word goes into what is saved.
        axis: The same for an `axis`, as "good,fine:bad,poor" or as a pair of lists; or several.
        word_sets: Named sets of words, as a dict of lists or a file with a word and its set on each
            line. `near` and `axis` then also describe each set, and each difference of two. Without
            `words`, the sets' words are those that are tested.
        exclude: Phrases, such as "security council", within which a word's uses are left out.
        window: The words on each side that make a use's vector.
        periods: How many periods a number is cut into, or the values at which they start.
        min_count: Without `words`, leave out those that occur fewer times.
        seed: Of the tests' shuffles, and of any vectors that are trained.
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
        reference=None if reference is None else str(reference),
        all_pairs=all_pairs,
        within=within,
        window=window,
        periods=_periods(periods),
        near=() if near is None else _words(near),
        axes=_axes(axis),
        exclude=tuple(word_list(_one_or_more(exclude))),
    )
    sets = {} if word_sets is None else as_word_sets(word_sets)
    if sets and not (spec.near or spec.axes):
        raise CountbridgeError("word sets need a direction to be compared in; give an axis or near")
    words, reading = None if words is None else word_list(words), TextSpec(**text)
    if words == []:
        raise CountbridgeError("words is empty; list some, or leave it out to compare all")
    read_vectors: Callable[[], Space] | None
    if isinstance(vectors, Bridge):
        origin, read_vectors = vectors.name, vectors.fitted.target_space
        reading = vectors.fitted.text_spec(reading)
    elif vectors is None:
        origin, read_vectors = "vectors trained on the corpus", None
    else:
        origin, read_vectors = name_of(vectors, "the vectors"), partial(as_space, vectors)
    workers = thread_count(threads)
    with one_blas_thread():  # so that the result is the same for any `threads`
        embedded = embed_corpus(corpus, spec, metadata, reading, read_vectors, origin, workers)
        concepts = concepts_for(embedded, spec.near) if spec.near else []
        sets = known_words(embedded, sets)
        asked = Asked(concepts, [axis_for(embedded, each) for each in spec.axes], sets)
        if sets and words is None:
            words = word_list(chain(*sets.values()))
        table = contrast_table(embedded, words or _common_words(embedded), workers)
    if words is None:
        table = table.sort_values("change", ascending=False, kind="stable", ignore_index=True)
    if table["distance"].isna().all():
        raise CountbridgeError(f"no word has a result, such as {_example(table)}")
    if len(untested := table[table["p"].isna()]):
        count = f"{len(untested):,} of {len(table):,} rows have no result"
        warn(f"{count} of the test, such as {_example(untested)}")
    table["note"] = [_with_matches(embedded, *row) for row in table[["word", "note"]].to_numpy()]
    return Contrast(embedded, table, asked, workers)


def _one_or_more(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _words(given: str | Iterable[str]) -> tuple[str, ...]:
    if not (words := word_list(_one_or_more(given))):
        raise CountbridgeError(
            "a list of concepts, or a side of an axis, is empty; name some words"
        )
    return tuple(words)


def _axes(given: Any) -> tuple[Axis, ...]:
    """One axis or several. Each is a text with a colon, or a pair of sides."""
    axes = _one_or_more(given)
    is_one_pair = len(axes) == 2 and not any(
        not isinstance(word, str) or ":" in word for side in axes for word in _one_or_more(side)
    )
    found = []
    for axis in [axes] if is_one_pair else axes:
        if isinstance(axis, str):
            found.append(Axis.parse(axis))
        elif len(sides := _one_or_more(axis)) == 2:
            found.append(Axis(*map(_words, sides)))
        else:
            raise CountbridgeError("an axis is a text such as 'good:bad', or a pair of lists")
    return tuple(dict.fromkeys(found))


def _periods(given: Any) -> int | tuple[str, ...] | None:
    if given is None:
        return None
    if isinstance(given, Integral):
        return int(given)
    if not (edges := tuple(map(str, _one_or_more(given)))):
        raise CountbridgeError("periods is empty; give their number, or the values that start them")
    return edges


def _require_level(level: str) -> None:
    if level not in get_args(Level):
        raise CountbridgeError(f"the level is {level!r:.40}, but must be group, unit or use")


def _example(rows: pd.DataFrame) -> str:
    word, note = rows.iloc[0][["word", "note"]]
    return f"{word!r:.40}: {note}"


def _with_matches(embedded: EmbeddedCorpus, word: str, note: str) -> str:
    [form] = embedded.matching.forms([word])
    matches = stands_for(form, embedded.variants(word), embedded.counts)
    notes = filter(None, [note, matches and f"stands for {matches}"])
    return embedded.with_merged_labels("; ".join(notes))


def _common_words(embedded: EmbeddedCorpus) -> list[str]:
    least = embedded.spec.min_count
    if words := [word for word, count in embedded.counts.most_common() if count >= least]:
        return words
    raise CountbridgeError(f"no word occurs {least:,} times; lower min-count, or give more text")
