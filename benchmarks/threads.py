"""Predict how each stage scales to a 32-core node, using any machine.

Each stage is first run on one thread. It is then run as if on 32 threads, but with its tasks
executed and timed sequentially. The prediction simulates dynamic scheduling of those tasks, and
adds a dispatch cost per task. It ignores memory bandwidth and GIL contention within tasks.
"""

import heapq
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

import _common
import numpy as np

from countbridge._counting.cooccurrence import CountingResources, count_on_disk
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._counting.weighting import apply_weighting
from countbridge._solvers.exact import ExactSolver
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import build_vocabulary
from countbridge._training import glove, native_word2vec, svd
from countbridge._training.spec import bollegala_spec

NODE_CORES, NODE_FRACTIONS = 32, (0.5, 1)
DISPATCH_SECONDS = 25e-6  # dispatch holds the GIL, so it is serial


@dataclass
class TaskRecorder:
    """A sequential replacement for the thread helpers that times each task. Tasks may be nested."""

    # The predicted seconds saved by parallelism, for each fraction of the node.
    seconds_saved: np.ndarray = field(default_factory=lambda: np.zeros(len(NODE_FRACTIONS)))
    batches: list[list[float]] = field(default_factory=list)  # task times per innermost batch

    def map(
        self, function: Callable[[Any], Any], items: Iterable[Any], threads: int
    ) -> Iterator[Any]:
        if threads == 1:
            yield from map(function, items)
            return
        times, n_batches = [], len(self.batches)
        for item in items:
            before = self.seconds_saved.copy()
            seconds, result = _common.timed(lambda item=item: function(item))
            times.append(seconds - (self.seconds_saved - before))
            yield result
        for i, fraction in enumerate(NODE_FRACTIONS if times else ()):
            tasks, is_inner = (
                [task_times[i] for task_times in times],
                len(self.batches) == n_batches,
            )
            workers = max(1, int(threads * fraction)) if is_inner else threads
            self.seconds_saved[i] += (
                sum(tasks) - makespan(tasks, workers) - DISPATCH_SECONDS * len(tasks)
            )
        if times and len(self.batches) == n_batches:
            self.batches.append([task_times[0] for task_times in times])


def makespan(tasks: list[float], threads: int) -> float:
    """Return the time to finish `tasks` if each goes to the first free thread."""
    ends = [0.0] * threads
    for task in tasks:
        heapq.heapreplace(ends, ends[0] + task)
    return max(ends)


def predict_scaling(stage: Callable[[int], object]) -> dict[str, float]:
    """Run a stage, and return its measured task statistics and predicted speed-ups."""
    recorder, (one_thread_seconds, _) = TaskRecorder(), _common.timed(lambda: stage(1))
    replacements = {
        "map_in_threads": recorder.map,
        "run_in_threads": lambda *a: list(recorder.map(*a)),
    }
    with ExitStack() as patches:
        for module in [
            loaded for name, loaded in sys.modules.items() if name.startswith("countbridge._")
        ]:
            for name in replacements.keys() & vars(module).keys():
                patches.enter_context(mock.patch.object(module, name, replacements[name]))
        seconds, _ = _common.timed(lambda: stage(NODE_CORES))
    work = [sum(tasks) for tasks in recorder.batches]
    speed_ups = {
        f"at {NODE_CORES * fraction:.0f}": one_thread_seconds / (seconds - saved)
        for fraction, saved in zip(NODE_FRACTIONS, recorder.seconds_saved, strict=True)
    }
    return {
        "one thread, s": one_thread_seconds,
        "serial fraction": 1 - sum(work) / seconds,
        "tasks": np.average(list(map(len, recorder.batches)), weights=work),
        "longest / mean": np.average(
            [max(tasks) / np.mean(tasks) for tasks in recorder.batches], weights=work
        ),
        **speed_ups,
    }


def main() -> None:
    parser = _common.parser(__doc__)
    parser.add_argument("--min-count", type=int, default=20)
    parser.add_argument("--stages", nargs="+")
    arguments = parser.parse_args()
    tokens = tokenize_corpus(arguments.corpus)
    vocab = build_vocabulary(tokens, arguments.min_count)

    def count(threads: int) -> Any:
        return count_on_disk(
            tokens, vocab, ContextSpec(), CountingResources(None, 8 * 10**9, threads)
        )

    counts = count(arguments.threads).matrix.as_csr()
    ppmi = apply_weighting(counts, 1, WeightSpec())
    targets = svd.truncated_svd(ppmi, 100, 0, arguments.threads).words

    def word2vec(model: str) -> Callable[[int], object]:
        return lambda threads: native_word2vec.train(
            tokens, vocab, bollegala_spec(model, 100), threads
        )

    stages = {
        "count": count,
        "sgns": word2vec("sgns"),
        "cbow": word2vec("cbow"),
        "glove": lambda threads: glove.train(counts, 1, bollegala_spec("glove", 100), threads),
        "svd": lambda threads: svd.truncated_svd(ppmi, 100, 0, threads),
        "exact": lambda threads: ExactSolver(ppmi, threads=threads).solve(targets, 0.01),
    }
    _common.print_table(
        [{"stage": name, **predict_scaling(stages[name])} for name in arguments.stages or stages]
    )


if __name__ == "__main__":
    main()
