"""Build the regression design from the covariates: the columns that describe each document.

The predictor comes from the `by` columns. A categorical predictor defines groups. A numeric one,
such as the year, is tested for a linear trend, and is also binned into periods that act as groups.
The strata are the labels of the `within` column. A unit is an independent source of text, such as a
speaker, and is the cluster for standard errors and permutations.
"""

import os
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from countbridge._contrast.documents import Documents, adjacent_documents_are_similar, assign_blocks
from countbridge._contrast.duplicates import find_originals
from countbridge._contrast.labels import Labels, find_label, read_covariate, read_labels
from countbridge._contrast.regression import orthonormal_basis
from countbridge._contrast.spec import MAX_LABELS, ContrastSpec
from countbridge._contrast.units import infer_unit
from countbridge._errors import CountbridgeError
from countbridge._io.cells import is_number, parse_date_column, parse_number_column
from countbridge._io.paths import shortest_unique_names
from countbridge._options import option
from countbridge._text.covariates import BUILT_IN_COLUMNS, FILE, LINE

MIN_UNITS = 3  # per group

_DEFAULT_N_PERIODS = 5
_MAX_LISTED_MERGES = 10  # per column, in `describe_merged_labels`
_MAX_STRATA, _MAX_TERMS = 20, 200


@dataclass(frozen=True)
class Term:
    """One regression term: `group` against `reference`, or a linear trend if `group` is None.

    If `stratum` is set, the effect is estimated within that stratum only. If `reference_stratum` is
    also set, the term is an interaction: the difference between the effects in the two strata.
    """

    name: str
    group: int | None = None
    reference: int = 0
    stratum: int | None = None
    reference_stratum: int | None = None

    @property
    def strata(self) -> list[int]:
        """The strata to which the term is restricted. Empty if it uses all documents."""
        return [
            stratum for stratum in (self.reference_stratum, self.stratum) if stratum is not None
        ]


@dataclass(frozen=True, eq=False)
class Design:
    """The regression design. Each array has one row per document.

    A cell is one group within one stratum. Without strata, the cells are just the groups.
    """

    terms: list[Term]
    groups: NDArray[np.intp]  # indices into `group_names`; periods, if the predictor is numeric
    group_names: list[str]
    # The group that the others are compared with. A numeric predictor has no reference group unless
    # the user names a period.
    reference: int | None
    strata: NDArray[np.intp]
    stratum_names: list[str]  # empty without `within`
    # The values of a numeric predictor, centred and divided by two standard deviations.
    # None if the predictor is categorical.
    numeric_predictor: NDArray[np.float64] | None
    controls: NDArray[np.float32]  # the first column is the intercept
    unit_ids: NDArray[np.intp]  # the id of each document's unit
    unit_column: str | None  # the column that identifies the units, whether given or inferred
    has_blocks: bool  # whether the units are blocks of consecutive lines
    has_split_texts: bool  # whether longer texts appear to have been split into several documents
    is_original: NDArray[np.bool_]  # False for a duplicate of another document
    originals: NDArray[np.intp]  # for a duplicate, its original's index; otherwise its own index
    covariates: dict[str, Labels]  # by column name

    def predictor(self, term: Term, documents: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return the value of the term's regressor for each of these documents.

        The value is NaN for a document whose group or stratum is not part of the term.
        """
        if self.numeric_predictor is not None and term.group is None:
            x = self.numeric_predictor[documents]
        else:
            by_group = np.full(len(self.group_names), np.nan)
            by_group[term.reference], by_group[term.group] = 0, 1
            x = by_group[self.groups[documents]]
        return (
            np.where(np.isin(self.strata[documents], term.strata), x, np.nan) if term.strata else x
        )

    def cells(self, documents: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return each document's cell, as an index into `cell_names`."""
        return self.strata[documents] * len(self.group_names) + self.groups[documents]

    @cached_property
    def cell_names(self) -> list[str]:
        """The name of each cell, such as `Democrat, 1945 to 1960`."""
        return (
            list(map(", ".join, product(self.stratum_names, self.group_names))) or self.group_names
        )

    def cell_fields(self, cell: int) -> dict[str, str]:
        """Return the `period` and `within` fields of the cell's result row, where they apply."""
        stratum, group = divmod(cell, len(self.group_names))
        columns = {} if self.numeric_predictor is None else {"period": self.group_names[group]}
        return columns | ({"within": self.stratum_names[stratum]} if self.stratum_names else {})

    def describe_merged_labels(self, columns: Iterable[str]) -> list[str]:
        """Return a phrase for each of these columns in which spelling variants were merged."""
        merged = {name: self.covariates[name].merged for name in columns}
        return [
            f"in {name}, merged {', '.join(merges[:_MAX_LISTED_MERGES])}"
            + (
                f" and {len(merges) - _MAX_LISTED_MERGES:,} more"
                if len(merges) > _MAX_LISTED_MERGES
                else ""
            )
            for name, merges in merged.items()
            if merges
        ]

    def reference_cell(self, cell: int, usable_cells: Container[int]) -> int:
        """Return the cell that `cell` is compared with, in the same stratum.

        If the design has no reference group, return the stratum's earliest usable cell.
        """
        first_cell = cell - cell % len(self.group_names)
        if self.reference is not None:
            return first_cell + self.reference
        return next(
            (other for other in range(first_cell, cell + 1) if other in usable_cells), first_cell
        )


def build_design(documents: Documents, spec: ContrastSpec) -> Design:
    """Build the design from the documents' covariates.

    Raise if the covariates make every word untestable: for example, if there is only one group,
    there are too few units, or a control is collinear with the predictor.
    """
    columns = dict.fromkeys([*spec.by, *spec.control, *filter(None, [spec.within])])
    covariates = {column: _read_column(documents, column, spec) for column in columns}
    by = _cross_columns([covariates[column] for column in spec.by])
    _require_two_labels(spec.predictor_name, by)
    numeric_predictor = _standardise(spec.predictor_name, by)
    if numeric_predictor is None and spec.periods is not None:
        raise CountbridgeError(
            f"column {spec.predictor_name!r}: is categorical, so it has no periods; remove "
            f"{option('periods')}"
        )
    groups = by if numeric_predictor is None else _bin_into_periods(by, spec)
    strata = (
        _validate_strata(covariates[spec.within], spec.within)
        if spec.within
        else Labels(0 * by.codes, [])
    )

    tokens, originals = documents.tokens, find_originals(documents)
    is_original, unit_column = originals == np.arange(len(originals)), spec.unit
    if unit_column:
        covariates[unit_column] = _built_in_labels(documents, unit_column) or read_labels(
            documents.covariates, unit_column, spec
        )
    elif inferred := infer_unit(
        documents.covariates.other_columns(), groups, numeric_predictor is not None, is_original
    ):
        unit_column, covariates[inferred[0]] = inferred
    cells = strata.codes * len(groups.names) + groups.codes
    # The same as `cells`, except that a numeric predictor is not binned into periods.
    unbinned_cells = strata.codes * len(by.names) + by.codes
    has_split_texts = not unit_column and adjacent_documents_are_similar(
        tokens, unbinned_cells, is_original
    )
    has_blocks = has_split_texts or (not unit_column and documents.covariates.has_line_documents)
    controls = {name: _encode_control(name, covariates[name]) for name in spec.control}
    if unit_column:
        unit_ids = covariates[unit_column].codes
    else:
        unit_ids = (
            assign_blocks(tokens, unbinned_cells, cells) if has_blocks else np.arange(len(cells))
        )
    if (n_units := len(np.unique(unit_ids[is_original]))) < MIN_UNITS:
        source = f"column {unit_column!r}" if unit_column else documents.name
        raise CountbridgeError(
            f"{source}: has only {n_units} units, but each group needs {MIN_UNITS}; "
            "a unit is an independent source of text, such as a speech or a speaker"
        )

    reference, reference_stratum = _resolve_reference(spec, groups.names, strata.names)
    if reference is None and numeric_predictor is None:
        reference = choose_reference_group(groups.codes[is_original], unit_ids[is_original])
    if reference_stratum is None:
        reference_stratum = choose_reference_group(strata.codes[is_original], unit_ids[is_original])
    pooled_terms = (
        [Term(spec.predictor_name)]
        if numeric_predictor is not None
        else _group_terms(spec, groups, reference)
    )
    design = Design(
        terms=_stratified_terms(pooled_terms, spec, strata, reference_stratum)
        if spec.within
        else pooled_terms,
        groups=groups.codes,
        group_names=groups.names,
        reference=reference,
        strata=strata.codes,
        stratum_names=strata.names,
        numeric_predictor=numeric_predictor,
        controls=np.column_stack([np.ones(len(cells)), *controls.values()]).astype(np.float32),
        unit_ids=unit_ids,
        unit_column=unit_column,
        has_blocks=has_blocks,
        has_split_texts=has_split_texts,
        is_original=is_original,
        originals=originals,
        covariates=covariates,
    )
    if len(design.terms) > _MAX_TERMS:
        raise CountbridgeError(
            f"the design has {len(design.terms):,} comparisons per word, but the limit is "
            f"{_MAX_TERMS}; merge some groups, or compare each group with a single "
            f"{option('reference')} group"
        )
    _reject_collinear_controls(design, pooled_terms, controls, spec.predictor_name)
    return design


def _require_two_labels(column: str, labels: Labels) -> None:
    if len(labels.names) < 2:
        raise CountbridgeError(
            f"column {column!r}: is {labels.names[0]!r:.60} in every document; "
            "it needs two or more distinct values"
        )


def _validate_strata(labels: Labels, column: str) -> Labels:
    _require_two_labels(column, labels)
    if len(labels.names) > _MAX_STRATA:
        raise CountbridgeError(
            f"column {column!r}: has {len(labels.names):,} labels, but the limit for "
            f"{option('within')} is {_MAX_STRATA}; merge some"
        )
    return labels


def _resolve_reference(
    spec: ContrastSpec, groups: list[str], strata: list[str]
) -> tuple[int | None, int | None]:
    """Resolve `spec.reference` to `(group, None)` or `(None, stratum)`. Groups take priority."""
    if spec.reference is None:
        return None, None
    if (group := find_label(spec.reference, groups)) is not None:
        return group, None
    if (stratum := find_label(spec.reference, strata)) is not None:
        return None, stratum
    choices = ", ".join(f"{name!r:.40}" for name in (*groups, *strata))
    raise CountbridgeError(
        f"reference {spec.reference!r:.60} is not a group; choose from {choices}"
    )


def _comparison_pairs(
    spec: ContrastSpec, labels: Labels, reference: int | None
) -> list[tuple[int, int]]:
    """Return the `(reference, other)` pairs of labels to compare."""
    if spec.all_pairs or reference is None:
        return list(combinations(range(len(labels.names)), 2))
    return [(reference, other) for other in range(len(labels.names)) if other != reference]


def _group_terms(spec: ContrastSpec, groups: Labels, reference: int | None) -> list[Term]:
    names, pairs = groups.names, _comparison_pairs(spec, groups, reference)
    return [Term(f"{names[other]} vs {names[base]}", other, base) for base, other in pairs]


def _stratified_terms(
    pooled_terms: list[Term], spec: ContrastSpec, strata: Labels, reference_stratum: int
) -> list[Term]:
    """Return a copy of each unstratified term for each stratum, followed by the interactions."""
    names, pairs = strata.names, _comparison_pairs(spec, strata, reference_stratum)
    terms = [
        replace(term, name=f"{term.name} within {name}", stratum=stratum)
        for term, (stratum, name) in product(pooled_terms, enumerate(names))
    ]
    for term, (base, stratum) in product(pooled_terms, pairs):
        name, qualifiers = f"{spec.predictor_name} × {spec.within}", []
        if len(pooled_terms) > 1:
            qualifiers.append(term.name)
        if len(pairs) > 1:
            qualifiers.append(f"{names[stratum]} vs {names[base]}")
        name = f"{name}: {', '.join(qualifiers)}" if qualifiers else name
        terms.append(replace(term, name=name, stratum=stratum, reference_stratum=base))
    return terms


def choose_reference_group(groups: NDArray[np.intp], units: NDArray[np.intp]) -> int:
    """Return the first group with at least MIN_UNITS units, or group 0 if there is none.

    To choose a reference stratum, pass the strata as `groups`.
    """
    unit_group_pairs = np.unique(units * MAX_LABELS + groups)  # each packed into one integer
    units_per_group = np.bincount(unit_group_pairs % MAX_LABELS, minlength=1)
    return int(np.argmax(units_per_group >= MIN_UNITS))


def _read_column(documents: Documents, column: str, spec: ContrastSpec) -> Labels:
    return _built_in_labels(documents, column) or read_covariate(documents.covariates, column, spec)


def is_built_in(documents: Documents, column: str) -> bool:
    """Return whether `column` is the built-in `file`, `line` or `folder`.

    The name is not enough, because the user's table may have its own column of that name. So also
    check that the first value is the path of a corpus file (`path:number` for `line`).
    """
    [first_value] = documents.covariates.columns.get(column, [""])[:1]
    file = first_value.rpartition(":")[0] if column == LINE else first_value
    return column in BUILT_IN_COLUMNS and file in documents.tokens.files


def _built_in_labels(documents: Documents, column: str) -> Labels | None:
    """Return the labels of a built-in column, or None for any other column.

    Paths are shortened, so that the labels do not reveal where the user keeps the corpus.
    """
    if not is_built_in(documents, column):
        return None
    values = documents.covariates.columns[column]
    if column == LINE:
        return Labels(np.arange(len(values)), [f"line{i + 1}" for i in range(len(values))])
    files = list(dict.fromkeys(values))  # in the order given
    name_by_file = dict(
        zip(
            files,
            shortest_unique_names(files) if column == FILE else _subfolders(files),
            strict=True,
        )
    )
    indices = {name: i for i, name in enumerate(dict.fromkeys(name_by_file.values()))}
    return Labels(
        np.array([indices[name_by_file[file]] for file in values], np.intp), list(indices)
    )


def _subfolders(files: list[str]) -> list[str]:
    """Return each file's subfolder directly below the files' common ancestor."""
    paths = [Path(os.path.abspath(file)) for file in files]
    depth = len(Path(os.path.commonpath([path.parent for path in paths])).parts)
    if top_level_files := [path.name for path in paths if len(path.parent.parts) == depth]:
        raise CountbridgeError(
            f"{top_level_files[0]!r:.60} is not in a subfolder (number of such files: "
            f"{len(top_level_files):,}); to compare folders, move each file into its group's "
            "subfolder"
        )
    return [path.parts[depth] for path in paths]


def _cross_columns(columns: list[Labels]) -> Labels:
    """Cross several columns into one, whose labels are the combinations that occur."""
    if len(columns) == 1:
        return columns[0]
    combos, codes = np.unique([column.codes for column in columns], axis=1, return_inverse=True)
    names = [
        [column.names[code] for code in row] for column, row in zip(columns, combos, strict=True)
    ]
    return Labels(codes.ravel(), list(map(", ".join, zip(*names, strict=True))))


def _standardise(column: str, labels: Labels) -> NDArray[np.float64] | None:
    """Return a numeric column centred and divided by 2 SD, or None for a categorical column.

    Raise if a categorical column has too many labels.
    """
    if labels.numbers is not None:
        values = labels.numbers[labels.codes] / np.abs(labels.numbers).max()
        return np.asarray((values - values.mean()) / (2 * values.std()))
    if len(labels.names) > MAX_LABELS:
        raise CountbridgeError(
            f"column {column!r}: has {len(labels.names):,} labels, such as {labels.names[0]!r:.40}"
            f", but the limit is {MAX_LABELS}; merge some, or use numbers or dates like 1999-12-31"
        )
    return None


def _bin_into_periods(labels: Labels, spec: ContrastSpec) -> Labels:
    """Bin a numeric column into periods.

    If `spec.periods` lists values, a period starts at each one. Otherwise the periods are chosen to
    hold about equal numbers of documents.
    """
    documents_per_label = np.bincount(labels.codes)
    period_by_label = np.arange(len(documents_per_label))
    count_or_starts = spec.periods or _DEFAULT_N_PERIODS
    if not isinstance(count_or_starts, int):
        starts = np.sort([_parse_period_start(start, labels) for start in count_or_starts])
        period_by_label = np.searchsorted(starts, np.asarray(labels.numbers), side="right")
    elif len(documents_per_label) > count_or_starts:
        midpoints = np.cumsum(documents_per_label) - documents_per_label / 2
        period_by_label = (midpoints / documents_per_label.sum() * count_or_starts).astype(np.intp)
    period_by_label = np.unique(period_by_label, return_inverse=True)[1]
    n_periods = period_by_label[-1] + 1
    if not 2 <= n_periods <= MAX_LABELS:
        raise CountbridgeError(
            f"column {spec.predictor_name!r}: runs from {labels.names[0]:.40} to "
            f"{labels.names[-1]:.40}, and {option('periods')} must split that range into 2 to "
            f"{MAX_LABELS} periods"
        )
    bounds = (np.flatnonzero(period_by_label == period)[[0, -1]] for period in range(n_periods))
    names = [" to ".join(dict.fromkeys(labels.names[i] for i in pair)) for pair in bounds]
    return Labels(period_by_label[labels.codes], names)


def _parse_period_start(text: str, labels: Labels) -> float:
    """Parse the start value of a period. In a date column, a plain number is a year."""
    if (index := find_label(text, labels.names)) is not None:
        return float(np.asarray(labels.numbers)[index])
    if labels.are_dates and (dates := parse_date_column(option("periods"), [text])):
        return dates[0]
    if not is_number(text):
        raise CountbridgeError(
            f"{option('periods')}: cannot parse {text!r:.40}; use values like "
            f"{labels.names[0]!r:.40}"
        )
    return parse_number_column([text], lambda _: option("periods"))[0]


def _encode_control(column: str, labels: Labels) -> NDArray[np.float32]:
    """Return a control's design matrix columns: its standardised values, or dummy variables."""
    if (numbers := _standardise(column, labels)) is not None:
        return numbers[:, None].astype(np.float32)
    return np.eye(len(labels.names), dtype=np.float32)[labels.codes, 1:]


def _reject_collinear_controls(
    design: Design, terms: list[Term], controls: dict[str, NDArray[np.float32]], predictor_name: str
) -> None:
    """Reject a term that is perfectly collinear with one control, or with all of them together."""
    control_sets = [[name] for name in controls]
    if len(controls) > 1:
        control_sets.append(list(controls))
    for term in terms:
        x = design.predictor(term, np.arange(len(design.unit_ids)))
        rows = np.isfinite(x)
        if (
            term.group is not None
            and len(terms) > 1
            and min(np.sum(x == 0), np.sum(x == 1)) < MIN_UNITS
        ):
            continue  # not an error: the results will say that the group is too small
        for names in control_sets:
            columns = [design.controls[rows, :1], *(controls[name][rows] for name in names)]
            basis = orthonormal_basis(np.hstack(columns))
            if np.std(x[rows] - basis @ (x[rows] @ basis)) < 1e-5:
                subject = "the control" if len(names) == 1 else "the combination of the controls"
                raise CountbridgeError(
                    f"{subject} {' and '.join(map(repr, names))} is collinear with "
                    f"{predictor_name!r}, so their effects cannot be separated; remove "
                    f"{'the' if len(names) == 1 else 'one'} control, or pass it as {option('unit')}"
                )
