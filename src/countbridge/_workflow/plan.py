"""Derive the counting, weighting and training specs from the config, for each run and seed.

A run is one combination of the values listed under the config key `sweep`. The base config is the
config with none of those values applied. The studies fit maps from a source (a weighted count
matrix) to a target (an embedding).
"""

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
from countbridge._text.files import DOWNLOADABLE_CORPORA, PACKAGED_CORPORA, builtin_corpus_name
from countbridge._training.spec import Model, TrainSpec
from countbridge._workflow.sweep import Run, Sweep

_plan_levy = cache(plan_levy)  # most runs of a sweep share one plan


@dataclass(frozen=True)
class Plan:
    """The resolved settings of one run and seed. A job looks up its plan from its wildcards."""

    sweep: Sweep
    run: Run
    config: Config
    seed: int

    @property
    def base(self) -> "Plan":
        """The plan for the base config, with no sweep values applied."""
        return make_plan(self.sweep)

    @property
    def pairs(self) -> list[tuple[Weighting, str]]:
        """The (source, target) pairs of the Bollegala study."""
        return list(product(self.config.sources, self.config.target_names))

    @property
    def levy(self) -> LevyPlan:
        """The Levy study's settings and models."""
        return _plan_levy(self.config.levy, self.config.dimensions, self.seed)

    @property
    def levy_targets(self) -> list[str]:
        """The names of the Levy study's targets, which are predicted from its PPMI matrices."""
        names = [*self.config.target_names, "svd", *self.levy.cross_study_targets]
        return list(dict.fromkeys(names)) if self.levy.cross_study_sources else []

    @cached_property
    def source_context(self) -> ContextSpec:
        """The co-occurrence counting settings for the Bollegala study's sources."""
        return self.config.counts.context(self.config.window, self.seed)

    @cached_property
    def train_specs(self) -> Mapping[str, TrainSpec]:
        """The Bollegala and Levy training specs, keyed by the model name used in output paths."""
        common_args = self.config.dimensions, self.config.window, self.seed
        bollegala_specs = {
            model: self.config.training.spec(model, *common_args) for model in get_args(Model)
        }
        return MappingProxyType({**self.levy.train_specs, **bollegala_specs})

    @cached_property
    def contexts(self) -> Mapping[str, ContextSpec]:
        """All context specs, keyed by the `context` wildcard."""
        return MappingProxyType({context.name: context for context, _ in self._matrix_specs})

    @cached_property
    def weights(self) -> Mapping[str, WeightSpec]:
        """All weighting specs, keyed by the `weighting` wildcard."""
        return MappingProxyType({weight.name: weight for _, weight in self._matrix_specs})

    @property
    def _matrix_specs(self) -> list[tuple[ContextSpec, WeightSpec]]:
        source_weights = (
            self.config.counts.weight(source, unit_rows)
            for source, unit_rows in product(get_args(Weighting), (False, True))
        )
        return [
            *((self.source_context, weight) for weight in source_weights),
            *self.levy.matrices.values(),
            *((spec.context, spec.weight) for spec in self.train_specs.values()),
        ]

    @property
    def replicate_seed(self) -> int:
        """The seed of each target's replicate: the same model, trained with a different seed.

        The follow-up study `beyond` compares each target with its replicate. The replicate uses the
        next seed in the config's `seeds`, wrapping around at the end. If there is only one seed,
        the replicate uses seed + 1, so an extra model is trained.
        """
        seeds = self.config.all_seeds
        if len(seeds) == 1 or self.seed not in seeds:
            return self.seed + 1
        return seeds[(seeds.index(self.seed) + 1) % len(seeds)]

    def published_hyperparameters(self, source: str, target: str) -> tuple[float, int] | None:
        """Return (l2, passes) from Table 1 of Bollegala et al., or None if they must be tuned."""
        return HYPERPARAMETERS.get((source, target)) if self.config.fit.published else None


@cache
def make_plan(sweep: Sweep, run: Run = (), seed: int | None = None) -> Plan:
    """Return the plan for a run and seed. By default, the run's first seed is used."""
    config = sweep.get_config(run)
    return Plan(sweep, run, config, config.seed if seed is None else seed)


def as_param(value: Any) -> Any:
    """Convert a spec to a dict, because Snakemake only tracks params of built-in types.

    Fields with default values are omitted, so that adding a field in a new release triggers no
    rerun.
    """
    if not is_dataclass(value):
        return value
    items = ((field, getattr(value, field.name)) for field in fields(value))
    return {
        field.name: as_param(field_value)
        for field, field_value in items
        if field_value != field.default
    }


def default_results_name(corpus: Sequence[str]) -> str:
    """Derive the name of the results folder from the first corpus path.

    The name comes from the last path component that contains no `*` or `?`. For example,
    `reviews/*.txt` gives `reviews`, and `Les Misérables.txt` gives `les_miserables`.
    """
    if builtin_name := builtin_corpus_name(corpus):
        return builtin_name
    parts = [part for part in PurePath(corpus[0]).parts if not re.search(r"[*?]", part)]
    stem = unicodedata.normalize("NFKD", parts[-1].partition(".")[0] if parts else "")
    stem = "".join(char for char in stem if not unicodedata.combining(char))
    name = re.sub(r"[^\w-]+", "_", stem).strip("_-").lower() or "corpus"
    # A file called nltk.txt must not overwrite the built-in corpus's results.
    return f"{name}_own" if name in (*PACKAGED_CORPORA, *DOWNLOADABLE_CORPORA) else name
