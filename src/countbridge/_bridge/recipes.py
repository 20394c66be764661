"""The recipes by which `fit` learns a map."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from countbridge._bridge.assembly import Learnt
from countbridge._bridge.context_map import ContextMap
from countbridge._bridge.fitted import Layout, Spelling
from countbridge._bridge.material import Material
from countbridge._bridge.packed import Packed
from countbridge._bridge.spec import Recipe
from countbridge._bridge.spelling_map import learn_spelling
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._solvers.problem import Problem
from countbridge._solvers.sgd import Descent, descend
from countbridge._solvers.sgd_tuning import tune_sgd
from countbridge._solvers.spec import Grid

_PAPER_GRID = Grid(passes=(1, 2, 4, 8, 16), tuning_columns=32)


@dataclass(frozen=True)
class Steps:
    """How a recipe counts, and how it learns: from the material, and whether to use spelling."""

    learn: Callable[[Material, bool], Learnt]
    context: ContextSpec
    weight: WeightSpec | None
    layout: Layout | None
    centred: bool  # whether predictions start from the mean direction
    with_unseen: bool  # whether words that the corpus lacks are contexts too


def _learn_as_the_paper(material: Material, spelling: bool) -> Learnt:
    """Bollegala et al.: SGD from LOG counts to the vectors as they are, as in the study."""
    words, seed, threads = material.words, material.seed, material.judge.threads
    targets = material.joined.vectors(material.judge.words[: len(words)])
    problem = Problem(material.rows[words], targets, material.split)
    _, (l2, passes, _) = tune_sgd(problem, _PAPER_GRID, seed, threads)
    trial, final = (
        Packed(descend(Descent(problem.source, targets, rows, l2, seed, threads), [passes])[passes])
        for rows in (problem.split.train, np.arange(len(words)))
    )
    return Learnt(trial, final, l2, passes, len(words))


def _learn_best(material: Material, spelling: bool) -> Learnt:
    # Spelling needs the most memory, so it goes first, while little else is held.
    spellings = list(_learn_spellings(material)) if spelling else []
    contexts, words = ContextMap(material), len(material.words)
    learnt = contexts.trial, contexts.final(), contexts.penalty / words, 0, words
    sharpened = (
        replace(each, weights=each.weights.times(contexts.sharpener)) for each in spellings
    )
    return Learnt(*learnt, *sharpened)


def _learn_spellings(material: Material) -> Iterator[Spelling]:
    """The trial and the final one. They also learn from vectors whose words are never seen."""
    judged = material.judge.words
    forms = list(dict.fromkeys([*judged, *material.joined.listed]))
    held_out = set(judged) - {judged[row] for row in material.split.train}
    yield learn_spelling([form for form in forms if form not in held_out], material)
    yield learn_spelling(forms, material)


RECIPES: dict[Recipe, Steps] = {
    "best": Steps(
        _learn_best,
        ContextSpec(window=15, dyn="harmonic"),
        weight=None,
        layout=Layout(adjacent=4000),
        centred=True,
        with_unseen=True,
    ),
    "paper": Steps(
        _learn_as_the_paper,
        ContextSpec(),
        WeightSpec("log"),
        layout=None,
        centred=False,
        with_unseen=False,
    ),
}
