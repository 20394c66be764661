import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gensim.test.utils import datapath
from scipy.stats import spearmanr

from countbridge._storage.benchmarks import load_benchmark
from countbridge._storage.matrices import read_explicit
from countbridge._storage.tables import read_table
from countbridge._storage.vocab import read_vocab

pytestmark = pytest.mark.workflow

RUN = Path(__file__).resolve().parents[2] / "run"
CONFIG = {
    "corpus": datapath("lee_background.cor"),
    "name": "lee",
    "min_count": 4,
    "dimensions": 8,
    "targets": ["svd"],
    "benchmarks": ["simlex", "google"],
    "wordnet": False,
    "levy": {
        "methods": ["ppmi", "sgns", "glove"],
        "vary": ["neg", "nrm"],
        "sub_threshold": 1e-3,
        "sgns_epochs": 1,
        "part": 1,
    },
}


def test_the_levy_target(tmp_path):
    def run(*arguments):
        options = ["--cores", "2", "-d", tmp_path, "--configfile", tmp_path / "lee.json"]
        finished = subprocess.run([RUN, *arguments, *options], capture_output=True, text=True)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout + finished.stderr

    (tmp_path / "lee.json").write_text(json.dumps(CONFIG))
    run("levy")
    results = tmp_path / "results" / "lee"

    scores = read_table(results / "tables" / "levy.tsv")
    simlex = scores.query("benchmark == 'simlex'")
    assert simlex["method"].value_counts().to_dict() == {"ppmi": 6, "sgns": 6, "glove": 4}
    assert simlex["score"].is_unique

    index, benchmark = read_vocab(results / "vocab.tsv").index, load_benchmark("simlex")
    ppmi = read_explicit(results / "explicit/win5-linear-dirty0.001-del/ppmi-cds0.75").toarray()
    known = [at for at, pair in enumerate(benchmark.pairs) if set(pair) <= set(index)]
    products = [np.dot(*(ppmi[index[word]] for word in benchmark.pairs[at])) for at in known]
    [found] = simlex.query("method == 'ppmi' and nrm == 'none'")["score"]
    assert found == pytest.approx(spearmanr(products, benchmark.gold[known]).statistic, abs=1e-4)

    assert len(read_table(results / "tables" / "levy_shift.tsv")) == 9
    page = (results / "report.html").read_text(encoding="utf-8")
    assert all(claim in page for claim in read_table(results / "tables/levy_claims.tsv")["claim"])
    log = (results / "logs" / "train" / "glove-baseline.log").read_text()
    assert "native backend" in log
    assert "WordSim-353: Spearman" in log
    trained = json.loads((results / "levy_provenance.json").read_bytes())["trained"]
    assert trained["sgns-neg_15"]["neg"] == 15
    assert "Nothing to be done" in run("levy", "--dry-run")
