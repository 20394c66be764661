"""Time, peak memory and disk of each stage, on generated data.

`growth` runs the workflow's steps at 1× and 10× the default corpus; the peer is the 1× run.
`paper` fits and evaluates one pair at the paper's shape. Each stage runs in a process of its own,
for one epoch or pass, with 2 threads where it can use them. Peak memory includes mapped files.
"""

import argparse
import multiprocessing
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from _common import show, timed
from _generated import write_zipfian_text, zipfian_matrix

from countbridge._api.corpus import store_tokens
from countbridge._api.count import count_corpus
from countbridge._catalogue import GENSIM_FILES, benchmark_words
from countbridge._pipeline import benchmark_sets, counts, errors, explicit, fit_sgd, scores
from countbridge._pipeline.coerce import plain
from countbridge._pipeline.pair import PairFiles
from countbridge._pipeline.split import make_split
from countbridge._pipeline.train_word2vec import word2vec_step
from countbridge._pipeline.vocabulary import cut_vocabulary
from countbridge._specs import ContextSpec, TextSpec
from countbridge._storage.counts import read_counts
from countbridge._storage.matrices import read_explicit, write_explicit, write_trained
from countbridge._storage.tables import write_table
from countbridge._storage.vocab import write_vocab
from countbridge._training.glove_native import train_glove
from countbridge._training.specs import paper_spec
from countbridge._vocab import Vocabulary

DEFAULT_TOKENS = 8_400_000
PAPER_SHAPE, PAPER_COLUMNS, PAPER_NONZEROS = (434_804, 434_826), 300, 200_000_000
THREADS, MEMORY = 2, 2 * 10**9
PAIR = PairFiles("log", "cbow", "split.tsv")
Stages = dict[str, Callable[[], object]]  # by the name of the output


def glove_epoch() -> None:
    spec = paper_spec("glove", 100, epochs=1, glove_backend="native")
    write_trained(
        "glove", {"vectors": train_glove(*read_counts("counts"), spec, THREADS).words}, {}
    )


def corpus_stages() -> Stages:
    count = {"threads": THREADS, "memory": MEMORY}
    cbow = paper_spec("cbow", 100, epochs=1, reproducible=False)
    context = plain(ContextSpec())
    return {
        "cli_count": partial(
            count_corpus, "text.txt", "cli_count", text=TextSpec(), window=5, min_count=10, **count
        ),
        "tokens": partial(store_tokens, "text.txt", TextSpec(), "tokens", THREADS),
        "vocab.tsv": partial(cut_vocabulary, "tokens", 10, "vocab.tsv"),
        "counts": partial(
            counts.count_shard, "tokens", "vocab.tsv", context, "counts", shard=(0, 1), **count
        ),
        "log": partial(explicit.weigh_counts, "counts", {"weighting": "log"}, "log"),
        "cbow": partial(word2vec_step, "tokens", "vocab.tsv", cbow, "cbow", THREADS),
        "glove": glove_epoch,
    }


def pair_stages() -> Stages:
    shard = {"shard": 0, "shards": 1, "without_benchmark_words": False, "curve": [], "code": ""}
    fits = {"sgd": "fit", "exact": None, "unit_source": "log", "unit": "fit"}
    run = {"seed": 0, "threads": THREADS}
    return {
        "split.tsv": partial(
            make_split, "vocab.tsv", [], "split.tsv", validation=300, test=300, seed=0
        ),
        "fit": partial(fit_sgd.fit_shard, PAIR, "tuning.tsv", "fit", **shard, **run),
        "errors.tsv": partial(
            errors.measure_errors, PAIR, "errors.tsv", vocab="vocab.tsv", **fits, **run
        ),
        "scores": partial(
            scores.score_predicted, "log", {"fit": "fit"}, "vocab.tsv", "sets", "scores", THREADS
        ),
    }


def generate_paper_pair() -> None:
    rows = PAPER_SHAPE[0]
    write_explicit("log", [zipfian_matrix(*PAPER_SHAPE, PAPER_NONZEROS)], {})
    vectors = np.random.default_rng(0).standard_normal((rows, PAPER_COLUMNS), np.float32)
    write_trained("cbow", {"vectors": vectors}, {})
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
        benchmark_sets.gather_benchmarks(GENSIM_FILES, "sets")
        one_pass = {"l2": [1e-2], "passes": [1], "rmse": [0.0], "chosen": [True]}
        write_table("tuning.tsv", pd.DataFrame(one_pass))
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
