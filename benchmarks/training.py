"""Time `countbridge train` beside the fastest other trainers, as whole commands.

All read the default corpus, cut into words of a to z in shuffled lines of up to 100, and write
vectors as text. word2vec runs on one core, and GloVe on `--threads`. Ours runs with three seeds,
before and after the peer, since a machine's speed drifts. It needs Linux.
"""

import random
import re
import subprocess
import sys
import tempfile
from contextlib import chdir, nullcontext
from functools import partial
from pathlib import Path

import _common
import pandas as pd

GENSIM = """{python} -c "from gensim.models import Word2Vec
Word2Vec(corpus_file='text', sg={sg}, alpha={alpha}, vector_size={dim}, min_count=10, workers=1
).wv.save_word2vec_format('vectors.txt')"
"""
PWORD2VEC = (
    "{path} -train text -output vectors.txt -size {dim} -min-count 10 -iter 5 -threads 1 -debug 0"
)
STANFORD = """
{path}/vocab_count -min-count 10 < text > vocab
{path}/cooccur -vocab-file vocab -window-size 5 -memory 4 < text > pairs
{path}/shuffle -memory 4 < pairs > shuffled
{path}/glove -input-file shuffled -vocab-file vocab -save-file vectors -vector-size {dim} \
    -x-max 10 -iter 15 -threads {threads}
"""
OURS = (
    "{python} -m countbridge train --corpus text --tokenized --min-count 10 --out vectors.txt "
    "--model {model} --dim {dim} --threads {threads} --seed {seed}"
)
LINE_WORDS = 100


def plain_text(corpus: Path) -> str:
    """A text that every program cuts into the same words, and reads in no telling order."""
    lines = []
    for line in corpus.read_text("utf-8").lower().split("\n"):
        words = re.findall("[a-z]+", line)
        lines += [" ".join(words[at : at + LINE_WORDS]) for at in range(0, len(words), LINE_WORDS)]
    random.Random(0).shuffle(lines)
    return "\n".join(lines) + "\n"


def measure(command: str, threads: int) -> dict[str, float]:
    run = partial(subprocess.run, ["bash", "-ec", command], check=True, capture_output=True)
    with _common.one_core() if threads == 1 else nullcontext():
        seconds, _ = _common.timed(run)
    return {"seconds": seconds, "score": _common.four_scores("vectors.txt")["mean"]}


def against(model: str, dim: int, threads: int, name: str, peer: str) -> dict[str, object]:
    ours = partial(OURS.format, python=sys.executable, model=model, dim=dim, threads=threads)
    subprocess.run(["bash", "-c", ours(seed=0) + " --epochs 1"], capture_output=True)  # compiles
    first, theirs = measure(ours(seed=0), threads), measure(peer, threads)
    runs = pd.DataFrame([first, *(measure(ours(seed=seed), threads) for seed in (1, 2))])
    row = {"model": model, "dim": dim, **runs.mean(), "range": runs.score.max() - runs.score.min()}
    row |= {"peer": name, **{f"its {key}": value for key, value in theirs.items()}}
    return row | {"speed-up": theirs["seconds"] / runs.seconds.mean()}


def main() -> None:
    parser = _common.parser(__doc__)
    parser.add_argument("--pword2vec", type=Path, help="the built program of IntelLabs/pWord2Vec")
    parser.add_argument("--glove", type=Path, help="the folder of stanfordnlp/GloVe's programs")
    parser.add_argument("--models", nargs="+", default=["sgns", "cbow", "glove"])
    arguments = parser.parse_args()
    gensim = partial(GENSIM.format, python=sys.executable, dim=100)
    cases = [
        ("sgns", 100, 1, "gensim", gensim(sg=1, alpha=0.025)),
        ("cbow", 100, 1, "gensim", gensim(sg=0, alpha=0.05)),
    ]
    if arguments.pword2vec:
        command = partial(PWORD2VEC.format, path=arguments.pword2vec.resolve())
        cases += [("sgns", dim, 1, "pWord2Vec", command(dim=dim)) for dim in (100, 300)]
    if arguments.glove:
        stanford = STANFORD.format(
            path=arguments.glove.resolve(), dim=100, threads=arguments.threads
        )
        cases.append(("glove", 100, arguments.threads, "Stanford", stanford))
    text = plain_text(arguments.corpus)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("text").write_text(text)
        _common.show([against(*case) for case in cases if case[0] in arguments.models])


if __name__ == "__main__":
    main()
