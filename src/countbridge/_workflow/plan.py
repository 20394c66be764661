"""From the config to paths. Costly artefacts are addressed by their settings, so studies share."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import PurePath
from types import MappingProxyType

from countbridge._counting.spec import ContextSpec, Weighting, WeightSpec
from countbridge._studies.levy.design import Design, design_study
from countbridge._text.public_corpora import DOWNLOADS, PACKAGED, known_corpus
from countbridge._training.spec import TrainSpec, paper_spec
from countbridge._training.trainers import trainer_of
from countbridge._workflow.config import Config


@dataclass(frozen=True)
class Plan:
    """All that either study may count, weigh or train, by the name that stands in its path.

    There is one for each seed, and a rule looks its settings up in it by its wildcards.
    """

    config: Config  # with this plan's `seed`
    root: str
    is_first: bool
    levy: Design
    contexts: Mapping[str, ContextSpec]
    weights: Mapping[str, WeightSpec]
    trainings: Mapping[str, TrainSpec]

    @property
    def folder(self) -> str:
        """Where what depends on the seed goes. The first seed's is the root."""
        return self.root if self.is_first else self._among_seeds

    @property
    def _among_seeds(self) -> str:
        return f"{self.root}/seeds/{self.config.seed}"

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The first study's sources, each with every target."""
        return list(product(self.config.sources, self.config.target_names))

    @property
    def source_context(self) -> ContextSpec:
        """What is counted for the first study's sources."""
        return self.config.counts.context(self.config.window, self.config.seed)

    @property
    def levy_targets(self) -> list[str]:
        """The names of the spaces that the second study maps its PPMI matrices to."""
        names = [*self.config.target_names, "svd", *self.levy.map_targets]
        return list(dict.fromkeys(names)) if self.levy.map_sources else []

    def rule(self, name: str) -> str:
        """What this seed's copy of a rule is called."""
        return name if self.is_first else f"{name}_seed{self.config.seed}"

    def log(self, name: str) -> str:
        """A job's log."""
        return f"{self.folder}/logs/{name}.log"

    def timing(self, name: str) -> str:
        """The file in which Snakemake times a job."""
        return f"{self.folder}/timings/{name}.tsv"

    def table(self, name: str) -> str:
        """One of this seed's tables. With several seeds, those at the root pool them all."""
        return f"{self._among_seeds if self.config.seeds[1:] else self.root}/tables/{name}.tsv"

    def counts(self, context: ContextSpec) -> str:
        """The folder of these counts."""
        return f"{self._home_of(context)}/counts/{context.name}"

    def explicit(self, context: ContextSpec, weight: WeightSpec) -> str:
        """The folder of these counts, so weighted."""
        return f"{self._home_of(context)}/explicit/{context.name}/{weight.name}"

    def _home_of(self, context: ContextSpec) -> str:
        return self.root if context.sub == "none" else self.folder  # only subsampling is random

    def trained(self, name: str) -> str:
        """The folder of a trained space."""
        return f"{self.folder}/trained/{name}"

    def target(self, name: str) -> str:
        """The folder of a target's vectors, which may have come from a file."""
        is_file = name in self.config.vector_files
        return f"{self.root}/vectors/{name}" if is_file else self.trained(name)

    def split(self, target: str) -> str:
        """A target's split. That of a file divides only the words that the file has."""
        is_file = target in self.config.vector_files
        return f"{self.folder}/splits/{target}.tsv" if is_file else f"{self.folder}/split.tsv"

    def training_data(self, name: str) -> str:
        """The folder from which a space is trained."""
        spec = self.trainings[name]
        return {
            "tokens": f"{self.root}/tokens",
            "counts": self.counts(spec.context),
            "ppmi": self.explicit(spec.context, spec.weight),
        }[trainer_of(spec).reads]

    def source(self, source: Weighting, unit_rows: bool = False) -> str:
        """The folder of one of the first study's source matrices."""
        return self.explicit(self.source_context, self.config.counts.weight(source, unit_rows))

    def pair_source(self, source: Weighting, variant: str | None = None) -> str:
        """The source of a fit. The variant `unit` reads rows of unit length."""
        return self.source(source, unit_rows=variant == "unit")

    def pair_tuning(self, source: str, target: str, variant: str) -> str:
        """The tuning table of a fit. The variant `held_out` has none of its own."""
        name = "unit" if variant == "unit" else "in_sample"
        return f"{self.folder}/pairs/{source}/{target}/tuning/{name}.tsv"

    def levy_model(self, name: str) -> str:
        """The folder of one of the second study's matrices or trained spaces."""
        matrices = self.levy.matrices
        return self.explicit(*matrices[name]) if name in matrices else self.trained(name)

    def each_pair(self, file: str) -> list[str]:
        """This file or folder of every pair."""
        return [f"{self.folder}/pairs/{source}/{target}/{file}" for source, target in self.pairs]


def make_plans(config: Config) -> list[Plan]:
    """A plan for each seed."""
    return [make_plan(config, seed) for seed in config.seeds or [config.seed]]


def make_plan(config: Config, seed: int | None = None) -> Plan:
    """Gather what both studies need for one seed, by default the first."""
    is_first = seed in (None, config.seed)
    config = config if seed is None else replace(config, seed=seed)
    shared = config.dimensions, config.window, config.seed
    levy = design_study(config.levy, config.dimensions, config.seed)
    trainings: dict[str, TrainSpec] = {"svd": paper_spec("svd", *shared), **levy.trainings}
    trainings |= {target: config.training.spec(target, *shared) for target in config.models}
    context = config.counts.context(config.window, config.seed)
    matrices = [
        *levy.matrices.values(),
        *((spec.context, spec.weight) for spec in trainings.values()),
        *(
            (context, config.counts.weight(*each))
            for each in product(config.sources, (False, True))
        ),
    ]
    return Plan(
        config,
        f"results/{config.name or results_name(config.corpus)}",
        is_first,
        levy,
        MappingProxyType({context.name: context for context, _ in matrices}),
        MappingProxyType({weight.name: weight for _, weight in matrices}),
        MappingProxyType(trainings),
    )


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
