"""The study's tables, verdicts and report recover effects planted in simulated errors."""

import numpy as np
import pandas as pd
import pytest
from pages import Page
from scripts import run_script

from countbridge._io.tsv import read_table, write_table
from countbridge._studies.bollegala.tables import select_row
from countbridge._studies.outputs import BEYOND_TABLES

SPLITS = np.repeat(["validation", "test", "further"], [100, 100, 800])
WORDS = ["NA", "</script>", *(f"w{row}" for row in range(998))]


def run_study(root, error_ratios, targets=("cbow", "2020")):
    """Build the tables from simulated errors, and return them with the linear map's errors.

    `error_ratios` gives each method's squared error relative to the linear map's.
    """
    rng = np.random.default_rng(0)
    counts, instability = rng.integers(10, 9999, 1000), rng.lognormal(0, 0.3, 1000)
    linear_errors = instability * counts**-0.1 * rng.lognormal(0, 0.05, 1000)
    base = pd.DataFrame(
        {"word": WORDS, "split": SPLITS, "mean_error": 2, "rank": 4, "settings": "s"}
    )
    # RAW is better on every split except validation, so a correct selection picks LOG.
    sources = {"log": 1, "raw": np.where(SPLITS == "validation", 2, 0.5)}
    outcomes = [
        base.assign(
            source=source,
            target=target,
            method=method,
            error=linear_errors * source_factor * ratio**0.5,
        )
        for source, source_factor in sources.items()
        for target in targets
        for method, ratio in ({"linear": 1} | error_ratios).items()
    ]
    outcomes.append(base.assign(source="none", target="cbow", method="twin", error=instability))
    write_table(root / "outcomes.tsv", pd.concat(outcomes))
    write_table(root / "vocab.tsv", pd.DataFrame({"word": WORDS, "count": counts}))
    write_table(root / "tables/coverage.tsv", pd.DataFrame({"target": targets, "dimensions": 4}))
    tables = [root / f"tables/{name}.tsv" for name in BEYOND_TABLES]
    inputs = {"pairs": [root / "outcomes.tsv"], "vocab": root / "vocab.tsv"}
    inputs |= {"shared": [], "twins": [], "senses": []}
    outputs = {"tables": tables, "claims": root / "tables/beyond_claims.tsv"}
    run_script("beyond_tables", inputs, outputs, seed=0)
    return {
        file.stem: read_table(file, ["word", "target"]) for file in root.glob("tables/*.tsv")
    }, linear_errors


def test_tables_and_report_recover_planted_effects(tmp_path):
    tables, linear_errors = run_study(tmp_path, {"nonlinear": 0.8, "local": 0.95, "shared": 1.3})
    assert list(tables["beyond"]) == ["source", "target", "method", "split", "rmse", "r2", "mrr"]
    mse = np.mean(linear_errors[SPLITS == "test"] ** 2)
    row = select_row(tables["beyond"], source="log", target="2020", method="linear", split="test")
    assert row[["rmse", "r2", "mrr"]].tolist() == pytest.approx([mse**0.5, 1 - mse / 4, 0.25], 1e-4)
    best = tables["beyond_paired"].query("source == 'best' and target == 'cbow'")
    assert best["cut"].tolist() == pytest.approx([0.2, 0.05, -0.3], abs=1e-4)
    assert {*best["chosen_source"], *best["rival_source"], *tables["beyond_words"]["source"]} == {
        "log"
    }
    added = tables["beyond_factors"].set_index(["target", "factor"])["added"]
    assert added["cbow", "instability"] > 0.8 > added["cbow", "frequency"] > 0.03
    assert added["2020"].index.tolist() == ["frequency", "all"]
    verdicts = tables["beyond_claims"]["verdict"].tolist()
    assert verdicts == ["holds", "holds", "holds", "fails", "fails"]

    inputs = {"tables": sorted(tmp_path.glob("tables/*.tsv")), "vocab": tmp_path / "vocab.tsv"}
    inputs["coverage"] = tmp_path / "tables/coverage.tsv"
    run_script("beyond_report", inputs, {"section": tmp_path / "sections/beyond"})
    ceiling = select_row(tables["beyond_ceiling"], target="cbow", split="further")["r2"]
    assert f"{ceiling:.3f}" in (tmp_path / "tables/latex/beyond_scores.tex").read_text()
    assert (
        "The error reduction is 20.0% [20.0%, 20.0%] for CBOW"
        in Page((tmp_path / "report.html").read_text()).text
    )


def test_verdicts_for_small_gains_and_single_target(tmp_path):
    tables, _ = run_study(tmp_path, {"nonlinear": 0.95, "local": 1.1, "shared": 1}, ["cbow"])
    claims = tables["beyond_claims"]
    assert claims["verdict"].tolist() == ["holds", "fails", "fails", "not applicable", "holds"]
    assert claims["measured"][3].startswith("Does not apply")
