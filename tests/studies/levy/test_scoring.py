from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import spearmanr

from countbridge._evaluation.benchmarks import Similarity
from countbridge._studies.levy.scores import score_settings
from countbridge._studies.levy.setting import VALUES, baseline
from countbridge._training.model import TrainedModel


@pytest.mark.parametrize("method", ["ppmi", "sgns"])
def test_nrm_decides_the_similarity(method):
    rng = np.random.default_rng(0)
    words = [f"w{number:02}" for number in range(30)]
    m = (rng.random((30, 6)) * rng.random(6)).astype(np.float32)
    pairs, gold = np.transpose(np.triu_indices(30, 1)), rng.random(435)
    benchmark = Similarity("men", [(words[a], words[b]) for a, b in pairs], gold)
    model = sparse.csr_array(m) if method == "ppmi" else TrainedModel(m)

    settings = [baseline(method).changed("nrm", nrm) for nrm in VALUES["nrm"]]
    scores = score_settings(model, settings, words, [benchmark, replace(benchmark, name="rg")])

    rows = m / np.linalg.norm(m, axis=1, keepdims=True)
    by_hand = [m, rows, m / np.linalg.norm(m, axis=0), rows / np.linalg.norm(rows, axis=0)]
    expected = [spearmanr(v[pairs].prod(axis=1).sum(axis=1), gold).statistic for v in by_hand]
    found = [scored.score for [scored] in scores.values()]
    assert found == pytest.approx(expected, abs=1e-4)
    assert len(set(found)) == 4
