"""One linear map for all targets. Each keeps only a rotation, a scale and an offset of its own."""

from collections.abc import Mapping
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orthogonal_procrustes

from countbridge._errors import warn
from countbridge._native.matrices import unit_rows
from countbridge._solvers.problem import Problem, Split
from countbridge._solvers.sgd_tuning import tune_sgd
from countbridge._solvers.spec import Grid
from countbridge._studies.beyond.linear import Map, Matrix, digest, stacked_map
from countbridge._studies.bollegala.pair import PairProblem

_ROUNDS = 10
_FEWEST_WORDS = 10


def shared_map(
    problems: Mapping[str, PairProblem], grid: Grid, seed: int, threads: int
) -> dict[str, Map]:
    """The map as each target sees it. The problems have one source."""
    split, source = _common_split(problems), next(iter(problems.values())).source
    if len(split.train) < _FEWEST_WORDS or not len(split.validation):
        warn("the targets have too few words in common to share a map")
        return {}
    offsets = {name: each.targets[split.train].mean(axis=0) for name, each in problems.items()}
    spaces = {name: each.targets - offsets[name] for name, each in problems.items()}
    consensus, rotations = _aligned(list(spaces.values()), split.train)
    _, best = tune_sgd(Problem(unit_rows(source), consensus, split), grid, seed, threads)
    problem = Problem(source, consensus, split)
    known = digest(problem, best.l2, best.passes, seed, threads)
    settings, predicted = stacked_map(problem, known)
    maps = {}
    for (name, space), rotation in zip(spaces.items(), rotations, strict=True):
        turned = predicted @ rotation.T
        seen = turned[split.train].astype(np.float64)
        scale = float(np.vdot(seen, space[split.train]) / (np.vdot(seen, seen) or 1))
        maps[name] = Map(settings, scale * turned + offsets[name])
    return maps


def _aligned(spaces: list[Matrix], rows: NDArray[np.int64]) -> tuple[Matrix, list[Matrix]]:
    """The mean of centred spaces once they are turned to agree on these rows, and each rotation.

    This is generalised Procrustes analysis. Each space counts alike, whatever its scale.
    """
    width = max(space.shape[1] for space in spaces)
    scaled = [space / (np.linalg.norm(space[rows]) / len(rows) ** 0.5 or 1) for space in spaces]
    padded = [np.pad(space[rows], ((0, 0), (0, width - space.shape[1]))) for space in scaled]
    mean = padded[0]
    for _ in range(_ROUNDS):
        turns = [orthogonal_procrustes(space, mean)[0] for space in padded]
        mean = np.mean([space @ turn for space, turn in zip(padded, turns, strict=True)], axis=0)
    rotations = [turn[: space.shape[1]] for space, turn in zip(spaces, turns, strict=True)]
    turned = [space @ rotation for space, rotation in zip(scaled, rotations, strict=True)]
    return np.mean(turned, axis=0), rotations


def _common_split(problems: Mapping[str, PairProblem]) -> Split:
    """Targets from files have splits of their own, and no target's test word may be seen."""
    splits = [problem.split for problem in problems.values()]
    train = reduce(np.intersect1d, (split.train for split in splits))
    usable = reduce(np.intersect1d, (np.union1d(each.train, each.validation) for each in splits))
    return Split(train, np.setdiff1d(usable, train), train[:0])
