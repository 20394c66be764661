"""Time, peak memory and disk of each stage, on generated data.

`growth` runs the workflow's steps at 1× and 10× the default corpus; the peer is the 1× run.
`paper` fits and evaluates one pair at the paper's shape. Each stage runs in a process of its own,
for one epoch or pass, with 2 threads where it can use them. Peak memory includes mapped files.
SGD is also run for three passes, which tells a pass's cost from that of reading and writing.
"""

import argparse
import multiprocessing
import runpy
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, nullcontext, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd
from _common import show, timed
from _generated import write_zipfian_text, zipfian_matrix

from countbridge._cli.main import main
from countbridge._counting.spec import WeightSpec
from countbridge._counting.stored import read_explicit, write_explicit
from countbridge._evaluation.benchmarks import read_benchmarks
from countbridge._evaluation.catalogue import benchmark_words
from countbridge._evaluation.downloads import GENSIM_FILES
from countbridge._evaluation.scores import write_scores
from countbridge._evaluation.scoring import score_benchmarks
from countbridge._io.tsv import write_table
from countbridge._solvers.linear_map import read_fit
from countbridge._spaces.space import Space
from countbridge._text.vocabulary import Vocabulary, read_vocab, write_vocab
from countbridge._training.model import TrainedModel, write_trained
from countbridge._training.spec import paper_spec

DEFAULT_TOKENS = 8_400_000
PAPER_SHAPE, PAPER_COLUMNS, PAPER_NONZEROS = (434_804, 434_826), 300, 200_000_000
THREADS, MEMORY = 2, 2 * 10**9
SCRIPTS = Path(__file__).resolve().parents[1] / "workflow" / "scripts"
SPLIT = {"validation": 300, "test": 300, "further": 3000}
VOCAB = {"vocab": "vocab.tsv"}
Stages = dict[str, Callable[[], object]]  # by the name of the output


class Files(list[str]):
    """Like Snakemake's inputs: a list whose items have names."""

    def __init__(self, named: dict[str, str]) -> None:
        super().__init__(filter(None, named.values()))
        vars(self).update(named)
        self.get = named.get


class Params(SimpleNamespace):
    """Like Snakemake's params, which can also be listed."""

    def __iter__(self) -> Iterator[object]:
        return iter(vars(self).values())


def run_script(name: str, out: str, inputs: dict[str, str], **params: object) -> None:
    """Run one of the workflow's scripts on a single shard, without Snakemake."""
    job = SimpleNamespace(
        input=Files(inputs),
        output=Files({"curve": out}),
        params=Params(shard=[0, 1], seed=0, **params),
        wildcards=SimpleNamespace(variant="in_sample"),
        resources=SimpleNamespace(counting_bytes=MEMORY),
        threads=THREADS,
    )
    with patch("countbridge._workflow.step.step", nullcontext):
        runpy.run_path(str(SCRIPTS / f"{name}.py"), {"snakemake": job})


def step(out: str, script: str, inputs: dict[str, str], **params: object) -> Stages:
    return {out: partial(run_script, script, out, inputs, **params)}


def corpus_stages() -> Stages:
    count = f"count --corpus text.txt --out cli_count --min-count 10 --threads {THREADS}"
    cbow = paper_spec("cbow", 100, epochs=1, word2vec_backend="native")
    glove = paper_spec("glove", 100, epochs=1, glove_backend="native")
    return {
        "cli_count": partial(main, count.split()),
        **step("tokens", "tokenize_corpus", {}, files=["text.txt"], text={}),
        **step("vocab.tsv", "vocabulary", {"tokens": "tokens"}, min_count=10),
        **step("counts", "count", VOCAB | {"tokens": "tokens"}, context={}),
        **step("log", "weigh", {"counts": "counts"}, weight={"weighting": "log"}),
        **step("cbow", "train_word2vec", VOCAB | {"tokens": "tokens"}, spec=cbow),
        **step("glove", "train_glove", VOCAB | {"data": "counts"}, spec=glove),
    }


def score_predictions() -> None:
    predicted = read_fit("fit").at().predict(read_explicit("log"), THREADS)
    space = Space(read_vocab("vocab.tsv").words, predicted)
    write_scores("scores", {"fit": score_benchmarks(space, read_benchmarks("sets"), THREADS)})


def pair_stages() -> Stages:
    pair = {"source": "log", "target": "cbow", "split": "split.tsv"}
    no_curve = {"passes": []}
    fits = {"sgd": "fit", "exact": "", "unit_source": "log", "unit": "fit"}
    return {
        **step("split.tsv", "split", VOCAB | {"vectors": ""}, own_benchmarks=[], sizes=SPLIT),
        **step("fit", "fit_sgd", pair | {"tuning": "passes1.tsv"}, curve=no_curve),
        **step("three_passes", "fit_sgd", pair | {"tuning": "passes3.tsv"}, curve=no_curve),
        **step("errors.tsv", "errors", pair | VOCAB | fits),
        "scores": score_predictions,
    }


def generate_paper_pair() -> None:
    rows = PAPER_SHAPE[0]
    write_explicit("log", [zipfian_matrix(*PAPER_SHAPE, PAPER_NONZEROS)], WeightSpec("log"))
    vectors = np.random.default_rng(0).standard_normal((rows, PAPER_COLUMNS), np.float32)
    write_trained("cbow", TrainedModel(vectors), paper_spec("cbow", PAPER_COLUMNS))
    words = [f"w{rank}" for rank in range(rows)]
    words[: 2 * len(benchmark_words()) : 2] = sorted(benchmark_words())
    write_vocab("vocab.tsv", Vocabulary(words, np.arange(rows, 0, -1)))


def measured(stage: Callable[[], object]) -> dict[str, float]:
    with redirect_stdout(StringIO()):
        seconds, _ = timed(stage)
    status = Path("/proc/self/status").read_text()  # ru_maxrss would include the parent's
    return {"seconds": seconds, "peak_mb": int(status.split("VmHWM:")[1].split()[0]) * 1.024e-3}


def in_new_process(stage: Callable[[], object]) -> dict[str, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measured, stage).result()


def run(label: str, generate: Callable[[], object], stages: Stages) -> list[dict[str, object]]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        in_new_process(generate)
        run_script("benchmark_sets", "sets", {}, available=GENSIM_FILES)
        for passes in (1, 3):
            trial = {"l2": 1e-2, "passes": passes, "rmse": 0.0, "chosen": True}
            write_table(f"passes{passes}.tsv", pd.DataFrame([trial]))
        rows: list[dict[str, object]] = []
        for name, stage in stages.items():
            costs = in_new_process(stage)
            disk = sum(file.stat().st_size for file in (Path(name), *Path(name).glob("*")))
            rows.append({"data": label, "output": name, **costs, "disk_mb": disk / 1e6})
        source = read_explicit("log")
        print(f"{label}: {source.shape[0]:,} × {source.shape[1]:,}, {source.nnz:,} non-zeros")
        return rows


def growth() -> list[dict[str, object]]:
    def at(tokens: int) -> list[dict[str, object]]:
        names = sorted(benchmark_words())
        generate = partial(write_zipfian_text, Path("text.txt"), tokens, names)
        return run(f"generated, {tokens:,} tokens", generate, corpus_stages() | pair_stages())

    at(DEFAULT_TOKENS // 100)  # fills the cache of numba
    small, large = at(DEFAULT_TOKENS), at(10 * DEFAULT_TOKENS)
    ratios = (
        b | {"time_ratio": b["seconds"] / a["seconds"]} for a, b in zip(small, large, strict=True)
    )
    return [*small, *ratios]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["growth", "paper"])
    if parser.parse_args().part == "growth":
        show(growth())
    else:
        show(run("generated, the paper's shape", generate_paper_pair, pair_stages()))
