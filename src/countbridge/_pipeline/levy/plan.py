"""The second study's paths. Counts, matrices and models are registered with the shared plan."""

from dataclasses import replace

from countbridge._pipeline.levy.grid import study_settings
from countbridge._pipeline.levy.setting import VALUES, Setting, baseline
from countbridge._pipeline.plan import Plan
from countbridge._training.specs import TrainSpec, paper_spec

# With the default config this is the first study's PPMI matrix.
_PLAIN_PPMI = Setting("ppmi", dyn="none", sub="none", del_="none", cds=1.0)


class LevyPlan:
    """`models`, `views` and `sources` are keyed by the name of a model's setting."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._config = plan, plan.config
        levy = plan.config.levy
        self.settings = study_settings(levy)
        self.views: dict[str, list[Setting]] = {}
        for setting in self.settings:
            self.views.setdefault(setting.model.name, []).append(setting)
        models = list(dict.fromkeys(setting.model for setting in self.settings))
        sources = [model for model in models if model.method == "ppmi" and model.part == 1]
        joined = [*sources, _PLAIN_PPMI] if sources and levy.map_columns else []
        self.sources = {source.name: source for source in joined}
        self.models = {model.name: self._register(model) for model in models + joined}
        self.targets = self._map_targets() if joined else {}

    @property
    def trained(self) -> list[str]:
        """The folder of every model that this study reads."""
        paths = dict.fromkeys([*self.models.values(), *self.targets.values()])
        return [path for path in paths if path.startswith(f"{self._plan.root}/trained/")]

    @property
    def environments(self) -> list[str]:
        backends = {self._plan.trainings[name].backend for name in self.targets}
        return ["compute", "report"] + ["glove"] * ("glove-python" in backends)

    def _register(self, model: Setting) -> str:
        config, levy = self._config, self._config.levy
        context = model.context(levy.sub_threshold, config.seed)
        context = self._plan.contexts[self._plan.context_name(context)]
        if model.method == "ppmi":
            return self._plan.explicit(context, model.weight)
        spec = TrainSpec(model.method, "native", config.dimensions, context, seed=config.seed)
        if model.method == "glove":
            spec = replace(spec, epochs=levy.glove_epochs)
        elif model.method == "svd":
            spec = replace(spec, backend="scipy", neg=model.neg, cds=model.cds)
        else:
            spec = replace(
                spec, backend="gensim", neg=model.neg, cds=model.cds, step=levy.sgns_step
            )
            spec = replace(spec, epochs=levy.sgns_epochs, reproducible=config.training.reproducible)
        return self._plan.trained(model.name, spec)

    def _map_targets(self) -> dict[str, str]:
        """The first study's targets, SVD, and this study's SGNS at each number of negatives."""
        config, plan = self._config, self._plan
        specs = {name: plan.target_spec(name) for name in config.targets}
        specs.setdefault("svd", paper_spec("svd", config.dimensions, config.window, config.seed))
        names = (baseline("sgns").changed("neg", neg).name for neg in VALUES["neg"])
        return {name: plan.trained(name, spec) for name, spec in specs.items()} | {
            name: self.models[name] for name in names if name in self.models
        }
