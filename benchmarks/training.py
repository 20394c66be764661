"""Compare the end-to-end time of `countbridge train` with the fastest other trainers.

All trainers read the default corpus, tokenised into lower-case ASCII words in shuffled lines of up
to 100 words, and write vectors as text. word2vec runs on one core, and GloVe on `--threads`. Ours
runs with three seeds, before and after the baseline, because machine speed drifts. Requires Linux.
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
WORDS_PER_LINE = 100


def plain_text(corpus: Path) -> str:
    """Return the corpus as shuffled lines that every trainer tokenises identically."""
    lines = []
    for line in corpus.read_text("utf-8").lower().split("\n"):
        words = re.findall("[a-z]+", line)
        lines += [
            " ".join(words[i : i + WORDS_PER_LINE]) for i in range(0, len(words), WORDS_PER_LINE)
        ]
    random.Random(0).shuffle(lines)
    return "\n".join(lines) + "\n"


def measure(command: str, threads: int) -> dict[str, float]:
    run = partial(subprocess.run, ["bash", "-ec", command], check=True, capture_output=True)
    with _common.one_core() if threads == 1 else nullcontext():
        seconds, _ = _common.timed(run)
    return {"seconds": seconds, "score": _common.score_on_benchmarks("vectors.txt")["mean"]}


def compare(model: str, dim: int, threads: int, name: str, baseline: str) -> dict[str, object]:
    """Time and score our trainer and the shell command `baseline`, and return a table row."""
    ours = partial(OURS.format, python=sys.executable, model=model, dim=dim, threads=threads)
    subprocess.run(["bash", "-c", ours(seed=0) + " --epochs 1"], capture_output=True)  # warm-up
    first, theirs = measure(ours(seed=0), threads), measure(baseline, threads)
    runs = pd.DataFrame([first, *(measure(ours(seed=seed), threads) for seed in (1, 2))])
    row = {"model": model, "dim": dim, **runs.mean(), "range": runs.score.max() - runs.score.min()}
    row |= {"baseline": name, **{f"baseline {key}": value for key, value in theirs.items()}}
    return row | {"speed-up": theirs["seconds"] / runs.seconds.mean()}


def main() -> None:
    parser = _common.parser(__doc__)
    parser.add_argument("--pword2vec", type=Path, help="path to the IntelLabs/pWord2Vec executable")
    parser.add_argument("--glove", type=Path, help="folder of the stanfordnlp/GloVe executables")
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
        _common.print_table([compare(*case) for case in cases if case[0] in arguments.models])


if __name__ == "__main__":
    main()
