"""Turns the documents' covariates into groups, terms, controls and units."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from countbridge._contrast.documents import Documents, neighbours_are_alike, originals, stretches
from countbridge._contrast.labels import Labels, read_covariate, read_labels
from countbridge._contrast.regression import basis_of
from countbridge._contrast.spec import ContrastSpec
from countbridge._errors import CountbridgeError
from countbridge._io.paths import short_names
from countbridge._text.records import FILE

FEWEST_UNITS = 3  # in a group
MOST_LABELS = 100  # of `by`, and of each control

_MOST_PERIODS = 5


@dataclass(frozen=True)
class Term:
    """A group against the reference, or, with no group, the slope along a number."""

    name: str
    group: int | None = None
    reference: int = 0


@dataclass(frozen=True, eq=False)
class Design:
    """Each array has a row for each document."""

    terms: list[Term]
    groups: NDArray[np.intp]  # a number is cut into periods
    group_names: list[str]
    numbers: NDArray[np.float64] | None  # in steps of two standard deviations
    controls: NDArray[np.float32]  # the first column is the intercept
    units: NDArray[np.intp]
    has_stretches: bool  # whether the units are runs of lines that we have cut
    has_cut_texts: bool  # whether neighbouring lines are seen to come from one text
    is_original: NDArray[np.bool_]  # false for a copy of another document

    def predictor(self, term: Term, documents: NDArray[np.intp]) -> NDArray[np.float64]:
        """The term's value in these documents, and nan in those of other groups."""
        if self.numbers is not None and term.group is None:
            return self.numbers[documents]
        groups = self.groups[documents]
        return np.select([groups == term.reference, groups == term.group], [0.0, 1.0], np.nan)


def build_design(documents: Documents, spec: ContrastSpec) -> Design:
    """Refuse covariates by which no word could be compared."""
    by = _combined([_covariate(documents, column, spec) for column in spec.by])
    if len(by.names) < 2:
        raise CountbridgeError(
            f"column {spec.title!r}: is {by.names[0]!r:.60} in every document; "
            "give two or more groups"
        )
    numbers = _as_number(spec.title, by)
    groups, names = (by.codes, by.names) if numbers is None else _periods(by)
    tokens, covariates = documents.tokens, documents.covariates
    is_original = originals(documents)
    has_cut_texts = not spec.unit and neighbours_are_alike(tokens, by.codes, is_original)
    has_stretches = has_cut_texts or (not spec.unit and covariates.has_lines)
    if spec.unit:
        units = read_labels(covariates, spec.unit, spec).codes
    else:
        units = stretches(tokens, by.codes, groups) if has_stretches else np.arange(len(groups))
    if (count := len(np.unique(units[is_original]))) < FEWEST_UNITS:
        what = f"column {spec.unit!r}" if spec.unit else documents.name
        raise CountbridgeError(
            f"{what}: has only {count} units, and each group needs {FEWEST_UNITS}; "
            "a unit is one independent source of text, such as a speech or a speaker"
        )
    terms = [Term(spec.title)]
    if numbers is None:
        first = reference_group(groups[is_original], units[is_original])
        others = (at for at in range(len(names)) if at != first)
        terms = [Term(f"{names[at]} vs {names[first]}", at, first) for at in others]
    controls = {name: _control(name, _covariate(documents, name, spec)) for name in spec.control}
    matrix = np.column_stack([np.ones(len(groups)), *controls.values()]).astype(np.float32)
    design = Design(
        terms, groups, names, numbers, matrix, units, has_stretches, has_cut_texts, is_original
    )
    _require_free_terms(design, controls, spec.title)
    return design


def reference_group(groups: NDArray[np.intp], units: NDArray[np.intp]) -> int:
    """The first group that has enough units, or else the very first."""
    pairs = np.unique(units * MOST_LABELS + groups)
    return int(np.argmax(np.bincount(pairs % MOST_LABELS, minlength=1) >= FEWEST_UNITS))


def _covariate(documents: Documents, column: str, spec: ContrastSpec) -> Labels:
    cells = documents.covariates.columns[column]
    if column != FILE or cells[0] not in documents.tokens.files:
        return read_covariate(documents.covariates, column, spec)
    indices = {file: at for at, file in enumerate(dict.fromkeys(cells))}  # in the order given
    return Labels(np.array([indices[cell] for cell in cells], np.intp), short_names(list(indices)))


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
    if len(labels.names) > MOST_LABELS:
        raise CountbridgeError(
            f"column {column!r}: has {len(labels.names):,} labels, such as {labels.names[0]!r:.40}"
            f", and the limit is {MOST_LABELS}; merge some, or give numbers or dates as 1999-12-31"
        )
    return None


def _periods(labels: Labels) -> tuple[NDArray[np.intp], list[str]]:
    """Runs of values with about equally many documents."""
    counts = np.bincount(labels.codes)
    periods = np.arange(len(counts))
    if len(counts) > _MOST_PERIODS:
        middles = (np.cumsum(counts) - counts / 2) / counts.sum()
        periods = np.unique((middles * _MOST_PERIODS).astype(np.intp), return_inverse=True)[1]
    ends = (np.flatnonzero(periods == period)[[0, -1]] for period in range(periods[-1] + 1))
    names = [" to ".join(dict.fromkeys(labels.names[at] for at in pair)) for pair in ends]
    return periods[labels.codes], names


def _control(column: str, labels: Labels) -> NDArray[np.float32]:
    if (numbers := _as_number(column, labels)) is not None:
        return numbers[:, None].astype(np.float32)
    return np.eye(len(labels.names), dtype=np.float32)[labels.codes, 1:]


def _require_free_terms(design: Design, controls: dict[str, NDArray[np.float32]], by: str) -> None:
    """A term that the controls fix cannot be told from them."""
    choices = [[name] for name in controls]
    if len(controls) > 1:
        choices.append(list(controls))
    for term in design.terms:
        x = design.predictor(term, np.arange(len(design.units)))
        rows = np.isfinite(x)
        if term.group is not None and len(design.terms) > 1 and x[rows].sum() < FEWEST_UNITS:
            continue  # its rows will say that the group is too small
        for names in choices:
            columns = [design.controls[rows, :1], *(controls[name][rows] for name in names)]
            basis = basis_of(np.hstack(columns))
            if np.std(x[rows] - basis @ (x[rows] @ basis)) < 1e-5:
                raise CountbridgeError(
                    f"the control {' with '.join(map(repr, names))} duplicates {by!r}, so their "
                    "effects cannot be told apart; leave it out, or give it as the unit"
                )
