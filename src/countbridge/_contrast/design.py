"""Turns the documents' covariates into groups, terms, controls and units."""

from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from countbridge._contrast.documents import Documents
from countbridge._contrast.labels import Labels, read_labels, read_values
from countbridge._contrast.regression import basis_of
from countbridge._contrast.spec import ContrastSpec
from countbridge._errors import CountbridgeError
from countbridge._text.covariates import FILE

FEWEST_UNITS = 3  # in a group
MOST_LABELS = 100  # of `by`, and of each control

_MOST_PERIODS = 5


@dataclass(frozen=True)
class Term:
    """A group against the first one, or, with no group, the slope along a number."""

    name: str
    group: int | None = None


@dataclass(frozen=True, eq=False)
class Design:
    """Each array has a row for each document."""

    terms: list[Term]
    groups: NDArray[np.intp]  # a number is cut into periods
    group_names: list[str]
    numbers: NDArray[np.float64] | None  # in steps of two standard deviations
    controls: NDArray[np.float32]  # the first column is the intercept
    units: NDArray[np.intp]

    def predictor(self, term: Term, documents: NDArray[np.intp]) -> NDArray[np.float64]:
        """The term's value in these documents, and nan in those of other groups."""
        if self.numbers is not None and term.group is None:
            return self.numbers[documents]
        groups = self.groups[documents]
        return np.select([groups == 0, groups == term.group], [0.0, 1.0], np.nan)


def build_design(documents: Documents, spec: ContrastSpec) -> Design:
    """Refuse covariates by which no word could be compared."""
    cells = documents.columns[spec.by]
    is_by_file = spec.by == FILE and cells[0] in documents.tokens.files
    by = _file_labels(cells) if is_by_file else read_values(spec.by, cells)
    if len(by.names) < 2:
        raise CountbridgeError(
            f"column {spec.by!r}: is {by.names[0]!r:.60} in every document; give two or more groups"
        )
    numbers = _as_number(spec.by, by)
    if numbers is None:
        groups, names = by.codes, by.names
        terms = [Term(f"{name} vs {names[0]}", at) for at, name in enumerate(names) if at]
    else:
        (groups, names), terms = _periods(by), [Term(spec.by)]
    units = np.arange(len(cells))
    if spec.unit:
        units = read_labels(spec.unit, documents.columns[spec.unit]).codes
    if units.max() + 1 < FEWEST_UNITS:
        what = f"column {spec.unit!r}" if spec.unit else documents.name
        raise CountbridgeError(
            f"{what}: has only {units.max() + 1} units, and each group needs {FEWEST_UNITS}; "
            "a unit is one independent source of text, such as a speech or a speaker"
        )
    controls = {name: _control(name, documents.columns[name]) for name in spec.control}
    matrix = np.column_stack([np.ones(len(cells)), *controls.values()]).astype(np.float32)
    design = Design(terms, groups, names, numbers, matrix, units)
    _require_free_terms(design, controls, spec.by)
    return design


def _file_labels(cells: list[str]) -> Labels:
    """Files keep the order in which they were given."""
    places = {file: at for at, file in enumerate(dict.fromkeys(cells))}
    names = [PurePath(file).name for file in places]
    codes = np.array([places[cell] for cell in cells], np.intp)
    return Labels(codes, names if len(set(names)) == len(names) else list(places))


def _as_number(column: str, labels: Labels) -> NDArray[np.float64] | None:
    """Two values are two groups. Two standard deviations are the gap between equal groups."""
    if labels.numbers is not None and len(labels.names) > 2:
        values = labels.numbers[labels.codes]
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


def _control(column: str, cells: list[str]) -> NDArray[np.float32]:
    labels = read_values(column, cells)
    if (numbers := _as_number(column, labels)) is not None:
        return numbers[:, None].astype(np.float32)
    return np.eye(len(labels.names), dtype=np.float32)[labels.codes, 1:]


def _require_free_terms(design: Design, controls: dict[str, NDArray[np.float32]], by: str) -> None:
    """A term that the controls fix cannot be told from them."""
    choices = [[name] for name in controls] + [list(controls)] * (len(controls) > 1)
    for term in design.terms:
        x = design.predictor(term, np.arange(len(design.units)))
        rows = np.isfinite(x)
        for names in choices:
            columns = [design.controls[rows, :1], *(controls[name][rows] for name in names)]
            basis = basis_of(np.hstack(columns))
            if np.std(x[rows] - basis @ (x[rows] @ basis)) < 1e-5:
                raise CountbridgeError(
                    f"the control {' with '.join(map(repr, names))} duplicates {by!r}, so their "
                    "effects cannot be told apart; leave it out, or give it as the unit"
                )
