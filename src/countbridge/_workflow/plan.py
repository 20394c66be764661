"""From the config to paths. Costly artefacts are addressed by their settings, so studies share."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import PurePath
from types import MappingProxyType

from countbridge._config import Config
from countbridge._counting.spec import ContextSpec, Weighting, WeightSpec
from countbridge._studies.levy.design import LevyPlan, plan_levy
from countbridge._text.files import DOWNLOADS, PACKAGED, known_corpus
from countbridge._training.spec import TrainSpec, paper_spec


@dataclass(frozen=True)
class Inputs:
    """The user's files, as they were found before any job started."""

    corpus: list[str]
    corpus_sizes: list[int]  # shows a file that was swapped for an older one
    benchmarks: dict[str, int]  # the sets at hand, by name or path, each with a checksum
    unavailable: dict[str, str]  # the others, each with how to supply it
    own_benchmarks: list[str]
    vector_files: dict[str, str]  # by the name of the target


@dataclass(frozen=True)
class Plan:
    """All that either study may count, weigh or train, by the name that stands in its path.

    There is one for each seed, and a rule looks its settings up in it by its wildcards.
    """

    config: Config  # with this plan's `seed`
    root: str
    is_first: bool
    levy: LevyPlan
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

    @property
    def source_counts(self) -> str:
        """The folder of the counts that the first study's sources are weighted from."""
        return self.counts(self.source_context)

    @property
    def replicate_seed(self) -> int:
        """The seed whose targets `beyond` compares with this one's: the next in the list.

        A lone seed has no next, so one more is trained for it.
        """
        seeds = self.config.all_seeds
        if len(seeds) == 1 or self.config.seed not in seeds:
            return self.config.seed + 1
        return seeds[(seeds.index(self.config.seed) + 1) % len(seeds)]

    def table(self, name: str) -> str:
        """One of this seed's tables. With several seeds, those at the root pool them all."""
        folder = self._among_seeds if len(self.config.seeds) > 1 else self.root
        return f"{folder}/tables/{name}.tsv"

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

    def source(self, source: Weighting, unit_rows: bool = False) -> str:
        """The folder of one of the first study's source matrices."""
        return self.explicit(self.source_context, self.config.counts.weight(source, unit_rows))

    def levy_model(self, name: str) -> str:
        """The folder of one of the second study's matrices or trained spaces."""
        matrices = self.levy.matrices
        return self.explicit(*matrices[name]) if name in matrices else self.trained(name)

    def each_pair(self, file: str) -> list[str]:
        """This file or folder of every pair."""
        return [f"{self.folder}/pairs/{source}/{target}/{file}" for source, target in self.pairs]


def make_plan(config: Config, seed: int) -> Plan:
    """Gather what both studies need for one seed."""
    is_first = seed == config.seed
    config = config.model_copy(update={"seed": seed})
    shared = config.dimensions, config.window, config.seed
    levy = plan_levy(config.levy, config.dimensions, config.seed)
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
