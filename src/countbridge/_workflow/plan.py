"""The settings of one run and one seed: what it counts, weighs, trains and fits."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cache, cached_property
from itertools import product
from pathlib import PurePath
from types import MappingProxyType
from typing import Any, get_args

from countbridge._config import Config
from countbridge._counting.spec import ContextSpec, Weighting, WeightSpec
from countbridge._studies.bollegala.paper import HYPERPARAMETERS
from countbridge._studies.levy.design import LevyPlan, plan_levy
from countbridge._text.files import DOWNLOADS, PACKAGED, known_corpus
from countbridge._training.spec import Model, TrainSpec
from countbridge._workflow.sweep import Run, Sweep

_plan_levy = cache(plan_levy)  # most runs of a sweep have the same


@dataclass(frozen=True)
class Plan:
    """The settings of one run and one seed. A job finds its plan by its wildcards."""

    sweep: Sweep
    run: Run
    config: Config
    seed: int

    @property
    def unswept(self) -> "Plan":
        """The plan of the config as it is, whatever a sweep changes."""
        return make_plan(self.sweep)

    # What may be counted, weighted and trained, by the name that stands in its path

    @property
    def pairs(self) -> list[tuple[Weighting, str]]:
        """The first study's sources, each with every target."""
        return list(product(self.config.sources, self.config.target_names))

    @property
    def levy(self) -> LevyPlan:
        """The second study's settings and models."""
        return _plan_levy(self.config.levy, self.config.dimensions, self.seed)

    @property
    def levy_targets(self) -> list[str]:
        """The names of the spaces that the second study maps its PPMI matrices to."""
        names = [*self.config.target_names, "svd", *self.levy.map_targets]
        return list(dict.fromkeys(names)) if self.levy.map_sources else []

    @cached_property
    def source_context(self) -> ContextSpec:
        """What is counted for the first study's sources."""
        return self.config.counts.context(self.config.window, self.seed)

    @cached_property
    def trainings(self) -> Mapping[str, TrainSpec]:
        """The trained spaces of both studies."""
        shared = self.config.dimensions, self.config.window, self.seed
        own = {model: self.config.training.spec(model, *shared) for model in get_args(Model)}
        return MappingProxyType({**self.levy.trainings, **own})

    @cached_property
    def contexts(self) -> Mapping[str, ContextSpec]:
        """The ways to count."""
        return MappingProxyType({context.name: context for context, _ in self._matrices})

    @cached_property
    def weights(self) -> Mapping[str, WeightSpec]:
        """The ways to weigh counts."""
        return MappingProxyType({weight.name: weight for _, weight in self._matrices})

    @property
    def _matrices(self) -> list[tuple[ContextSpec, WeightSpec]]:
        sources = product(get_args(Weighting), (False, True))
        return [
            *((self.source_context, self.config.counts.weight(*each)) for each in sources),
            *self.levy.matrices.values(),
            *((spec.context, spec.weight) for spec in self.trainings.values()),
        ]

    @property
    def replicate_seed(self) -> int:
        """The seed whose targets `beyond` compares with this one's: the next in the list.

        A lone seed has no next, so one more is trained for it.
        """
        seeds = self.config.all_seeds
        if len(seeds) == 1 or self.seed not in seeds:
            return self.seed + 1
        return seeds[(seeds.index(self.seed) + 1) % len(seeds)]

    def published(self, source: str, target: str) -> tuple[float, int] | None:
        """The paper's l2 and passes for a pair, if they are to be used."""
        return HYPERPARAMETERS.get((source, target)) if self.config.fit.published else None


@cache
def make_plan(sweep: Sweep, run: Run = (), seed: int | None = None) -> Plan:
    """The plan of a run, by default for its first seed."""
    config = sweep.config_of(run)
    return Plan(sweep, run, config, config.seed if seed is None else seed)


def as_param(value: Any) -> Any:
    """Turn a spec into a dict, since Snakemake tracks only params of built-in types.

    Fields at their defaults are left out, so a release that adds a field reruns nothing.
    """
    if not is_dataclass(value):
        return value
    values = ((field, getattr(value, field.name)) for field in fields(value))
    return {field.name: as_param(each) for field, each in values if each != field.default}


def results_name(corpus: Sequence[str]) -> str:
    """The first path's last plain part: `Les Misérables.txt` is les_miserables."""
    if known := known_corpus(corpus):
        return known
    parts = [part for part in PurePath(corpus[0]).parts if not re.search(r"[*?]", part)]
    stem = unicodedata.normalize("NFKD", parts[-1].partition(".")[0] if parts else "")
    stem = "".join(char for char in stem if not unicodedata.combining(char))
    derived = re.sub(r"[^\w-]+", "_", stem).strip("_-").lower() or "corpus"
    # A file called nltk.txt must not take over the default corpus's results.
    return f"{derived}_own" if derived in (*PACKAGED, *DOWNLOADS) else derived
