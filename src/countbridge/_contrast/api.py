"""The public function `contrast`, and its result class."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING, Any, get_args

import pandas as pd

from countbridge._bridge.api import Bridge
from countbridge._contrast import details
from countbridge._contrast.concepts import Direction, RequestedAnalyses, build_axis, build_concepts
from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus, embed_corpus
from countbridge._contrast.direction import (
    BAND_COLUMNS,
    axis_table,
    similarity_table,
    word_set_table,
)
from countbridge._contrast.export import Level, WordVectors, word_vectors
from countbridge._contrast.findings import (
    describe_assumptions,
    select_top_rows,
    summarise_baseline_test,
)
from countbridge._contrast.spec import Axis, ContrastSpec
from countbridge._contrast.table import contrast_table
from countbridge._contrast.timeline import step_table, timeline_table, trim_timeline
from countbridge._contrast.word_sets import as_word_sets, drop_absent_words
from countbridge._errors import CountbridgeError, require_int, warn
from countbridge._io.notebooks import summary_html
from countbridge._io.paths import StrPath
from countbridge._native.threads import one_blas_thread, thread_count
from countbridge._options import check_keywords, option, text_for_interface
from countbridge._spaces.space import Space
from countbridge._spaces.vector_files import Vectors, as_space, display_name
from countbridge._text.corpus import Corpus
from countbridge._text.spec import TextSpec
from countbridge._text.word_lists import as_word_list, describe_expansion

if TYPE_CHECKING:
    from countbridge._report.style import Figure


class Contrast:
    """Semantic differences between groups or over time, as returned by `contrast`.

    Attributes:
        table: One row per `word` and `term`, which is a comparison such as "home vs abroad".
            `distance` is the squared distance between the groups' mean embeddings, corrected for
            sampling noise, and `low` and `high` are its 95% confidence interval. `p` is from a
            permutation test against no difference. `ordinary` is the distance of an ordinary word:
            the median over the corpus's common words. `excess_p` tests whether `distance` exceeds
            this baseline. `q` and `excess_q` are the Benjamini-Hochberg adjusted p-values. `change`
            is a score for ranking words by how much their usage differs. `units` is the number of
            independent units, such as documents or speakers, that use the word. With too few units,
            the results are NA and `note` says why.

    Example:
        >>> import pandas as pd
        >>> from gensim.test.utils import datapath
        >>> news = pd.read_table(datapath("lee_background.cor"), names=["text"], quoting=3)
        >>> news["place"] = ["home" if "Australia" in text else "abroad" for text in news["text"]]
        >>> result = cb.contrast(news, by="place", words=["police"])
        >>> result.table[["word", "term"]].values.tolist()
        [['police', 'home vs abroad']]
    """

    def __init__(  # noqa: DOC101, DOC103
        self,
        embedded: EmbeddedCorpus,
        table: pd.DataFrame,
        requested: RequestedAnalyses,
        threads: int,
    ) -> None:
        self.table = table
        self._embedded = embedded
        self._requested = requested
        self._threads = threads

    def __repr__(self) -> str:
        spec, unit_column = self._embedded.spec, self._embedded.design.unit_column
        unit_note = f", with {unit_column!r} as the unit" if unit_column != spec.unit else ""
        return (
            f"<Contrast of {self.table['word'].nunique():,} words by "
            f"{spec.predictor_name!r}{unit_note}>"
        )

    def _repr_html_(self) -> str:
        rows = pd.concat([top_rows := select_top_rows(self.table), self.table.drop(top_rows.index)])
        columns = ["word", "term", "distance", "low", "high", "q", "excess_q"]
        note = " ".join(
            [summarise_baseline_test(self.table), *describe_assumptions(self._embedded)]
        )
        return summary_html(repr(self)[1:-1], rows[columns], note)

    @check_keywords()
    def plot(self, figure: str = "intervals") -> Figure:
        """Draw one of the figures that `save` writes.

        Args:
            figure: "intervals" plots the distances. "timeline" is available if `by` was numeric,
                "similarity" if `near` was set, and "axes" if `axis` was set.

        Returns:
            A matplotlib figure.

        Raises:
            CountbridgeError: If this contrast has no such figure.

        Example:
            >>> result.plot().savefig("police.pdf")
        """
        from countbridge._contrast.figures import draw_figures  # matplotlib is slow to import

        tables = {} if figure == "intervals" else self._build_tables()[0]
        figures = draw_figures(self._embedded.design, tables, select_top_rows(self.table))
        if figure not in figures:
            raise CountbridgeError(
                f"this contrast has no figure {figure!r:.40}; it has {', '.join(figures)}"
            )
        return figures[figure]

    @check_keywords()
    def neighbours(self, word: str, top: int = 10) -> pd.DataFrame:
        """List a word's nearest neighbours in each group, or in each period of a numeric `by`.

        Args:
            word: Any word or phrase of the corpus.
            top: Number of nearest neighbours per group, and also of distinctive neighbours.

        Returns:
            A table of `word`, `group`, `kind`, `rank`, `neighbour`, `cosine` and `margin`. The
            "nearest" neighbours are ranked by `cosine`, their cosine with the word's vector in this
            group. The "distinctive" neighbours are ranked by `margin`, which is `cosine` minus
            their mean cosine with the word's vectors in the other groups.

        Raises:
            CountbridgeError: If the word is not in the corpus, or `top` is not a positive integer.

        Example:
            >>> result.neighbours("police", top=1)["kind"].tolist()
            ['nearest', 'distinctive', 'nearest', 'distinctive']
        """
        return details.neighbour_table(self._embedded, word, self._embed_word(word, top), top)

    @check_keywords()
    def passages(self, word: str, top: int = 3) -> pd.DataFrame:
        """Quote the passages in which a word's usage is most typical of each group.

        Args:
            word: Any word or phrase of the corpus.
            top: Number of passages per group. Each comes from a different document.

        Returns:
            A table of `word`, `group`, `rank`, `margin`, `file`, `line` and `passage`, followed by
            the covariates. `margin` is the occurrence's cosine with its own group's vector, minus
            its mean cosine with the other groups' vectors.

        Raises:
            CountbridgeError: If the word is not in the corpus, or `top` is not a positive integer.

        Example:
            >>> result.passages("police", top=1)["group"].tolist()
            ['abroad', 'home']
        """
        return details.passage_table(self._embedded, word, self._embed_word(word, top), top)

    @check_keywords()
    def similarity(
        self, word: str | Mapping[str, Iterable[str]], concepts: str | Iterable[str]
    ) -> pd.DataFrame:
        """Measure a word's cosine similarity to each concept, and compare it across groups.

        Cosines are corrected for sampling noise, which would otherwise lower them in small groups.

        Args:
            word: Any word or phrase of the corpus, or named word sets such as
                `{"feeling": [...], "reason": [...]}`. The table then reports each set's mean, and
                the difference between each pair of sets, such as `feeling − reason`.
            concepts: One or more words to measure the similarity to.

        Returns:
            A table with one row per `concept` and `group`. `low` and `high` are the 95%
            confidence interval of `cosine`. `difference` is the group's cosine minus that of the
            `reference` group, and `p` tests the difference against zero. `ordinary` is the
            difference for an ordinary word: the median over the corpus's common words. `excess_p`
            is from a two-sided test of `difference` against this baseline. `q` and `excess_q` are
            the Benjamini-Hochberg adjusted p-values.

        Raises:
            CountbridgeError: If the word is not in the corpus, a set has no word in the corpus, or
                no concept has a vector.

        Example:
            >>> result.similarity("police", ["arrested"])["group"].tolist()
            ['abroad', 'home']
        """
        return self._direction_table(
            word, build_concepts(self._embedded, _parse_words(concepts)), "cosine"
        )

    @check_keywords()
    def axis(
        self,
        word: str | Mapping[str, Iterable[str]],
        positive: str | Iterable[str],
        negative: str | Iterable[str],
    ) -> pd.DataFrame:
        """Measure a word's position on a semantic axis, and compare it across groups.

        The axis points from the mean vector of the negative words to that of the positive words.
        A group's `score` is the mean cosine between the word's occurrences and the axis.

        Args:
            word: Any word or phrase of the corpus, or named word sets such as
                `{"feeling": [...], "reason": [...]}`. The table then reports each set's mean, and
                the difference between each pair of sets, such as `feeling − reason`.
            positive: One or more words that define the positive pole.
            negative: One or more words that define the negative pole.

        Returns:
            A table with one row per `group`. `low` and `high` are the 95% confidence interval of
            `score`. `difference` is the group's score minus that of the `reference` group, and `p`
            tests the difference against zero. `ordinary` is the difference for an ordinary word:
            the median over the corpus's common words. `excess_p` is from a two-sided test of
            `difference` against this baseline. `q` and `excess_q` are the Benjamini-Hochberg
            adjusted p-values.

        Raises:
            CountbridgeError: If the word is not in the corpus, a set has no word in the corpus, a
                pole has no word with a vector, or the two poles are the same.

        Example:
            >>> result.axis("police", ["peace"], ["war", "attack"])["group"].tolist()
            ['abroad', 'home']

        References:
            - An, Kwak and Ahn (2018). SemAxis: a lightweight framework to characterize
              domain-specific word semantics beyond sentiment. ACL.
            - Garg et al. (2018). Word embeddings quantify 100 years of gender and ethnic
              stereotypes. PNAS.
            - Kozlowski, Taddy and Evans (2019). The geometry of culture: analyzing the meanings of
              class through word embeddings. American Sociological Review.
        """
        direction = build_axis(self._embedded, Axis(_parse_words(positive), _parse_words(negative)))
        return self._direction_table(word, [direction], "axis")

    @check_keywords()
    def timeline(self, word: str) -> pd.DataFrame:
        """Trace a word's semantic change over the periods of a numeric `by`, such as the year.

        Args:
            word: Any word or phrase of the corpus.

        Returns:
            The word's rows of timeline.tsv. `distance` is measured from the `reference` period.
            `step` is the distance from the previous period. `step_ordinary` is the step of an
            ordinary word: the median over the corpus's common words. `step_excess_q` is the
            adjusted p-value for whether `step` exceeds this baseline. The adjustment covers the
            steps of all words in this contrast's `table`. If `word` is not among them, it covers
            that word's steps alone.

        Raises:
            CountbridgeError: If the word is not in the corpus, or `by` was categorical.

        Example:
            >>> by_day = cb.contrast(news.assign(day=news.index), by="day", words=["police"])
            >>> list(by_day.timeline("police"))[-3:]
            ['step', 'step_ordinary', 'step_excess_q']
        """
        corpus, document_means = self._embedded, self._embed_word(word)
        if corpus.design.numeric_predictor is None:
            raise CountbridgeError(
                f"{corpus.spec.predictor_name!r} is categorical, but a timeline needs numbers or "
                "dates"
            )
        with one_blas_thread():
            is_in_table = (self.table["word"] == word).any()
            period_steps = self._steps if is_in_table else step_table(corpus, [word], self._threads)
            return trim_timeline(
                timeline_table(corpus, word, document_means, period_steps, self._threads)
            )

    @check_keywords()
    def vectors(self, word: str, level: Level = "group") -> WordVectors:
        """Export a word's embeddings, for analysis with other tools.

        Args:
            word: Any word or phrase of the corpus.
            level: "group", "unit" or "use", for one vector per group, per unit or per occurrence.
                Only the group vectors are adjusted for the controls.

        Returns:
            A `Space` whose `table` holds each vector's covariates. Its `to_frame()` combines the
            vectors and the covariates in one data frame.

        Raises:
            CountbridgeError: If the word is not in the corpus, or `level` is invalid.

        Example:
            >>> result.vectors("police").words
            ['abroad', 'home']
        """
        _require_level("level", level)
        with one_blas_thread():
            return word_vectors(self._embedded, self._embed_word(word), level)

    @property
    def copies(self) -> pd.DataFrame:
        """The documents that were excluded as duplicates, each with the original that was kept.

        Example:
            >>> list(result.copies)[:4]
            ['file', 'line', 'group', 'original_file']
        """
        return details.duplicate_table(self._embedded)

    @cached_property
    def space(self) -> Space:
        """The corpus's word vectors, centred and L2-normalised.

        Use them to find the neighbours of an embedding that `Contrast.vectors` returns.

        Returns:
            A `Space` of the corpus's words that have a vector, up to the 100,000 most frequent.

        Example:
            >>> len(result.space.neighbours(result.vectors("police")["home"], top=3))
            3
        """
        return Space(self._embedded.embedder.words, self._embedded.embedder.vectors.copy())

    @check_keywords()
    def save(self, folder: StrPath, export: Level = "group") -> None:
        """Write the tables, the figures and `report.html`. Other files in the folder are kept.

        Word vectors that were trained on the corpus are saved as `word_vectors.bin`. Pass that file
        as `vectors` to a later call of `contrast` to skip the training.

        Args:
            folder: The output folder, which is created if necessary.
            export: "group", "unit" or "use", for one row of `vectors.tsv` per group, per unit or
                per occurrence.

        Raises:
            CountbridgeError: If `export` is invalid, or if saving would overwrite an input file, a
                file that `contrast` did not write, or a file that was edited after it was saved.

        Example:
            >>> result.save("contrast")
        """
        self._save_folder(folder, export)

    def _save_folder(self, folder: StrPath, export: Level) -> list[str]:
        """Write the folder, and return the sentences that summarise the findings."""
        from countbridge._contrast.output import write_contrast  # matplotlib is slow to import

        _require_level("export", export)
        tables, described_words = self._build_tables()
        with one_blas_thread():
            return write_contrast(
                folder, self._embedded, tables, described_words, self._requested, export
            )

    def _build_tables(self) -> tuple[dict[str, pd.DataFrame], list[str]]:
        """Return the tables to save or plot, and the words to report on individually."""
        from countbridge._contrast.output import build_tables

        with one_blas_thread():
            period_steps = None if self._embedded.design.numeric_predictor is None else self._steps
            return build_tables(
                self._embedded, self.table, period_steps, self._requested, self._threads
            )

    @cached_property
    def _steps(self) -> pd.DataFrame:
        """Each word's distances between consecutive periods, tested against the baseline."""
        return step_table(self._embedded, list(self.table["word"].unique()), self._threads)

    def _direction_table(self, word: Any, directions: list[Direction], kind: str) -> pd.DataFrame:
        """Tabulate the scores of a word or word sets on each direction.

        `kind` is "axis" if the directions are semantic axes, or "cosine" if they are concepts.
        """
        corpus = self._embedded
        with one_blas_thread():
            if isinstance(word, Mapping):
                sets = drop_absent_words(corpus, as_word_sets(word))
                return word_set_table(corpus, sets, directions, kind).drop(columns=BAND_COLUMNS)
            tabulate = axis_table if kind == "axis" else similarity_table
            return tabulate(corpus, word, self._embed_word(word), directions).drop(
                columns=BAND_COLUMNS
            )

    def _embed_word(self, word: str, top: int = 1) -> DocumentMeans:
        """Validate a method's `word` and `top`, and return the word's mean vector per document."""
        require_int("top", top, 1)
        if not isinstance(word, str) or not len(
            (document_means := self._embedded.document_means(word)).occurrences
        ):
            raise CountbridgeError(f"{word!r:.60} is not in the corpus")
        return document_means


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
    """Test whether words differ in meaning between groups of documents, or change over time.

    This is embedding regression, as in the R package conText. Each occurrence of a word gets an
    à la carte embedding from its context, and the embeddings are regressed on the covariates. The
    effect is the squared norm of the coefficients, debiased with cluster-robust HC2 standard
    errors. Each effect is tested against zero by a cluster-level permutation test, and against an
    empirical null from the corpus's common words. P-values are adjusted by the Benjamini-Hochberg
    procedure.

    Args:
        corpus: A data frame or dataset with one text per row, or a path to a file or folder, a
            glob, or a list of those. A table's texts are in the column `field`, by default "text".
        by: The column to compare by: categorical for groups, or numeric, such as the year, for a
            trend. "file" makes each file a group, and "folder" each subfolder. With several
            columns, the groups are their combinations.
        words: Words or phrases to test, or variants such as "colour|color" or "immigr*". By
            default, all words that occur at least `min_count` times are tested, and the table is
            sorted by its `change` column.
        vectors: A `Space`, gensim `KeyedVectors`, the path to a vector file, or a `Bridge`, which
            supplies the vectors it was fitted to. By default, vectors are trained on the corpus.
        control: One or more columns to control for.
        unit: The column that identifies independent units, such as the speaker. These are the
            clusters for standard errors and permutations. By default, a column is chosen whose
            values recur across documents but not across groups, such as the speaker when comparing
            parties. Without such a column, each document is a unit, but lines that may belong to
            one longer text are grouped into blocks. Pass "line" if every row or line is
            independent.
        as_groups: Numeric columns to treat as categorical.
        as_number: Columns to treat as numeric, even if they hold only a few distinct integers.
        missing: Values to treat as missing, instead of NA and its usual spellings.
        reference: The group that the others are compared with. Defaults to the first group that
            has enough units.
        all_pairs: Whether to compare every pair of groups.
        within: A categorical column to stratify by. The comparison is made within each stratum,
            and the interaction is tested.
        metadata: A table of covariates, or the path to one. It is joined on a column of file
            names, or on the columns that it shares with the corpus.
        near: Words that stand for concepts. `save` and `plot` then report each tested word's cosine
            similarity to each concept.
        axis: One or more semantic axes. `save` and `plot` then report each tested word's score on
            them. An axis is a string such as "good,fine:bad,poor", or a pair of lists, with the
            positive pole first.
        word_sets: Named word sets, as a dict of lists, or a file in which each line has a word and
            the name of its set. `near` and `axis` then also apply to each set, and to each
            difference between two sets. Without `words`, the words of the sets are tested.
        exclude: Phrases in which a tested word is ignored, such as "security council" when testing
            "security".
        window: Number of context words on each side of an occurrence.
        periods: Number of periods to bin a numeric `by` into, or the values at which they start.
            Defaults to 5.
        min_count: Minimum frequency of a tested word, if `words` is not given.
        seed: Random seed for the permutation tests, and for any word vectors that are trained.
        threads: Number of threads. Defaults to all cores, and does not affect the result.
        **text: Options for reading the corpus: `format`, `encoding`, `tokenized`, `join_lines`,
            `field`, `column`, `social`, `strip_markup` and `skip_bad_bytes`.

    Returns:
        A `Contrast`, whose `table` has one row per word and comparison.

    Raises:
        CountbridgeError: If an input cannot be read, an option is invalid, a column is missing or
            ambiguous, the unit is ambiguous, a control is collinear with `by`, or no word occurs
            in enough units.

    Example:
        >>> import pandas as pd
        >>> from gensim.test.utils import datapath
        >>> news = pd.read_table(datapath("lee_background.cor"), names=["text"], quoting=3)
        >>> news["place"] = ["home" if "Australia" in text else "abroad" for text in news["text"]]
        >>> result = cb.contrast(news, by="place", words=["police"])
        >>> result.table["term"].tolist()
        ['home vs abroad']

    References:
        - Rodriguez, Spirling and Stewart (2023). Embedding regression: models for context-specific
          description and inference. American Political Science Review.
        - Khodak et al. (2018). A la carte embedding: cheap but effective induction of semantic
          feature vectors. ACL.
        - Green et al. (2025). Measuring distances in high dimensional spaces: why average group
          vector comparisons exhibit bias, and what to do about it. Political Analysis.
        - Winkler et al. (2014). Permutation inference for the general linear model. NeuroImage.
        - Efron (2004). Large-scale simultaneous hypothesis testing: the choice of a null
          hypothesis. Journal of the American Statistical Association.
        - Benjamini and Hochberg (1995). Controlling the false discovery rate: a practical and
          powerful approach to multiple testing. Journal of the Royal Statistical Society B.
    """
    spec = ContrastSpec(
        by=_as_tuple(by),
        control=_as_tuple(control),
        unit=unit,
        as_groups=_as_tuple(as_groups),
        as_number=_as_tuple(as_number),
        missing=None if missing is None else tuple(map(str, _as_tuple(missing))),
        min_count=min_count,
        seed=seed,
        reference=None if reference is None else str(reference),
        all_pairs=all_pairs,
        within=within,
        window=window,
        periods=_parse_periods(periods),
        near=() if near is None else _parse_words(near),
        axes=_parse_axes(axis),
        exclude=tuple(as_word_list(_as_tuple(exclude))),
    )
    sets = {} if word_sets is None else as_word_sets(word_sets)
    if sets and not (spec.near or spec.axes):
        raise CountbridgeError(
            f"{option('word_sets')} needs a direction to compare the sets along; add "
            f"{option('axis')} or {option('near')}"
        )
    words, text_spec = None if words is None else as_word_list(words), TextSpec(**text)
    if words == []:
        fix = text_for_interface(python="omit it", cli="use --all-words")
        raise CountbridgeError(
            f"{option('words')} is empty; list some words, or {fix} to test every frequent word"
        )
    read_vectors: Callable[[], Space] | None
    if isinstance(vectors, Bridge):
        vectors_name, read_vectors = vectors.name, vectors.fitted.target_space
        text_spec = vectors.fitted.text_spec(text_spec)
    elif vectors is None:
        vectors_name, read_vectors = "vectors trained on the corpus", None
    else:
        vectors_name, read_vectors = (
            display_name(vectors, "the vectors"),
            partial(as_space, vectors),
        )
    n_threads = thread_count(threads)
    with one_blas_thread():  # keeps the result independent of `threads`
        embedded = embed_corpus(
            corpus, spec, metadata, text_spec, read_vectors, vectors_name, n_threads
        )
        concepts = build_concepts(embedded, spec.near) if spec.near else []
        sets = drop_absent_words(embedded, sets)
        requested = RequestedAnalyses(
            concepts, [build_axis(embedded, axis_spec) for axis_spec in spec.axes], sets
        )
        if sets and words is None:
            words = as_word_list(chain(*sets.values()))
        table = contrast_table(embedded, words or _select_frequent_words(embedded), n_threads)
    if words is None:
        table = table.sort_values("change", ascending=False, kind="stable", ignore_index=True)
    if table["distance"].isna().all():
        raise CountbridgeError(f"no word could be tested; for example, {_format_first_note(table)}")
    if len(untested_rows := table[table["p"].isna()]):
        warn(
            f"{len(untested_rows):,} of {len(table):,} rows could not be tested; for example, "
            f"{_format_first_note(untested_rows)}"
        )
    table["note"] = [_extend_note(embedded, *row) for row in table[["word", "note"]].to_numpy()]
    return Contrast(embedded, table, requested, n_threads)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _parse_words(value: str | Iterable[str]) -> tuple[str, ...]:
    """Return a concept list or an axis pole as a tuple of words, and reject an empty one."""
    if not (words := as_word_list(_as_tuple(value))):
        raise CountbridgeError(
            "a list of concepts or a pole of an axis is empty; pass at least one word"
        )
    return tuple(words)


def _parse_axes(value: Any) -> tuple[Axis, ...]:
    """Parse one or more axes, each given as a string with a colon or as a pair of poles."""
    axes = _as_tuple(value)
    # Two items are the poles of a single axis if they hold only plain words.
    is_one_pair = len(axes) == 2 and all(
        isinstance(word, str) and ":" not in word for pole in axes for word in _as_tuple(pole)
    )
    parsed = []
    for axis in [axes] if is_one_pair else axes:
        if isinstance(axis, str):
            parsed.append(Axis.parse(axis))
        elif len(poles := _as_tuple(axis)) == 2:
            parsed.append(Axis(*map(_parse_words, poles)))
        else:
            raise CountbridgeError(
                "an axis must be a string such as 'good:bad', or a pair of lists"
            )
    return tuple(dict.fromkeys(parsed))


def _parse_periods(value: Any) -> int | tuple[str, ...] | None:
    if value is None:
        return None
    if isinstance(value, Integral):
        return int(value)
    if not (start_values := tuple(map(str, _as_tuple(value)))):
        raise CountbridgeError(
            f"{option('periods')} is empty; pass a number of periods, or their start values"
        )
    return start_values


def _require_level(keyword: str, level: str) -> None:
    if level not in get_args(Level):
        raise CountbridgeError(
            f"{option(keyword)} is {level!r:.40}; choose from 'group', 'unit' and 'use'"
        )


def _format_first_note(rows: pd.DataFrame) -> str:
    word, note = rows.iloc[0][["word", "note"]]
    return f"{word!r:.40}: {note}"


def _extend_note(embedded: EmbeddedCorpus, word: str, note: str) -> str:
    """Extend a row's note with the word's variants, and with any group labels that were merged."""
    [form] = embedded.matching.normalize([word])
    variant_list = describe_expansion(form, embedded.variants(word), embedded.counts)
    notes = filter(None, [note, variant_list and f"matches {variant_list}"])
    return embedded.note_with_merged_labels("; ".join(notes))


def _select_frequent_words(embedded: EmbeddedCorpus) -> list[str]:
    min_count = embedded.spec.min_count
    if words := [word for word, count in embedded.counts.most_common() if count >= min_count]:
        return words
    raise CountbridgeError(
        f"no word occurs {min_count:,} times or more; lower {option('min_count')}, or add more text"
    )
