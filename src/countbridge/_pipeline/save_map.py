"""The step that saves a pair's C as a map that `countbridge induce` and `explain` can open."""

from collections.abc import Mapping
from typing import Any

from countbridge._api.study_map import save_study_map
from countbridge._pipeline.coerce import build
from countbridge._specs import ContextSpec, TextSpec, WeightSpec
from countbridge._storage.counts import read_counts
from countbridge._storage.fits import read_fit
from countbridge._storage.matrices import read_explicit, read_trained
from countbridge._storage.split import read_split
from countbridge._storage.vocab import read_vocab


def save_map(
    out: str,
    *,
    fit: str,
    source: str,
    target: str,
    split: str,
    vocab: str,
    counts: str,
    text: Mapping[str, Any],
    context: Mapping[str, Any],
    weight: Mapping[str, Any],
) -> None:
    fitted, targets = read_fit(fit), read_trained(target)
    words, rows = read_vocab(vocab), read_split(split, len(targets))
    matrix, _ = read_counts(counts)
    save_study_map(
        out,
        weights=fitted.weights(),
        vocab=words,
        counts=matrix,
        source=read_explicit(source),
        targets=targets,
        train_rows=rows.train,
        held_out_rows=rows.validation,
        text=build(TextSpec, text),
        context=build(ContextSpec, context),
        weight=build(WeightSpec, weight),
        l2=fitted.l2,
        passes=fitted.passes,
    )
