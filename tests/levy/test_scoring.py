from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import spearmanr

from countbridge._evaluation.items import Similarity
from countbridge._pipeline.levy.score import score_model
from countbridge._pipeline.levy.setting import VALUES, baseline
from countbridge._storage.benchmark_store import write_benchmarks
from countbridge._storage.matrices import write_explicit
from countbridge._storage.scores import read_scores
from countbridge._storage.trained import write_model
from countbridge._storage.vocab import write_vocab
from countbridge._training.model import TrainedModel
from countbridge._vocab import Vocabulary


@pytest.mark.parametrize("method", ["ppmi", "sgns"])
def test_nrm_decides_the_similarity(tmp_path, method):
    rng = np.random.default_rng(0)
    words = [f"w{number:02}" for number in range(30)]
    m = (rng.random((30, 6)) * rng.random(6)).astype(np.float32)
    pairs, gold = np.transpose(np.triu_indices(30, 1)), rng.random(435)
    write_vocab(tmp_path / "vocab.tsv", Vocabulary(words, np.ones(30, np.int64)))
    benchmark = Similarity("men", [(words[a], words[b]) for a, b in pairs], gold)
    write_benchmarks(tmp_path / "sets", [benchmark, replace(benchmark, name="rg")])
    if method == "ppmi":
        write_explicit(tmp_path / "model", [sparse.csr_array(m)], {})
    else:
        write_model(tmp_path / "model", TrainedModel(m), m, {})

    settings = [baseline(method).changed("nrm", nrm) for nrm in VALUES["nrm"]]
    score_model(
        tmp_path / "model", settings, tmp_path / "vocab.tsv", tmp_path / "sets", tmp_path / "out"
    )

    rows = m / np.linalg.norm(m, axis=1, keepdims=True)
    by_hand = [m, rows, m / np.linalg.norm(m, axis=0), rows / np.linalg.norm(rows, axis=0)]
    expected = [spearmanr(v[pairs].prod(axis=1).sum(axis=1), gold).statistic for v in by_hand]
    found = [scored.score for [scored] in read_scores(tmp_path / "out").values()]
    assert found == pytest.approx(expected, abs=1e-4)
    assert len(set(found)) == 4
