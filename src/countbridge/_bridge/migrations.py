"""Upgrade maps in format versions 1 and 2 as they are loaded.

These *legacy* maps have no separate counts for adjacent words, and no copy of the target vectors.
They store one row of weights per n-gram, and so lack the index that lets n-grams share a row.

Legacy maps also differ in how they estimate a prediction's cosine with the true vector (the
*expected cosine*). Current maps use a `RidgeCalibrator`. A legacy map groups words into *bins* by
their number of occurrences, and has one linear model for each bin.

A legacy map keeps its linear models when it is saved again in the current format version. So it is
recognised by its contents, and not by its version number.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from countbridge._bridge.model import BinScores, Evidence, FittedMap, TargetScale
from countbridge._bridge.predict import interpolate_bins, predict
from countbridge._io.folders import FolderReader
from countbridge._io.validation import validate_record
from countbridge._spaces.space import Space

_SLOPES = ("context_slope", "spelling_slope", "agreement_slope")

_Floats = NDArray[np.float64]


def add_missing_defaults(folder: FolderReader) -> FolderReader:
    """Return a reader that supplies defaults for the keys and files missing from a legacy map."""
    header = folder.meta.get("map")
    # In file names, "old" refers to the pretrained vectors, not to an old format. Versions 1 and 2
    # lack these files.
    has_current_layout = "old_words.json" in folder.files
    if has_current_layout or not isinstance(header, dict):
        return folder
    meta = {"layout": None, **folder.meta, "map": {"social": False, "forecast": False, **header}}
    no_vectors = np.atleast_2d(folder.array("anchor_vectors"))[:0]
    defaults = {
        "old_words": [],
        "old_vectors": no_vectors,
        "spelt": [],  # the subword model's training words
    }
    if header.get("spelling"):
        defaults["ngram_rows"] = np.arange(folder.array("ngram_idf").size, dtype=np.int32)
    return replace(folder, meta=meta, overrides=defaults)


def restore_legacy_calibration(fitted: FittedMap, folder: FolderReader) -> FittedMap:
    """Give a legacy map its original calibration, so that it predicts as it did when released.

    Any other map is returned unchanged.
    """
    if fitted.target_words:  # empty only in a legacy map
        return fitted
    stored_bins = folder.meta["bands"]  # meta.json calls the bins "bands"
    bins = [validate_record(_LinearBin, record) for record in stored_bins]
    changes: dict[str, Any] = {"bins": bins, "calibrator": _LinearCalibrator(bins)}
    return _LegacyMap(**vars(fitted) | changes)


@dataclass(frozen=True)
class _LinearBin(BinScores):
    """A legacy bin, with its linear model of the expected cosine.

    The field names are keys in meta.json.
    """

    __pydantic_config__: ClassVar = {"allow_inf_nan": False}
    intercept: float = 0
    context_slope: float = 0  # coefficient of the context prediction's norm
    spelling_slope: float = 0  # coefficient of the subword prediction's norm
    agreement_slope: float = 0  # coefficient of the cosine between those two predictions


@dataclass(frozen=True)
class _LinearCalibrator:
    """The legacy calibrator, which gets the expected cosine from the bins' linear models.

    Unlike `RidgeCalibrator`, it never lowers the weight of a word's subword prediction.
    """

    bins: list[_LinearBin]

    def predict(
        self, evidence: Evidence, subword_weights: _Floats, scale: TargetScale
    ) -> tuple[_Floats, _Floats]:
        occurrences = evidence.occurrences
        slopes = np.column_stack(
            [interpolate_bins(self.bins, name, occurrences) for name in _SLOPES]
        )
        intercepts = interpolate_bins(self.bins, "intercept", occurrences)
        return subword_weights, intercepts + np.sum(slopes * evidence.norms_and_cosine(), axis=1)


class _LegacyMap(FittedMap):
    def without_subwords(self) -> FittedMap:
        """Drop the subword model, and also the calibrator, which is invalid without that model."""
        return replace(self, subword_model=None, calibrator=None) if self.subword_model else self

    def target_space(self) -> Space:
        """Predict vectors for the vocabulary, since a legacy map stores no target vectors."""
        vocab = self.feature_spec.vocab
        prediction = predict(self.without_subwords(), vocab.words, self.source_rows, vocab.counts)
        return Space(
            vocab.words, prediction.vectors * prediction.evidence.context.any(axis=1, keepdims=True)
        )
