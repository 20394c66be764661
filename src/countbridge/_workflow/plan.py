"""From the config to paths. Costly artefacts are addressed by their settings, so they are shared.

Each artefact has a method that gives its path, and one that gives all that it depends on. In a
sweep, it lies in the folder of only those choices that change the latter.
"""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from pathlib import PurePath
from types import MappingProxyType
from typing import get_args

from countbridge._config import Config
from countbridge._counting.spec import ContextSpec, Weighting, WeightSpec
from countbridge._errors import CountbridgeError
from countbridge._studies.bollegala.paper import HYPERPARAMETERS
from countbridge._studies.levy.design import LevyPlan, plan_levy
from countbridge._text.files import DOWNLOADS, PACKAGED, known_corpus
from countbridge._training.spec import Model, TrainSpec
from countbridge._workflow.sweep import Run, Sweep, run_name

_plan_levy = cache(plan_levy)  # most runs of a sweep have the same


@dataclass(frozen=True)
class Plan:
    """The settings and paths of one run and one seed. A rule finds its plan by its wildcards."""

    sweep: Sweep
    run: Run
    config: Config
    seed: int

    # Folders

    @property
    def root(self) -> str:
        """The results folder, which all runs share."""
        return f"results/{self.sweep.config.name or results_name(self.sweep.config.corpus)}"

    @property
    def run_folder(self) -> str:
        """Where what does not depend on the seed goes."""
        return f"{self.root}/runs/{run_name(self.run)}" if self.run else self.root

    @property
    def folder(self) -> str:
        """Where what depends on the seed goes. The first seed has no folder of its own."""
        return self.run_folder if self.seed == self.config.seed else self._among_seeds

    @property
    def _among_seeds(self) -> str:
        return f"{self.run_folder}/seeds/{self.seed}"

    def with_seed(self, seed: int) -> "Plan":
        """The same run's plan for another seed."""
        return make_plan(self.sweep, self.run, seed)

    def _home(self, needs: Callable[["Plan"], object]) -> "Plan":
        """The plan that is left without the choices that make no difference to `needs`."""
        home, seed = self, None if self.seed == self.config.seed else self.seed
        for choice in self.run:
            with suppress(CountbridgeError):  # the other choices may be invalid without this one
                fewer = make_plan(self.sweep, tuple(c for c in home.run if c != choice), seed)
                if needs(fewer) == needs(self):
                    home = fewer
        return home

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

    # The corpus

    @cached_property
    def whole_text(self) -> str:
        """The folder of all the corpus's tokens."""
        return f"{self._home(Plan._text_needs).run_folder}/drafts/tokens"

    def _text_needs(self) -> object:
        return self.config.corpus, self.config.text

    @cached_property
    def kept_text(self) -> str:
        """The folder of the tokens that `corpus_share` keeps."""
        if self.config.corpus_share == 1:
            return self.whole_text
        return f"{self._home(Plan._share_needs).run_folder}/drafts/share"

    def _share_needs(self) -> object:
        share = self.config.corpus_share
        return self._text_needs(), share, self.config.seed if share < 1 else None

    @cached_property
    def words_folder(self) -> str:
        """Where vocab.tsv lies, with the tokens that it was cut from and WordNet's entries."""
        return self._home(Plan._words_needs).run_folder

    def _words_needs(self) -> object:
        return self._share_needs(), self.config.min_count

    @property
    def vocab(self) -> str:
        """The path of vocab.tsv."""
        return f"{self.words_folder}/vocab.tsv"

    @cached_property
    def benchmarks(self) -> str:
        """The folder of the parsed benchmarks."""
        return f"{self._home(lambda plan: plan.config.benchmarks).run_folder}/benchmarks"

    # Sources

    def counts(self, context: ContextSpec) -> str:
        """The folder of these counts."""
        return f"{self._matrix_folder(context)}/counts/{context.name}"

    def explicit(self, context: ContextSpec, weight: WeightSpec) -> str:
        """The folder of these counts, so weighted."""
        return f"{self._matrix_folder(context, weight.name)}/explicit/{context.name}/{weight.name}"

    def _matrix_folder(self, context: ContextSpec, weighting: str = "") -> str:
        def needs(plan: Plan) -> object:
            return plan._words_needs(), plan.contexts.get(context.name), plan.weights.get(weighting)

        home = self._home(needs)
        return home.run_folder if context.sub == "none" else home.folder  # subsampling is random

    def source(self, source: Weighting, unit_rows: bool = False) -> str:
        """The folder of one of the first study's source matrices."""
        return self.explicit(self.source_context, self.config.counts.weight(source, unit_rows))

    def levy_model(self, name: str) -> str:
        """The folder of one of the second study's matrices or trained spaces."""
        matrices = self.levy.matrices
        return self.explicit(*matrices[name]) if name in matrices else self.trained(name)

    # Targets

    def trained(self, name: str) -> str:
        """The folder of a trained space."""
        home = self._home(lambda plan: (plan._words_needs(), plan.trainings.get(name)))
        return f"{home.folder}/trained/{name}"

    def target(self, name: str) -> str:
        """The folder of a target's vectors, which may have come from a file."""
        if name not in self.config.vector_files:
            return self.trained(name)
        return f"{self._home(lambda plan: plan._target_needs(name)).run_folder}/vectors/{name}"

    def _target_needs(self, name: str) -> object:
        return self._words_needs(), self.config.vector_files.get(name) or self.trainings.get(name)

    def split(self, target: str | None = None) -> str:
        """A target's split. That of a file divides only the words that the file has."""
        home = self._home(lambda plan: plan._split_needs(target))
        is_file = target in self.config.vector_files
        return f"{home.folder}/splits/{target}.tsv" if is_file else f"{home.folder}/split.tsv"

    def _split_needs(self, target: str | None) -> object:
        config, file = self.config, self.config.vector_files.get(target or "")
        return self._words_needs(), file, config.fit.split_sizes, config.own_benchmarks, self.seed

    def original_scores(self, target: str) -> str:
        """The folder of a target's own scores on the benchmarks."""

        def needs(plan: Plan) -> object:
            return plan._target_needs(target), plan._split_needs(target), plan.config.benchmarks

        return f"{self._home(needs).folder}/scores/{target}"

    # Pairs

    def pair(self, source: Weighting, target: str, file: str) -> str:
        """A file or folder of a pair, such as `fits/exact`."""
        home = self._home(lambda plan: plan._pair_needs(source, target, file))
        return f"{home.folder}/pairs/{source}/{target}/{file}"

    def _pair_needs(self, source: Weighting, target: str, file: str) -> object:
        fit, path = self.config.fit, PurePath(file)
        weight = self.config.counts.weight(source, unit_rows=path.stem == "unit")
        data = self.source_context, weight, self._target_needs(target), self._split_needs(target)
        if file in ("fits/exact", "fits/unit"):
            return data, fit.tuning_columns
        tuning = self.published(source, target) or fit.grid, fit.tuning_columns
        if path.parent.name == "tuning":
            return data, tuning
        scores = self.config.benchmarks
        more = {"errors.tsv": fit.exact, "scores": scores, "curve.tsv": scores}.get(file)
        return data, tuning, fit.curve(source), fit.curve(source, "held_out"), more

    def published(self, source: str, target: str) -> tuple[float, int] | None:
        """The paper's l2 and passes for a pair, if they are to be used."""
        return HYPERPARAMETERS.get((source, target)) if self.config.fit.published else None

    def each_pair(self, file: str) -> list[str]:
        """This file or folder of every pair."""
        return [self.pair(source, target, file) for source, target in self.pairs]

    def table(self, name: str) -> str:
        """One of this seed's tables. With several seeds, those of the run's folder pool them."""
        folder = self._among_seeds if len(self.config.seeds) > 1 else self.run_folder
        return f"{folder}/tables/{name}.tsv"


@cache
def make_plan(sweep: Sweep, run: Run = (), seed: int | None = None) -> Plan:
    """The plan of a run, by default for its first seed."""
    config = sweep.config_of(run)
    return Plan(sweep, run, config, config.seed if seed is None else seed)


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
