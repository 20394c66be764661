"""The native GloVe beside glove-python: time per epoch, and scores at equal epochs.

Both read the same counts. glove-python's time is taken between its own epoch messages, so its
start-up is left out. MEN comes from the data folder (COUNTBRIDGE_DATA) or by download.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from _common import add_glove_python, parser, show, timed
from scipy import sparse

from countbridge._counting.cooccurrence import count_cooccurrences, weight_scale
from countbridge._evaluation.benchmark_files import load_benchmark
from countbridge._evaluation.scores import compare_scores
from countbridge._evaluation.scoring import score_benchmarks
from countbridge._spaces.space import Space
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import build_vocabulary
from countbridge._training import glove_python_step
from countbridge._training.glove import GloveTrainer
from countbridge._training.glove_python import read_solution, write_problem
from countbridge._training.model import TrainedModel, word_vectors
from countbridge._training.spec import NATIVE, TrainSpec, ViewSpec, paper_spec


def native(
    counts: sparse.csr_array, spec: TrainSpec, threads: int
) -> tuple[list[float], TrainedModel]:
    trainer = GloveTrainer(counts, weight_scale(spec.context), spec.dim, spec.seed, NATIVE)
    seconds = [timed(lambda: trainer.run_epoch(threads))[0] for _ in range(spec.epochs)]
    return seconds, trainer.model()


def peer(
    counts: sparse.csr_array, spec: TrainSpec, threads: int, python: str
) -> tuple[list[float], TrainedModel]:
    """The last epoch has no message after it, so it is not timed."""
    with tempfile.TemporaryDirectory() as folder:
        problem, solution = Path(folder, "problem.npz"), Path(folder, "vectors.npz")
        write_problem(problem, counts, weight_scale(spec.context), spec)
        command = [python, "-Iu", glove_python_step.__file__, problem, solution, str(threads)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            starts = [time.perf_counter() for line in process.stdout if line.startswith("Epoch")]
        return list(np.diff(starts)), read_solution(solution, counts.shape[0], spec.dim)


def main() -> None:
    options = parser(__doc__)
    add_glove_python(options)
    options.add_argument("--score-dim", type=int, default=100, help="for the scores")
    options.add_argument("--epochs", type=int, default=15, help="for the scores")
    arguments = options.parse_args()
    threads, python = arguments.threads, arguments.glove_python
    benchmarks = [load_benchmark(name) for name in ("men", "ws")]
    timing = paper_spec("glove", 300, epochs=2)
    tokens = tokenize_corpus(arguments.corpus, threads=threads)
    vocab = build_vocabulary(tokens, 10)
    counts = count_cooccurrences(tokens, vocab, timing.context, threads)

    ours = native(counts, timing, threads)[0][-1]  # the first epoch compiles
    [theirs], _ = peer(counts, timing, threads, python)
    show(
        [
            {
                "dim": 300,
                "glove-python s/epoch": theirs,
                "native s/epoch": ours,
                "ratio": theirs / ours,
            }
        ]
    )

    spec = paper_spec("glove", arguments.score_dim, epochs=arguments.epochs)
    _, model = native(counts, spec, threads)
    _, tied = peer(counts, spec, threads, python)
    references = score_benchmarks(Space(vocab.words, tied.words), benchmarks)
    rows = []
    for view in (ViewSpec(wc=True), ViewSpec(wc=False)):
        scores = score_benchmarks(Space(vocab.words, word_vectors(model, view)), benchmarks)
        for scored, reference in zip(scores, references, strict=True):
            difference = compare_scores(scored, reference)
            rows.append(
                {
                    "dim": spec.dim,
                    "epochs": spec.epochs,
                    "benchmark": scored.benchmark,
                    "vectors": "w+c (default)" if view.wc else "w",
                    "native": scored.score,
                    "glove-python": reference.score,
                    "difference low": difference.low,
                    "difference high": difference.high,
                }
            )
    show(rows)


if __name__ == "__main__":
    main()
