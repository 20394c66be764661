from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import spearmanr

from countbridge._evaluation.benchmarks import Similarity
from countbridge._studies.levy.scores import score_settings
from countbridge._studies.levy.setting import HYPERPARAMETER_VALUES, baseline
from countbridge._training.model import TrainedModel


@pytest.mark.parametrize("method", ["ppmi", "sgns"])
def test_each_nrm_value_matches_manual_normalisation(method):
    rng = np.random.default_rng(0)
    words = [f"w{number:02}" for number in range(30)]
    matrix = (rng.random((30, 6)) * rng.random(6)).astype(np.float32)
    pairs, gold = np.transpose(np.triu_indices(30, 1)), rng.random(435)
    benchmark = Similarity("men", [(words[a], words[b]) for a, b in pairs], gold)
    model = sparse.csr_array(matrix) if method == "ppmi" else TrainedModel(matrix)

    settings = [baseline(method).with_value("nrm", nrm) for nrm in HYPERPARAMETER_VALUES["nrm"]]
    scores = score_settings(model, settings, words, [benchmark, replace(benchmark, name="rg")])

    unit_rows = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    normalised = [
        matrix,
        unit_rows,
        matrix / np.linalg.norm(matrix, axis=0),
        unit_rows / np.linalg.norm(unit_rows, axis=0),
    ]
    expected = [spearmanr(v[pairs].prod(axis=1).sum(axis=1), gold).statistic for v in normalised]
    actual = [scored.score for [scored] in scores.values()]
    assert actual == pytest.approx(expected, abs=1e-4)
    assert len(set(actual)) == 4
