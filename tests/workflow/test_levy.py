"""An end-to-end test of the Levy study, run after the Bollegala study."""

import json

import numpy as np
import pytest
from scipy.stats import spearmanr

from countbridge._counting.stored import read_explicit
from countbridge._evaluation.benchmark_files import load_benchmark
from countbridge._text.vocabulary import read_vocab

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

LEVY = {
    "methods": ["ppmi", "sgns", "glove"],
    "vary": ["neg", "nrm"],
    "sub_threshold": 1e-3,
    "sgns_epochs": 1,
    "part": 1,
}


def test_second_study_reuses_first_and_shares_its_report(study_copy):
    study_copy.configure(levy=LEVY)
    results = study_copy.results
    shared = ["tokens/meta.json", "trained/sgns/meta.json", "explicit/win5/ppmi/meta.json"]
    mtimes = [(results / name).stat().st_mtime_ns for name in shared]
    study_copy.run("levy")
    assert [(results / name).stat().st_mtime_ns for name in shared] == mtimes
    assert not study_copy.planned_jobs("all", "levy")

    simlex = study_copy.table("levy").query("benchmark == 'simlex'")
    assert simlex["method"].value_counts().to_dict() == {"ppmi": 6, "sgns": 6, "glove": 4}
    assert simlex["score"].is_unique
    index, benchmark = read_vocab(results / "vocab.tsv").index, load_benchmark("simlex")
    ppmi = read_explicit(results / "explicit/win5-linear-dirty0.001-del/ppmi-cds0.75").toarray()
    covered = [i for i, pair in enumerate(benchmark.pairs) if set(pair) <= set(index)]
    products = [np.dot(*(ppmi[index[word]] for word in benchmark.pairs[i])) for i in covered]
    [score] = simlex.query("method == 'ppmi' and nrm == 'none'")["score"]
    assert score == pytest.approx(spearmanr(products, benchmark.gold[covered]).statistic, abs=1e-4)

    assert len(study_copy.table("levy_shift")) == 9
    assert {"sgns", "svd", "sgns-neg_15"} <= set(study_copy.table("levy_maps")["target"])
    log = (results / "logs" / "train" / "glove-baseline.log").read_text()
    assert "native backend" in log
    assert "WordSim-353: Spearman" in log
    trained = json.loads((results / "levy_provenance.json").read_bytes())["trained"]
    assert trained["sgns-neg_15"]["neg"] == 15

    # The shift experiment adds one more verdict.
    n_verdicts = len(study_copy.table("claims")) + len(study_copy.table("levy_claims")) + 1
    assert (results / "report.html").read_text().count('class="verdict ') == n_verdicts
    (results / "report.html").unlink()
    study_copy.run()
    assert (results / "report.html").read_text().count('class="verdict ') == n_verdicts
