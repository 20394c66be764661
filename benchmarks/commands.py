"""Time every command and its Python call, on a small and a large real input.

The small corpus is Reuters, with a sample of the news vectors. The large one is given as a folder
of text files, with vectors that are trained on it. Each job stands beside a baseline:
gensim where it does the same, and otherwise plain Python or gensim reading the job's input.
A command's time includes start-up. A call's includes reading its files, but not imports.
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
TEXT = f"--corpus {CORPUS} --field text"


class Job(NamedTuple):
    command: str
    call: Callable[[], object] | None
    baseline: Callable[[], object]


def split_corpus() -> None:
    with open(CORPUS, encoding="utf-8") as lines:
        for line in lines:
            line.lower().split()


def gensim_loads() -> KeyedVectors:
    return KeyedVectors.load_word2vec_format(VECTORS)


def gensim_evaluates() -> None:
    vectors = gensim_loads()
    vectors.evaluate_word_pairs(datapath("wordsim353.tsv"))
    vectors.evaluate_word_analogies(datapath("questions-words.txt"))


def jobs() -> dict[str, Job]:
    """In an order in which each finds its inputs."""
    text = {"corpus": CORPUS, "field": "text"}
    return {
        "count": Job(f"count {TEXT} --out counts", partial(cb.count, **text), split_corpus),
        "train": Job(
            f"train {TEXT} --model sgns --out sgns.txt", partial(cb.train, **text), split_corpus
        ),
        "fit": Job(
            f"fit {TEXT} --vectors {VECTORS} --out map",
            partial(cb.fit, vectors=VECTORS, **text),
            split_corpus,
        ),
        "induce, one word": Job(
            "induce map --corpus notes.txt --words words.txt --out one.txt",
            lambda: cb.load("map").induce("notes.txt", ["wugs"]),
            gensim_loads,
        ),
        "induce, all new words": Job(
            f"induce map {TEXT} --new-words --min-count 5 --out new.txt",
            lambda: cb.load("map").induce(min_count=5, **text),
            split_corpus,
        ),
        "neighbours": Job(
            f"neighbours {VECTORS} --word {WORD}",
            lambda: cb.read_vectors(VECTORS).neighbours(WORD),
            lambda: gensim_loads().most_similar(WORD),
        ),
        "explain": Job(
            f"explain map --word {WORD}", lambda: cb.load("map").explain(word=WORD), gensim_loads
        ),
        "components": Job(
            "explain sgns.txt --components",
            lambda: cb.read_vectors("sgns.txt").components(),
            gensim_loads,
        ),
        "compare": Job(
            f"compare sgns.txt {VECTORS} --out compared",
            partial(cb.compare, "sgns.txt", VECTORS),
            gensim_loads,
        ),
        "align": Job(
            f"align sgns.txt {VECTORS} --out aligned.txt",
            partial(cb.align, "sgns.txt", VECTORS),
            gensim_loads,
        ),
        "contrast": Job(
            f"contrast {TEXT} --by half --unit line --word {WORD} --vectors {VECTORS} --out groups",
            partial(cb.contrast, by="half", unit="line", words=[WORD], vectors=VECTORS, **text),
            split_corpus,
        ),
        "evaluate": Job(
            f"evaluate {VECTORS} --benchmarks ws google",
            partial(cb.evaluate, VECTORS, ["ws", "google"]),
            gensim_evaluates,
        ),
        "init": Job("init project", None, partial(subprocess.run, [sys.executable, "-c", ""])),
    }


def prepare(texts: list[str], vectors: Path | None) -> None:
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
    return _common.cost(_common.ROOT / "src", *shlex.split(job.command))


def measure(size: str) -> list[dict[str, object]]:
    baseline, rows = cache(lambda function: _common.timed(function)[0]), []
    for name, job in jobs().items():
        cost, peer = command_cost(job), baseline(job.baseline)
        call = _common.timed(job.call)[0] if job.call else None
        rows.append({"input": size, "job": name, **cost, "call": call, "baseline": peer})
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
            prepare(texts, vectors)
            if size == "first use":  # each command compiles what those before it did not
                _common.show([{size: name, **command_cost(job)} for name, job in jobs().items()])
            else:
                _common.show(measure(size))


if __name__ == "__main__":
    main()
