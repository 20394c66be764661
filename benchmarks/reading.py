"""The time to read each kind of file, over that of an earlier revision's code, in one run.

Each side reads in a process of its own, and the two take turns. The shortest time counts.
"""

import html
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import _common
import numpy as np
import pandas as pd

import countbridge as cb

TURNS = 3
TIMER = """
import sys, timeit, warnings
import countbridge as cb
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
warnings.simplefilter("ignore")
print(min(timeit.repeat(sys.argv[1], globals=globals(), number=1, repeat=4)))
"""
READERS = {
    "plain text": "tokenize_corpus('corpus.txt')",
    "a folder of 5,000 files": "tokenize_corpus('folder')",
    "CSV": "tokenize_corpus('corpus.csv', TextSpec(field='text'))",
    "TSV": "tokenize_corpus('corpus.tsv', TextSpec(field='text'))",
    "JSON Lines": "tokenize_corpus('corpus.jsonl', TextSpec(field='text'))",
    "Parquet": "tokenize_corpus('corpus.parquet', TextSpec(field='text'))",
    "CSV, with wrapped cells": "tokenize_corpus('wrapped.csv', TextSpec(field='text'))",
    "wrapped text": "tokenize_corpus('wrapped.txt')",
    "HTML": "tokenize_corpus('corpus.html')",
    "vertical text": "tokenize_corpus('corpus.vert')",
    "vectors as text": "cb.read_vectors('vectors.txt')",
    "vectors as CSV": "cb.read_vectors('vectors.csv')",
    "analogies": "cb.evaluate(cb.Space(['a'], [[1]]), 'google')",
}


def write_files(corpus: Path, folder: Path) -> None:
    (folder / "corpus.txt").symlink_to(corpus.resolve())
    lines = corpus.read_text("utf-8").split("\n")
    frame = pd.DataFrame({"text": lines}).rename_axis("id").reset_index()
    frame.to_csv(folder / "corpus.csv", index=False)
    frame.to_csv(folder / "corpus.tsv", index=False, sep="\t")
    frame.to_json(folder / "corpus.jsonl", orient="records", lines=True)
    frame.to_parquet(folder / "corpus.parquet")
    texts = [" ".join(lines[at : at + 20]) for at in range(0, len(lines) // 3, 20)]
    wrapped = [textwrap.fill(text, 70) for text in texts]
    pd.DataFrame({"text": wrapped}).to_csv(folder / "wrapped.csv")
    marked = {
        "wrapped.txt": "\n\n".join(wrapped),
        "corpus.html": "".join(f"<p class='a'>\n{html.escape(text)}\n</p>\n" for text in wrapped),
        "corpus.vert": "".join(
            "\n".join(["<s>", *(f"{word}\tNN" for word in line.split()), "</s>\n"])
            for line in lines[: len(lines) // 5]
        ),
    }
    for name, text in marked.items():
        (folder / name).write_text(text, "utf-8")
    (folder / "folder").mkdir()
    for at in range(5000):
        (folder / f"folder/{at}.txt").write_text("\n".join(lines[20 * at : 20 * at + 20]), "utf-8")
    values = np.random.default_rng(0).normal(size=(20_000, 100))
    for name in "vectors.txt", "vectors.csv":
        cb.write_vectors(cb.Space(map("w{}".format, range(len(values))), values), folder / name)


def seconds(source: Path, statement: str, folder: Path) -> float:
    command, env = [sys.executable, "-c", TIMER, statement], {"PYTHONPATH": str(source)}
    return float(subprocess.check_output(command, cwd=folder, env=os.environ | env))


def main() -> None:
    parser = _common.parser(__doc__)
    parser.add_argument("revision", help="the peer, as git names it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), []
        _common.unpack(arguments.revision, folder / "peer")
        write_files(arguments.corpus, folder)
        sources = _common.ROOT / "src", folder / "peer/src"
        for kind, statement in READERS.items():
            times = [[seconds(each, statement, folder) for each in sources] for _ in range(TURNS)]
            ours, peer = np.min(times, axis=0)
            rows.append({"file": kind, "ours": ours, "peer": peer, "ratio": ours / peer})
        _common.show(rows)


if __name__ == "__main__":
    main()
