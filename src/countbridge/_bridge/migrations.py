"""Maps of versions 1 and 2, brought into today's form as they load.

They have no columns for a word's two sides, no row numbers for their n-grams, and no copy of the
target vectors. In place of the ridge calibrator, each of their bins has a line for the expected
cosine. Such a map keeps those lines when it is saved again, so it is known by its content.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from countbridge._bridge.model import Bin, Evidence, FittedMap, TargetScale
from countbridge._bridge.predict import interpolated, predict
from countbridge._io.folders import FolderReader
from countbridge._io.records import validated
from countbridge._spaces.space import Space

_SLOPES = ("context_slope", "spelling_slope", "agreement_slope")

_Floats = NDArray[np.float64]


def with_missing_parts(folder: FolderReader) -> FolderReader:
    """The folder, with neutral values for the entries and files that its version lacks."""
    header = folder.meta.get("map")
    if "old_words.json" in folder.files or not isinstance(header, dict):
        return folder
    meta = {"layout": None, **folder.meta, "map": {"social": False, "forecast": False, **header}}
    no_vectors = np.atleast_2d(folder.array("anchor_vectors"))[:0]
    parts = {"old_words": [], "old_vectors": no_vectors, "spelt": []}
    if header.get("spelling"):
        parts["ngram_rows"] = np.arange(folder.array("ngram_idf").size, dtype=np.int32)
    return replace(folder, meta=meta, supplied=parts)


def with_old_calibration(fitted: FittedMap, folder: FolderReader) -> FittedMap:
    """The map that was read from `folder`, made to answer as it did in its own release."""
    if fitted.target_words:
        return fitted
    bins = [validated(_LinearBin, record) for record in folder.meta["bands"]]
    changes: dict[str, Any] = {"bins": bins, "calibrator": _LinearCalibrator(bins)}
    return _OldMap(**vars(fitted) | changes)


@dataclass(frozen=True)
class _LinearBin(Bin):
    __pydantic_config__: ClassVar = {"allow_inf_nan": False}
    intercept: float = 0
    context_slope: float = 0
    spelling_slope: float = 0
    agreement_slope: float = 0


@dataclass(frozen=True)
class _LinearCalibrator:
    """It trusts every spelling alike. The expected cosine is linear in `Evidence.strengths`."""

    bins: list[_LinearBin]

    def predict(
        self, evidence: Evidence, spelling_weights: _Floats, scale: TargetScale
    ) -> tuple[_Floats, _Floats]:
        seen = evidence.occurrences
        slopes = np.column_stack([interpolated(self.bins, name, seen) for name in _SLOPES])
        intercepts = interpolated(self.bins, "intercept", seen)
        return spelling_weights, intercepts + np.sum(slopes * evidence.strengths(), axis=1)


class _OldMap(FittedMap):
    def without_spelling(self) -> FittedMap:
        """Its lines were learnt together with spelling, and say nothing without it."""
        return replace(self, spelling=None, calibrator=None) if self.spelling else self

    def target_space(self) -> Space:
        """It has no copy of the vectors, so it predicts those of its own corpus."""
        vocab = self.features.vocab
        found = predict(self.without_spelling(), vocab.words, self.rows, vocab.counts)
        return Space(vocab.words, found.vectors * found.evidence.context.any(axis=1, keepdims=True))
