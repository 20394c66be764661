"""Time every command and its Python equivalent, on a small and a large real input.

The small corpus is Reuters, with a sample of the Google News vectors. The large corpus is a folder
of text files (--large), with vectors trained on it. Each job has a baseline: gensim if it has the
same feature, and otherwise just reading the job's input with plain Python or gensim. A command's
time includes start-up. A Python call's time includes reading its files, but not imports.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import _common
import pandas as pd
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

import countbridge as cb

CORPUS, VECTORS, WORD = "corpus.csv", "vectors.txt", "government"
CORPUS_FLAGS = f"--corpus {CORPUS} --field text"


class Job(NamedTuple):
    command: str
    call: Callable[[], object] | None
    baseline: Callable[[], object]


def split_corpus() -> None:
    with open(CORPUS, encoding="utf-8") as lines:
        for line in lines:
            line.lower().split()


def load_with_gensim() -> KeyedVectors:
    return KeyedVectors.load_word2vec_format(VECTORS)


def evaluate_with_gensim() -> None:
    vectors = load_with_gensim()
    vectors.evaluate_word_pairs(datapath("wordsim353.tsv"))
    vectors.evaluate_word_analogies(datapath("questions-words.txt"))


def make_jobs() -> dict[str, Job]:
    """Return the jobs, ordered so that each one's inputs are written before it runs."""
    text = {"corpus": CORPUS, "field": "text"}
    return {
        "count": Job(f"count {CORPUS_FLAGS} --out counts", partial(cb.count, **text), split_corpus),
        "train": Job(
            f"train {CORPUS_FLAGS} --model sgns --out sgns.txt",
            partial(cb.train, **text),
            split_corpus,
        ),
        "fit": Job(
            f"fit {CORPUS_FLAGS} --vectors {VECTORS} --out map",
            partial(cb.fit, vectors=VECTORS, **text),
            split_corpus,
        ),
        "induce, one word": Job(
            "induce map --corpus notes.txt --words words.txt --out one.txt",
            lambda: cb.load("map").induce("notes.txt", ["wugs"]),
            load_with_gensim,
        ),
        "induce, all new words": Job(
            f"induce map {CORPUS_FLAGS} --new-words --min-count 5 --out new.txt",
            lambda: cb.load("map").induce(min_count=5, **text),
            split_corpus,
        ),
        "neighbours": Job(
            f"neighbours {VECTORS} --word {WORD}",
            lambda: cb.read_vectors(VECTORS).neighbours(WORD),
            lambda: load_with_gensim().most_similar(WORD),
        ),
        "explain": Job(
            f"explain map --word {WORD}",
            lambda: cb.load("map").explain(word=WORD),
            load_with_gensim,
        ),
        "components": Job(
            "explain sgns.txt --components",
            lambda: cb.read_vectors("sgns.txt").components(),
            load_with_gensim,
        ),
        "compare": Job(
            f"compare sgns.txt {VECTORS} --out compared",
            partial(cb.compare, "sgns.txt", VECTORS),
            load_with_gensim,
        ),
        "align": Job(
            f"align sgns.txt {VECTORS} --out aligned.txt",
            partial(cb.align, "sgns.txt", VECTORS),
            load_with_gensim,
        ),
        "contrast": Job(
            f"contrast {CORPUS_FLAGS} --by half --unit line --word {WORD} "
            f"--vectors {VECTORS} --out groups",
            partial(cb.contrast, by="half", unit="line", words=[WORD], vectors=VECTORS, **text),
            split_corpus,
        ),
        "evaluate": Job(
            f"evaluate {VECTORS} --benchmarks ws google",
            partial(cb.evaluate, VECTORS, ["ws", "google"]),
            evaluate_with_gensim,
        ),
        "init": Job("init project", None, partial(subprocess.run, [sys.executable, "-c", ""])),
    }


def write_inputs(texts: list[str], vectors: Path | None) -> None:
    """Write the inputs into the working folder."""
    frame = pd.DataFrame({"text": texts})
    frame.assign(half=frame.index % 2).to_csv(CORPUS, index=False)
    Path("notes.txt").write_text("The wugs were sold at the market for a high price.\n")
    Path("words.txt").write_text("wugs\n")
    if vectors:
        Path(VECTORS).symlink_to(vectors)
    else:
        cb.write_vectors(cb.train(CORPUS, "svd", 300, min_count=10, field="text"), VECTORS)


def command_cost(job: Job) -> dict[str, float]:
    return _common.measure_command(_common.ROOT / "src", *shlex.split(job.command))


def measure(size: str) -> list[dict[str, object]]:
    time_baseline, rows = cache(lambda function: _common.timed(function)[0]), []
    for name, job in make_jobs().items():
        cost, baseline_seconds = command_cost(job), time_baseline(job.baseline)
        call_seconds = _common.timed(job.call)[0] if job.call else None
        rows.append(
            {"input": size, "job": name, **cost, "call": call_seconds, "baseline": baseline_seconds}
        )
    return rows


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("--large", type=Path, help="a folder of text files, such as ECCO-TCP's")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    stories = _common.reuters(arguments.nltk_data)
    news = (arguments.nltk_data / _common.NEWS_VECTORS).resolve()
    inputs = {"first use": (stories[:2000], news), "small": (stories, news)}
    if arguments.large:
        files = sorted(path for path in arguments.large.rglob("*") if path.is_file())
        inputs["large"] = [path.read_text("utf-8") for path in files], None
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "compiled")
        for size, (texts, vectors) in inputs.items():
            (folder / size).mkdir(parents=True)
            os.chdir(folder / size)
            write_inputs(texts, vectors)
            if size == "first use":  # includes compiling the kernels that earlier commands did not
                _common.print_table(
                    [{size: name, **command_cost(job)} for name, job in make_jobs().items()]
                )
            else:
                _common.print_table(measure(size))


if __name__ == "__main__":
    main()
