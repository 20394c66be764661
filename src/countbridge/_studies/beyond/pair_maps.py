"""The three maps that a pair has of its own."""

from collections.abc import Mapping

from countbridge._native.matrices import unit_rows
from countbridge._solvers.problem import Problem
from countbridge._solvers.products import multiply
from countbridge._solvers.stored import Fit
from countbridge._studies.beyond.linear import Map, best_of, digest, stacked_map
from countbridge._studies.beyond.local import by_frequency, by_neighbourhood
from countbridge._studies.beyond.nonlinear import with_network


def pair_maps(problem: Problem, fits: Mapping[str, Fit], seed: int, threads: int) -> dict[str, Map]:
    """The maps by method. `fits` are the first study's, by the names of their methods."""
    known = digest(problem, fits["sgd_unit"].l2, fits["sgd_unit"].passes, seed, threads)
    linear = [stacked := stacked_map(problem, known)]
    for method, fit in fits.items():
        source = unit_rows(problem.source) if method == "sgd_unit" else problem.source
        linear.append(Map(method, multiply(source, fit.weights(), threads)))
    # The study's own fits have seen their training words, so nothing can be learnt on top of them.
    banded = by_frequency(problem, known, stacked)
    return {
        "linear": best_of(problem, linear),
        "nonlinear": with_network(problem, known, banded, seed),
        "local": by_neighbourhood(problem, known, banded, seed),
    }
