"""Synthetic results with known effects, in the workflow's folder layout."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scripts import run_script

from countbridge._evaluation.catalogue import CATALOGUE, METRICS
from countbridge._io.folders import write_folder
from countbridge._io.tsv import write_table
from countbridge._solvers.linear_map import LinearMap, write_fit
from countbridge._studies.bollegala.tables import read_tables
from countbridge._training.model import TRAINED

# Words that could be misread as missing values, quoting, formulas, HTML or TeX.
SPECIAL_WORDS = [
    "null",
    "NA",
    "nan",
    '"',
    "=sum(a)",
    "</script><script>alert(1)",
    "$x$",
    "$\\no{$",
    "漢",
]
DIMENSIONS = 16
ERROR_BY_SOURCE = {"raw": 1.6, "log": 1.0, "ppmi": 1.3}
ERROR_BY_METHOD = {"rand": 2.6, "zero": 2.5, "mean": 1.8, "unit": 0.9}
PASSES = (1, 2, 4, 8)


def write_synthetic_results(root, sources, targets, vocab_size=7500, english=True):
    """Write synthetic inputs under `root`, and run the table scripts on them.

    With `english=False`, the vocabulary covers no benchmark, no word group and little of WordNet.
    """
    rng = np.random.default_rng(0)
    words = [*SPECIAL_WORDS, *(f"w{number}" for number in range(vocab_size - len(SPECIAL_WORDS)))]
    ranks = np.arange(1, vocab_size + 1)
    vocab = pd.DataFrame({"word": words, "count": 10 * vocab_size // ranks, "rank": ranks})
    split_masks = {
        "test": ranks % 10 == 0,
        "validation": ranks % 10 == 1,
        "further": ranks % 10 > 5,
    }
    split = np.select(list(split_masks.values()), list(split_masks), "train")
    pairs = list(product(sources, targets))
    senses = vocab[["word"]].assign(
        pos=rng.choice(["noun", "verb", "adjective", "adverb"], vocab_size),
        senses=rng.integers(1, 9, vocab_size),
    )
    files = {
        "vocab": vocab,
        "split": vocab[["word"]].assign(split=split, in_benchmark=english & (ranks % 10 == 5)),
        "wordnet": senses if english else senses.head(3),
        "tables/availability": pd.DataFrame(
            [("ws", True, ""), ("<b>mturk", False, "put mturk.txt in COUNTBRIDGE_DATA")],
            columns=["benchmark", "available", "note"],
        ),
        "tables/coverage": pd.DataFrame({"target": targets, "kind": "trained"}).assign(
            dimensions=DIMENSIONS, words=vocab_size, word_share=1, token_share=1
        ),
        "tables/benchmarks": _synthetic_scores(pairs, english),
        "tables/curves": pd.DataFrame(
            (
                (*pair, passes, split, 0.1, 0.5 + slope * passes)
                for pair, passes in product(pairs, PASSES)
                for split, slope in (("train", -0.01), ("further", 0.01))
            ),
            columns=["source", "target", "passes", "split", "rmse_per_dim", "relative"],
        ),
    }
    for source, target in pairs:
        error_levels = {"sgd": ERROR_BY_SOURCE[source], "exact": 0.95 * ERROR_BY_SOURCE[source]}
        files[f"pairs/{source}/{target}/errors"] = pd.DataFrame(
            {"word": words, "split": split, "neighbour_rank": rng.geometric(0.3, vocab_size)}
            | {
                method: level * rng.uniform(0.8, 1.2, vocab_size)
                for method, level in (error_levels | ERROR_BY_METHOD).items()
            }
        )
        files[f"pairs/{source}/{target}/tuning"] = _synthetic_tuning(source)
    for name, table in files.items():
        write_table(root / f"{name}.tsv", table, escape_formulas=name not in ("vocab", "split"))
    (root / "provenance.json").write_text(json.dumps({"commit": "abc", "config": {"seed": 0}}))

    inputs = {name: root / f"{name}.tsv" for name in ("vocab", "split")}
    inputs |= {
        "senses": root / "wordnet.tsv",
        "coverage": root / "tables/coverage.tsv",
        "exact": [],
    }
    inputs["errors"] = [root.joinpath("pairs", *pair, "errors.tsv") for pair in pairs]
    inputs["tunings"] = [root.joinpath("pairs", *pair, "tuning.tsv") for pair in pairs]
    for script in ("error_tables", "word_tables"):
        run_script(script, inputs, root / "tables/any.tsv", pairs=pairs, seed=0)
    _write_group_tables(root, pairs, words, english, rng)
    run_script("claims", [], root / "tables/claims.tsv")
    return root


def _write_group_tables(root, pairs, words, english, rng):
    weights = rng.normal(size=(len(words), DIMENSIONS)).astype(np.float32)
    weights[: len(SPECIAL_WORDS), 3] += 4
    weights[20:26, 7] += 4
    groups = {"NA": SPECIAL_WORDS, "$<i>$": [*words[20:26], "absent"]}
    if not english:
        groups = {name: ["absent"] for name in groups}
    write_fit(root / "fit", [(8, LinearMap(weights))], 1e-4, 8)
    inputs = {"vocab": root / "vocab.tsv", "fits": [root / "fit"] * len(pairs)}
    targets = sorted({target for _, target in pairs})
    with write_folder(root / "target", TRAINED) as folder:
        folder.array("vectors", rng.exponential(size=weights.shape).astype(np.float32) ** 2)
    inputs["targets"] = [root / "target"] * len(targets)
    params = {"pairs": pairs, "groups": groups, "figures": [list(groups)], "seed": 0}
    run_script("group_tables", inputs, root / "tables/group_rows.tsv", targets=targets, **params)


def _synthetic_tuning(source):
    """Return trials in which a smaller λ is always better, and more passes help except for RAW."""
    rows = [
        (l2, passes, 1 + l2 + 0.01 * (passes if source == "raw" else -passes), l2 < 1e-4)
        for l2, passes in product((1e-2, 1e-4, 1e-5), PASSES)
    ]
    trials = pd.DataFrame(rows, columns=["l2", "passes", "rmse", "past_grid"])
    chosen = trials.index == trials.query("not past_grid")["rmse"].idxmin()
    return trials.assign(
        chosen=chosen, optimum=trials.index == trials["rmse"].idxmin(), published=False
    )


def _synthetic_scores(pairs, english):
    runs = [
        ("none", target, "original", 0, 0) for target in dict.fromkeys(pair[1] for pair in pairs)
    ]
    for (source, target), setting in product(pairs, ("in_sample", "held_out")):
        for passes in PASSES if source == "log" else PASSES[-1:]:
            runs.append(
                (source, target, setting, passes, -0.04 / passes - 0.1 * (setting == "held_out"))
            )
    rows = []
    for (*run, delta), (name, entry) in product(runs, CATALOGUE.items()):
        score = 0.5 + delta if english else np.nan
        delta = delta if english and run[3] else np.nan
        for metric in METRICS[entry.kind] if name != "mturk" else ():
            coverage = english * entry.items * 3 // 4, entry.items
            intervals = score - 0.05, score + 0.05, delta, delta - 0.02, delta + 0.02
            rows.append(
                (*run, name, metric, score, *coverage, *intervals, 0.5, run[3] == PASSES[-1])
            )
    columns = (
        "source target setting passes benchmark metric score covered total "
        "low high delta delta_low delta_high p chosen"
    )
    return pd.DataFrame(rows, columns=columns.split())


@pytest.fixture(scope="session")
def make_results():
    return write_synthetic_results


@pytest.fixture(scope="session")
def special_words():
    return SPECIAL_WORDS


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    return write_synthetic_results(
        tmp_path_factory.mktemp("results"), list(ERROR_BY_SOURCE), ["sgns", "cbow"]
    )


@pytest.fixture
def study(results):
    return read_tables(results / "tables")
