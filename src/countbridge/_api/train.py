"""Train word vectors on a corpus, from text to a space."""

import shutil
import subprocess
import tempfile
from itertools import compress
from pathlib import Path

from scipy import sparse

from countbridge._api.corpus import tokenize_corpus
from countbridge._counting.cooccurrence import count_cooccurrences, weight_scale
from countbridge._counting.stream import prepared_chunks
from countbridge._counting.vocabulary import build_vocabulary
from countbridge._counting.weighting import weigh
from countbridge._errors import CountbridgeError, warn
from countbridge._space import Space, row_norms
from countbridge._specs import TextSpec
from countbridge._storage.corpus import Corpus
from countbridge._storage.glove_python import read_solution, write_problem
from countbridge._threads import thread_count
from countbridge._training import glove_python_step
from countbridge._training.glove_native import train_glove
from countbridge._training.model import NO_PAIRS, TrainedModel, word_vectors
from countbridge._training.specs import TrainSpec, ViewSpec
from countbridge._training.svd import decompose
from countbridge._vocab import Tokens, Vocabulary

_HOW_TO_GET_GLOVE_PYTHON = (
    "point --glove-python at a Python 3.8 that has glove-python-binary, or use --backend native"
)


def train_vectors(
    corpus: Corpus,
    spec: TrainSpec,
    view: ViewSpec,
    *,
    text: TextSpec,
    min_count: int,
    threads: int | None = None,
    glove_python: str = "python3.8",
) -> Space:
    """`glove_python` is the interpreter that runs that backend."""
    threads = thread_count(threads)
    if spec.backend == "glove-python":
        _check_glove_python(glove_python)
    with tokenize_corpus(corpus, text, threads) as tokens:
        vocab = build_vocabulary(tokens, min_count)
        model = _train(tokens, vocab, spec, threads, glove_python)
    vectors = word_vectors(model, view)
    learnt = row_norms(vectors) > 0
    if not learnt.all():
        warn(
            f"{len(vocab) - learnt.sum():,} of {len(vocab):,} words have no context to learn from "
            f"and are left out, such as {vocab.words[learnt.argmin()]!r:.60}"
        )
    return Space(compress(vocab.words, learnt), vectors[learnt])


def run_glove_python(
    counts: sparse.csr_array, scale: int, spec: TrainSpec, threads: int, python: str
) -> TrainedModel:
    with tempfile.TemporaryDirectory(prefix="countbridge-") as folder:
        problem, solution = Path(folder, "problem.npz"), Path(folder, "vectors.npz")
        write_problem(problem, counts, scale, spec)
        workers = 1 if spec.reproducible else threads
        finished = subprocess.run(
            [python, "-I", glove_python_step.__file__, problem, solution, str(workers)],
            capture_output=True,
            text=True,
            errors="replace",
        )
        if finished.returncode:
            *_, cause = f"exit status {finished.returncode}\n{finished.stderr}".strip().split("\n")
            cause = cause.removeprefix("countbridge: error: ")
            raise CountbridgeError(f"glove-python failed ({cause}); try --backend native")
        return read_solution(solution, counts.shape[0], spec.dim)


def _train(
    tokens: Tokens, vocab: Vocabulary, spec: TrainSpec, threads: int, glove_python: str
) -> TrainedModel:
    if spec.backend == "gensim":
        from countbridge._training.word2vec import train_word2vec  # gensim is slow to import

        return train_word2vec(
            lambda: prepared_chunks(tokens, vocab, spec.context), len(vocab), spec, threads
        )
    counts = count_cooccurrences(tokens, vocab, spec.context, threads)
    if not counts.nnz:
        raise CountbridgeError(NO_PAIRS)
    scale = weight_scale(spec.context)
    if spec.model == "svd":
        return decompose(weigh(counts, scale, spec.weight), spec.dim, spec.seed)
    if spec.backend == "native":
        return train_glove(counts, scale, spec, threads)
    return run_glove_python(counts, scale, spec, threads, glove_python)


def _check_glove_python(python: str) -> None:
    if not shutil.which(python):
        raise CountbridgeError(f"{python}: no such program; {_HOW_TO_GET_GLOVE_PYTHON}")
    if subprocess.run(
        [python, "-I", "-c", "from glove import Glove"], capture_output=True
    ).returncode:
        raise CountbridgeError(f"{python}: cannot import glove; {_HOW_TO_GET_GLOVE_PYTHON}")
