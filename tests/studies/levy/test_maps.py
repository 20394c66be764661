import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from countbridge._studies.levy.cross_study import (
    MapErrors,
    evenly_spaced_columns,
    fit_targets,
    map_table,
    shift_table,
    source_table,
)
from countbridge._studies.levy.setting import baseline

SPLITS = np.array(["train"] * 200 + ["validation"] * 100 + ["test"] * 100)
SHIFTS = {neg: baseline("ppmi").with_value("neg", neg) for neg in (1, 5, 15)}


@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.slow
def test_per_target_l2_search_matches_closed_form(scale):
    rng = np.random.default_rng(0)
    source = scale * sparse.random_array((400, 150), density=0.2, format="csr", rng=0)
    signal = source @ rng.normal(size=(150, 8)) / scale
    targets = {noise: signal + rng.normal(0, noise, signal.shape) for noise in (0.5, 8)}
    fits = fit_targets(source.astype(np.float32), targets, SPLITS, seed=0, threads=1)

    def closed_form_errors(target, l2):
        X = source.toarray()
        gram = X[:200].T @ X[:200] + 200 * l2 * np.eye(150)
        weights = np.linalg.solve(gram, X[:200].T @ target[:200])
        return np.linalg.norm(X[200:] @ weights - target[200:], axis=1)

    for noise, (l2, actual) in fits.items():
        np.testing.assert_allclose(actual, closed_form_errors(targets[noise], l2), rtol=1e-3)
        grid = [closed_form_errors(targets[noise], 10 ** (step / 2)) for step in range(-12, 12)]
        best = min(np.linalg.norm(errors[:100]) for errors in grid)
        assert np.linalg.norm(actual[:100]) == pytest.approx(best, rel=3e-3)
    assert fits[0.5][0] < fits[8][0]


def test_sampled_columns_are_evenly_spaced_and_distinct():
    assert evenly_spaced_columns(np.arange(100)[None], 4).tolist() == [[12, 37, 62, 87]]
    assert evenly_spaced_columns(np.arange(3)[None], 16).tolist() == [[0, 1, 2]]


def simulate_errors(error):
    """Simulate per-word errors that are scaled by `error(shift, negatives, split)`."""
    rng, splits = np.random.default_rng(0), SPLITS[200:]
    tables = {
        source: pd.concat(
            pd.DataFrame({"split": splits, "l2": 0.1, "mean_error": 4.0}).assign(
                target=baseline("sgns").with_value("neg", negatives).name,
                error=[error(shift, negatives, s) * rng.normal(1, 0.01) for s in splits],
            )
            for negatives in SHIFTS
        )
        for shift, source in SHIFTS.items()
    }
    return MapErrors(tables, seed=0)


def test_shift_hypothesis_is_judged_for_each_k():
    def verdicts(error):
        return shift_table(simulate_errors(error)).groupby("negatives")["verdict"].first().tolist()

    assert verdicts(lambda shift, negatives, _: 1 + (shift != negatives)) == ["holds"] * 3
    assert verdicts(lambda shift, *_: shift) == ["holds", "fails", "fails"]
    assert set(shift_table(simulate_errors(lambda shift, *_: shift))["overall"]) == {"fails"}
    assert verdicts(lambda *_: 0) == ["unclear"] * 3


def test_source_selection_uses_validation_words_only():
    errors = simulate_errors(
        lambda shift, _, split: 2 if shift != 5 else 3 if split == "test" else 1
    )
    chosen = source_table(errors).query("hyperparameter == 'neg'")
    assert chosen["best"].tolist() == ["5"] * 3
    assert chosen["change"].tolist() == pytest.approx([1] * 3, abs=0.02)
    assert map_table(errors).query("neg == '1'")["r2"].tolist() == pytest.approx(
        [0.75] * 3, abs=0.01
    )
