"""Turns the documents' covariates into groups, terms, controls and units."""

import os
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from countbridge._contrast.copies import find_originals
from countbridge._contrast.documents import Documents, neighbours_are_alike, stretches
from countbridge._contrast.labels import Labels, position_of, read_covariate, read_labels
from countbridge._contrast.regression import basis_of
from countbridge._contrast.spec import MAX_LABELS, ContrastSpec
from countbridge._contrast.units import infer_unit
from countbridge._errors import CountbridgeError
from countbridge._io.cells import is_number, read_dates, read_numbers
from countbridge._io.paths import short_names
from countbridge._text.covariates import BUILT_IN, FILE, LINE

MIN_UNITS = 3  # in a group

_USUAL_PERIODS = 5
_MAX_MERGED = 10  # spellings that a note names
_MAX_STRATA, _MAX_TERMS = 20, 200


@dataclass(frozen=True)
class Term:
    """A group against the reference, or, with no group, the slope along a number.

    With a `stratum`, it is taken within that alone. With a `rival` too, it is the interaction: the
    term in the one stratum, less the term in the other.
    """

    name: str
    group: int | None = None
    reference: int = 0
    stratum: int | None = None
    rival: int | None = None

    @property
    def strata(self) -> list[int]:
        """Those to which it is confined, if any."""
        return [stratum for stratum in (self.rival, self.stratum) if stratum is not None]


@dataclass(frozen=True, eq=False)
class Design:
    """Each array has a row for each document.

    The labels of `--within` are the strata, and each group within a stratum is a cell.
    """

    terms: list[Term]
    groups: NDArray[np.intp]  # a number is cut into periods
    group_names: list[str]
    reference: int | None  # the group that the user chose, or that the terms are compared with
    strata: NDArray[np.intp]
    stratum_names: list[str]  # none without `--within`
    numbers: NDArray[np.float64] | None  # in steps of two standard deviations
    controls: NDArray[np.float32]  # the first column is the intercept
    units: NDArray[np.intp]
    unit: str | None  # the column of the units, as it was given or inferred
    has_stretches: bool  # whether the units are runs of lines that we have cut
    has_cut_texts: bool  # whether neighbouring lines are seen to come from one text
    is_original: NDArray[np.bool_]  # false for a copy of another document
    originals: NDArray[np.intp]  # the document that each one copies, or itself
    covariates: dict[str, Labels]  # by the name of the column

    def predictor(self, term: Term, documents: NDArray[np.intp]) -> NDArray[np.float64]:
        """The term's value in these documents, and nan in those of other groups or strata."""
        if self.numbers is not None and term.group is None:
            x = self.numbers[documents]
        else:
            by_group = np.full(len(self.group_names), np.nan)
            by_group[term.reference], by_group[term.group] = 0, 1
            x = by_group[self.groups[documents]]
        return (
            np.where(np.isin(self.strata[documents], term.strata), x, np.nan) if term.strata else x
        )

    def cells(self, documents: NDArray[np.intp]) -> NDArray[np.intp]:
        """These documents' places in `cell_names`. Without strata, the cells are the groups."""
        return self.strata[documents] * len(self.group_names) + self.groups[documents]

    @cached_property
    def cell_names(self) -> list[str]:
        """Such as `Democrat, 1945 to 1960`."""
        return (
            list(map(", ".join, product(self.stratum_names, self.group_names))) or self.group_names
        )

    def cell_parts(self, cell: int) -> dict[str, str]:
        """A cell's `period` and `within`, as far as it has them."""
        stratum, group = divmod(cell, len(self.group_names))
        parts = {} if self.numbers is None else {"period": self.group_names[group]}
        return parts | ({"within": self.stratum_names[stratum]} if self.stratum_names else {})

    def merged_labels(self, columns: Iterable[str]) -> list[str]:
        """A phrase for each of these columns in which several spellings were taken as one label."""
        merged = {name: self.covariates[name].merged for name in columns}
        return [
            f"in {name}, took {', '.join(pairs[:_MAX_MERGED])}"
            + (f" and {len(pairs) - _MAX_MERGED:,} more" if len(pairs) > _MAX_MERGED else "")
            for name, pairs in merged.items()
            if pairs
        ]

    def reference_cell(self, cell: int, usable: Container[int]) -> int:
        """The one of its stratum that it is compared with. Of periods, the first usable one."""
        first = cell - cell % len(self.group_names)
        if self.reference is not None:
            return first + self.reference
        return next((at for at in range(first, cell + 1) if at in usable), first)


def build_design(documents: Documents, spec: ContrastSpec) -> Design:
    """Refuse covariates by which no word could be compared."""
    scales = dict.fromkeys([*spec.by, *spec.control, *filter(None, [spec.within])])
    covariates = {column: _covariate(documents, column, spec) for column in scales}
    by = _combined([covariates[column] for column in spec.by])
    _require_two(spec.title, by)
    numbers = _as_number(spec.title, by)
    if numbers is None and spec.periods is not None:
        raise CountbridgeError(f"column {spec.title!r}: holds groups, so it has no periods")
    groups = by if numbers is None else _periods(by, spec)
    strata = (
        _strata(covariates[spec.within], spec.within) if spec.within else Labels(0 * by.codes, [])
    )

    tokens, originals = documents.tokens, find_originals(documents)
    is_original, unit = originals == np.arange(len(originals)), spec.unit
    if unit:
        covariates[unit] = _places(documents, unit) or read_labels(documents.covariates, unit, spec)
    elif inferred := infer_unit(
        documents.covariates.others(), groups, numbers is not None, is_original
    ):
        unit, covariates[inferred[0]] = inferred
    labels, cells = (strata.codes * len(each.names) + each.codes for each in (by, groups))
    has_cut_texts = not unit and neighbours_are_alike(tokens, labels, is_original)
    has_stretches = has_cut_texts or (not unit and documents.covariates.has_lines)
    controls = {name: _control(name, covariates[name]) for name in spec.control}
    if unit:
        units = covariates[unit].codes
    else:
        units = stretches(tokens, labels, cells) if has_stretches else np.arange(len(cells))
    if (count := len(np.unique(units[is_original]))) < MIN_UNITS:
        what = f"column {unit!r}" if unit else documents.name
        raise CountbridgeError(
            f"{what}: has only {count} units, and each group needs {MIN_UNITS}; "
            "a unit is one independent source of text, such as a speech or a speaker"
        )

    reference, rival = _chosen_reference(spec, groups.names, strata.names)
    if reference is None and numbers is None:
        reference = reference_group(groups.codes[is_original], units[is_original])
    if rival is None:
        rival = reference_group(strata.codes[is_original], units[is_original])
    pooled = [Term(spec.title)] if numbers is not None else _group_terms(spec, groups, reference)
    design = Design(
        terms=_within_strata(pooled, spec, strata, rival) if spec.within else pooled,
        groups=groups.codes,
        group_names=groups.names,
        reference=reference,
        strata=strata.codes,
        stratum_names=strata.names,
        numbers=numbers,
        controls=np.column_stack([np.ones(len(cells)), *controls.values()]).astype(np.float32),
        units=units,
        unit=unit,
        has_stretches=has_stretches,
        has_cut_texts=has_cut_texts,
        is_original=is_original,
        originals=originals,
        covariates=covariates,
    )
    if len(design.terms) > _MAX_TERMS:
        raise CountbridgeError(
            f"that makes {len(design.terms):,} comparisons for each word, and the limit is "
            f"{_MAX_TERMS}; merge some groups, or compare them with one --reference"
        )
    _require_free_terms(design, pooled, controls, spec.title)
    return design


def _require_two(column: str, labels: Labels) -> None:
    if len(labels.names) < 2:
        raise CountbridgeError(
            f"column {column!r}: is {labels.names[0]!r:.60} in every document; "
            "give two or more groups"
        )


def _strata(labels: Labels, column: str) -> Labels:
    _require_two(column, labels)
    if len(labels.names) > _MAX_STRATA:
        raise CountbridgeError(
            f"column {column!r}: has {len(labels.names):,} labels, and the limit for --within is "
            f"{_MAX_STRATA}; merge some"
        )
    return labels


def _chosen_reference(
    spec: ContrastSpec, groups: list[str], strata: list[str]
) -> tuple[int | None, int | None]:
    """The group, or else the stratum, that `--reference` names."""
    if spec.reference is None:
        return None, None
    if (group := position_of(spec.reference, groups)) is not None:
        return group, None
    if (stratum := position_of(spec.reference, strata)) is not None:
        return None, stratum
    listed = ", ".join(f"{name!r:.40}" for name in (*groups, *strata))
    raise CountbridgeError(
        f"the reference {spec.reference!r:.60} is not a group; choose from {listed}"
    )


def _pairs(spec: ContrastSpec, labels: Labels, reference: int | None) -> list[tuple[int, int]]:
    """Each is a reference, and what is compared with it."""
    if spec.all_pairs or reference is None:
        return list(combinations(range(len(labels.names)), 2))
    return [(reference, at) for at in range(len(labels.names)) if at != reference]


def _group_terms(spec: ContrastSpec, groups: Labels, reference: int | None) -> list[Term]:
    names, pairs = groups.names, _pairs(spec, groups, reference)
    return [Term(f"{names[at]} vs {names[first]}", at, first) for first, at in pairs]


def _within_strata(
    pooled: list[Term], spec: ContrastSpec, strata: Labels, rival: int
) -> list[Term]:
    """Each term within each stratum, and then the interactions."""
    names, pairs = strata.names, _pairs(spec, strata, rival)
    terms = [
        replace(term, name=f"{term.name} within {name}", stratum=at)
        for term, (at, name) in product(pooled, enumerate(names))
    ]
    for term, (first, at) in product(pooled, pairs):
        name, which = f"{spec.title} × {spec.within}", []
        if len(pooled) > 1:
            which.append(term.name)
        if len(pairs) > 1:
            which.append(f"{names[at]} vs {names[first]}")
        name = f"{name}: {', '.join(which)}" if which else name
        terms.append(replace(term, name=name, stratum=at, rival=first))
    return terms


def reference_group(groups: NDArray[np.intp], units: NDArray[np.intp]) -> int:
    """The first group that has enough units, or else the very first."""
    pairs = np.unique(units * MAX_LABELS + groups)
    return int(np.argmax(np.bincount(pairs % MAX_LABELS, minlength=1) >= MIN_UNITS))


def _covariate(documents: Documents, column: str, spec: ContrastSpec) -> Labels:
    return _places(documents, column) or read_covariate(documents.covariates, column, spec)


def is_built_in(documents: Documents, column: str) -> bool:
    """Whether this is our `file`, `line` or `folder`, and no column of the user's by that name."""
    [cell] = documents.covariates.columns.get(column, [""])[:1]
    file = cell.rpartition(":")[0] if column == LINE else cell
    return column in BUILT_IN and file in documents.tokens.files


def _places(documents: Documents, column: str) -> Labels | None:
    """The labels of a built-in column, which name none of the user's other folders."""
    if not is_built_in(documents, column):
        return None
    cells = documents.covariates.columns[column]
    if column == LINE:
        return Labels(np.arange(len(cells)), [f"line{at + 1}" for at in range(len(cells))])
    used = list(dict.fromkeys(cells))  # in the order given
    name_of = dict(
        zip(used, short_names(used) if column == FILE else _subfolders(used), strict=True)
    )
    indices = {name: at for at, name in enumerate(dict.fromkeys(name_of.values()))}
    return Labels(np.array([indices[name_of[cell]] for cell in cells], np.intp), list(indices))


def _subfolders(files: list[str]) -> list[str]:
    """Each file's folder just below the one that holds them all."""
    paths = [Path(os.path.abspath(file)) for file in files]
    depth = len(Path(os.path.commonpath([path.parent for path in paths])).parts)
    if loose := [path.name for path in paths if len(path.parent.parts) == depth]:
        raise CountbridgeError(
            f"files in no subfolder: {len(loose):,}, such as {loose[0]!r:.60}; to compare "
            "folders, put each file into that of its group"
        )
    return [path.parts[depth] for path in paths]


def _combined(columns: list[Labels]) -> Labels:
    """The combinations of labels that occur."""
    if len(columns) == 1:
        return columns[0]
    found, codes = np.unique([each.codes for each in columns], axis=1, return_inverse=True)
    names = [[each.names[at] for at in row] for each, row in zip(columns, found, strict=True)]
    return Labels(codes.ravel(), list(map(", ".join, zip(*names, strict=True))))


def _as_number(column: str, labels: Labels) -> NDArray[np.float64] | None:
    if labels.numbers is not None:
        values = labels.numbers[labels.codes] / np.abs(labels.numbers).max()
        return np.asarray((values - values.mean()) / (2 * values.std()))
    if len(labels.names) > MAX_LABELS:
        raise CountbridgeError(
            f"column {column!r}: has {len(labels.names):,} labels, such as {labels.names[0]!r:.40}"
            f", and the limit is {MAX_LABELS}; merge some, or give numbers or dates as 1999-12-31"
        )
    return None


def _periods(labels: Labels, spec: ContrastSpec) -> Labels:
    """Runs of values from edge to edge, or else with about equally many documents."""
    counts, wanted = np.bincount(labels.codes), spec.periods or _USUAL_PERIODS
    periods = np.arange(len(counts))
    if not isinstance(wanted, int):
        edges = np.sort([_edge(edge, labels) for edge in wanted])
        periods = np.searchsorted(edges, np.asarray(labels.numbers), side="right")
    elif len(counts) > wanted:
        periods = ((np.cumsum(counts) - counts / 2) / counts.sum() * wanted).astype(np.intp)
    periods = np.unique(periods, return_inverse=True)[1]
    if not 1 <= periods[-1] < MAX_LABELS:
        raise CountbridgeError(
            f"column {spec.title!r}: runs from {labels.names[0]:.40} to {labels.names[-1]:.40}, "
            f"and those edges must cut it into 2 to {MAX_LABELS} periods"
        )
    ends = (np.flatnonzero(periods == period)[[0, -1]] for period in range(periods[-1] + 1))
    names = [" to ".join(dict.fromkeys(labels.names[at] for at in pair)) for pair in ends]
    return Labels(periods[labels.codes], names)


def _edge(text: str, labels: Labels) -> float:
    """Among dates, a plain number is a year."""
    if (at := position_of(text, labels.names)) is not None:
        return float(np.asarray(labels.numbers)[at])
    if labels.are_dates and (dates := read_dates("periods", [text])):
        return dates[0]
    if not is_number(text):
        raise CountbridgeError(f"periods: {text!r:.40} is no value like {labels.names[0]!r:.40}")
    return read_numbers([text], lambda _: "periods")[0]


def _control(column: str, labels: Labels) -> NDArray[np.float32]:
    if (numbers := _as_number(column, labels)) is not None:
        return numbers[:, None].astype(np.float32)
    return np.eye(len(labels.names), dtype=np.float32)[labels.codes, 1:]


def _require_free_terms(
    design: Design, terms: list[Term], controls: dict[str, NDArray[np.float32]], by: str
) -> None:
    """A term that the controls fix cannot be told from them."""
    choices = [[name] for name in controls]
    if len(controls) > 1:
        choices.append(list(controls))
    for term in terms:
        x = design.predictor(term, np.arange(len(design.units)))
        rows = np.isfinite(x)
        if (
            term.group is not None
            and len(terms) > 1
            and min(np.sum(x == 0), np.sum(x == 1)) < MIN_UNITS
        ):
            continue  # its rows will say that the group is too small
        for names in choices:
            columns = [design.controls[rows, :1], *(controls[name][rows] for name in names)]
            basis = basis_of(np.hstack(columns))
            if np.std(x[rows] - basis @ (x[rows] @ basis)) < 1e-5:
                raise CountbridgeError(
                    f"the control {' with '.join(map(repr, names))} duplicates {by!r}, so their "
                    "effects cannot be told apart; leave it out, or give it as the unit"
                )
