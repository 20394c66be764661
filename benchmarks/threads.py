"""How far each stage can use a whole node, predicted on any machine.

A stage is run once on one thread. It is then run as if on 32, but with its tasks one after another,
and timed. The prediction deals those tasks to the threads as they fall free, and adds the cost of
handing each over. It knows nothing of memory's bandwidth, or of Python within the tasks.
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

from countbridge._counting.cooccurrence import Scratch, count_on_disk
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._counting.weighting import weigh
from countbridge._solvers.exact import ExactSolver
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import build_vocabulary
from countbridge._training import glove, native_word2vec, svd
from countbridge._training.spec import paper_spec

NODE, SHARES = 32, (0.5, 1)  # of the node
HANDOVER_SECONDS = 25e-6  # it holds Python's lock, so no two overlap


@dataclass
class Recorder:
    """Stands in for the threads. A task may itself hand out tasks."""

    saved: np.ndarray = field(default_factory=lambda: np.zeros(len(SHARES)))
    barriers: list[list[float]] = field(default_factory=list)  # the times of innermost tasks

    def map(
        self, function: Callable[[Any], Any], items: Iterable[Any], threads: int
    ) -> Iterator[Any]:
        if threads == 1:
            yield from map(function, items)
            return
        times, barriers = [], len(self.barriers)
        for item in items:
            before = self.saved.copy()
            seconds, result = _common.timed(lambda item=item: function(item))
            times.append(seconds - (self.saved - before))
            yield result
        for at, share in enumerate(SHARES if times else ()):
            tasks, is_inner = [each[at] for each in times], len(self.barriers) == barriers
            workers = max(1, int(threads * share)) if is_inner else threads
            self.saved[at] += sum(tasks) - makespan(tasks, workers) - HANDOVER_SECONDS * len(tasks)
        if times and len(self.barriers) == barriers:
            self.barriers.append([each[0] for each in times])


def makespan(tasks: list[float], threads: int) -> float:
    ends = [0.0] * threads
    for task in tasks:
        heapq.heapreplace(ends, ends[0] + task)
    return max(ends)


def predicted(stage: Callable[[int], object]) -> dict[str, float]:
    recorder, (alone, _) = Recorder(), _common.timed(lambda: stage(1))
    stand_ins = {
        "map_in_threads": recorder.map,
        "run_in_threads": lambda *a: list(recorder.map(*a)),
    }
    with ExitStack() as patches:
        for module in [
            each for name, each in sys.modules.items() if name.startswith("countbridge._")
        ]:
            for name in stand_ins.keys() & vars(module).keys():
                patches.enter_context(mock.patch.object(module, name, stand_ins[name]))
        seconds, _ = _common.timed(lambda: stage(NODE))
    work = [sum(tasks) for tasks in recorder.barriers]
    speed_ups = {
        f"at {NODE * share:.0f}": alone / (seconds - saved)
        for share, saved in zip(SHARES, recorder.saved, strict=True)
    }
    return {
        "one thread, s": alone,
        "serial share": 1 - sum(work) / seconds,
        "tasks": np.average(list(map(len, recorder.barriers)), weights=work),
        "longest / mean": np.average(
            [max(each) / np.mean(each) for each in recorder.barriers], weights=work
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
        return count_on_disk(tokens, vocab, ContextSpec(), Scratch(None, 8 * 10**9, threads))

    counts = count(arguments.threads).matrix.as_csr()
    ppmi = weigh(counts, 1, WeightSpec())
    targets = svd.decompose(ppmi, 100, 0, arguments.threads).words

    def word2vec(model: str) -> Callable[[int], object]:
        return lambda threads: native_word2vec.train(tokens, vocab, paper_spec(model, 100), threads)

    stages = {
        "count": count,
        "sgns": word2vec("sgns"),
        "cbow": word2vec("cbow"),
        "glove": lambda threads: glove.train(counts, 1, paper_spec("glove", 100), threads),
        "svd": lambda threads: svd.decompose(ppmi, 100, 0, threads),
        "exact": lambda threads: ExactSolver(ppmi, threads=threads).solve(targets, 0.01),
    }
    _common.show(
        [{"stage": name, **predicted(stages[name])} for name in arguments.stages or stages]
    )


if __name__ == "__main__":
    main()
