"""From the config to paths. Costly artefacts are addressed by their settings, so studies share."""

from dataclasses import replace

from countbridge._pipeline.config import Config
from countbridge._pipeline.corpora import results_name
from countbridge._specs import ContextSpec, WeightSpec
from countbridge._training.specs import TrainSpec, paper_spec

CURVE_SOURCE = "log"


class Plan:
    """Asking for a path registers its settings, which rules then look up by wildcard."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.name = results_name(config.corpus, config.name)
        self.root = f"results/{self.name}"
        self.contexts: dict[str, ContextSpec] = {}
        self.weights: dict[str, WeightSpec] = {}
        self.trainings: dict[str, TrainSpec] = {}
        self.pairs = [(source, target) for source in config.sources for target in config.targets]
        for target in config.targets:
            self.trained(target, self.target_spec(target))
        for source in config.sources:
            self.source(source)
            self.source(source, unit_rows=True)

    def counts(self, context: ContextSpec) -> str:
        return f"{self.root}/counts/{self.context_name(context)}"

    def explicit(self, context: ContextSpec, weight: WeightSpec) -> str:
        name = "-".join(
            [weight.weighting]
            + [f"cds{weight.cds!r}"] * (weight.cds != 1)
            + [f"neg{weight.neg}"] * (weight.neg != 1)
            + ["unit"] * weight.unit_rows
        )
        self.weights[name] = weight
        return f"{self.root}/explicit/{self.context_name(context)}/{name}"

    def trained(self, name: str, spec: TrainSpec) -> str:
        self.trainings[name] = spec
        if spec.model == "svd":
            self.explicit(spec.context, spec.weight)
        elif spec.model == "glove":
            self.counts(spec.context)
        return f"{self.root}/trained/{name}"

    def context_name(self, context: ContextSpec) -> str:
        """Such as `win5`, or `win2-linear-dirty1e-05-del`. What is left out is off."""
        if context.sub == "none":
            context = replace(context, seed=0, sub_threshold=ContextSpec.sub_threshold)
        name = "-".join(
            [f"win{context.window}"]
            + [context.dyn] * (context.dyn != "none")
            + [f"{context.sub}{context.sub_threshold!r}"] * (context.sub != "none")
            + ["del"] * context.delete_rare
            + [f"part{context.fraction!r}"] * (context.fraction != 1)
        )
        self.contexts[name] = context
        return name

    @property
    def source_context(self) -> ContextSpec:
        config, counts = self.config, self.config.counts
        asked = ContextSpec(
            config.window, counts.dyn, counts.sub, counts.sub_threshold, counts.del_, config.seed
        )
        return self.contexts[self.context_name(asked)]

    def source_weight(self, source: str) -> WeightSpec:
        counts = self.config.counts
        [weighting] = [name for name in self.config.sources if name == source]
        weight = WeightSpec(weighting, unit_rows=counts.unit_rows)
        return replace(weight, cds=counts.cds, neg=counts.neg) if source == "ppmi" else weight

    def source(self, source: str, unit_rows: bool = False) -> str:
        """The first study's source matrix."""
        weight = self.source_weight(source)
        weight = replace(weight, unit_rows=weight.unit_rows or unit_rows)
        return self.explicit(self.source_context, weight)

    def target_spec(self, target: str) -> TrainSpec:
        config, training = self.config, self.config.training
        [model] = [name for name in config.targets if name == target]
        return paper_spec(
            model,
            config.dimensions,
            config.window,
            config.seed,
            epochs=training.epochs,
            glove_backend=None if training.glove_backend == "auto" else training.glove_backend,
            reproducible=training.reproducible,
        )

    def curve_passes(self, source: str) -> list[int]:
        """The checkpoints of the paper's Figures 2 to 7: powers of two, and the last pass."""
        last = self.config.fit.curve_passes
        if source != CURVE_SOURCE:
            return []
        return sorted({2**power for power in range(last.bit_length())} | {last})

    def each_pair(self, file: str) -> list[str]:
        return [f"{self.root}/pairs/{source}/{target}/{file}" for source, target in self.pairs]
