"""What the second study counts, trains and fits. It needs no numpy, for the Snakefile's sake."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType

from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._studies.levy.config import LevyConfig
from countbridge._studies.levy.grid import study_settings
from countbridge._studies.levy.setting import VALUES, Setting, baseline
from countbridge._training.spec import TrainSpec

# With the default config this is the first study's PPMI matrix.
_PLAIN_PPMI = Setting("ppmi", dyn="none", sub="none", del_="none", cds=1.0)


@dataclass(frozen=True)
class Design:
    """A *model* is a setting up to w+c, eig and nrm, which are applied when it is scored.

    The mappings are by the name of a model.
    """

    settings: tuple[Setting, ...]
    views: Mapping[str, tuple[Setting, ...]]  # the settings that share each model
    matrices: Mapping[str, tuple[ContextSpec, WeightSpec]]  # the models that are PPMI
    trainings: Mapping[str, TrainSpec]  # the other models
    map_sources: Mapping[str, Setting]  # of the join with the first study; none if that is off
    map_targets: tuple[str, ...]  # this study's own: SGNS at each number of negatives


def design_study(config: LevyConfig, dimensions: int, seed: int) -> Design:
    """Work out the models behind the config's settings."""
    settings = tuple(study_settings(config))
    views: dict[str, tuple[Setting, ...]] = {}
    for setting in settings:
        views[setting.model.name] = (*views.get(setting.model.name, ()), setting)
    models = [view[0].model for view in views.values()]
    sources = [model for model in models if model.method == "ppmi" and model.part == 1]
    joined = [*sources, _PLAIN_PPMI] if sources and config.map_columns else []
    matrices, trainings = {}, {}
    for model in models + joined:
        context = model.context(config.sub_threshold, seed)
        if model.method == "ppmi":
            matrices[model.name] = context, model.weight
        else:
            spec = TrainSpec(model.method, "native", dimensions, context, seed=seed)
            trainings[model.name] = _completed(spec, model, config)
    negatives = (baseline("sgns").changed("neg", neg).name for neg in VALUES["neg"])
    return Design(
        settings,
        MappingProxyType(views),
        MappingProxyType(matrices),
        MappingProxyType(trainings),
        MappingProxyType({source.name: source for source in joined}),
        tuple(name for name in negatives if name in trainings),
    )


def _completed(spec: TrainSpec, model: Setting, config: LevyConfig) -> TrainSpec:
    if model.method == "glove":
        return replace(spec, epochs=config.glove_epochs)
    spec = replace(spec, neg=model.neg, cds=model.cds)
    if model.method == "svd":
        return replace(spec, backend="scipy")
    return replace(spec, epochs=config.sgns_epochs, step=config.sgns_step)
