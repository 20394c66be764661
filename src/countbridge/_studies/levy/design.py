"""Which settings the second study runs, and what it must count, train and fit for them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType

from countbridge._config import ExtraSetting, LevyConfig
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._studies.levy.setting import APPLIED_ON_LOAD, METHODS, VALUES, Setting, baseline
from countbridge._training.spec import Hyperparameter, TrainSpec

# With the default config this is the first study's PPMI matrix.
_PLAIN_PPMI = Setting("ppmi", dyn="none", sub="none", del_="none", cds=1.0)

_LARGE_CORPUS_WINDOW = 10  # that of the slides' large-corpus rows


@dataclass(frozen=True)
class LevyPlan:
    """A *model* is a setting up to w+c, eig and nrm, which are applied when it is scored.

    The mappings are by the name of a model.
    """

    settings: tuple[Setting, ...]
    views: Mapping[str, tuple[Setting, ...]]  # the settings that share each model
    matrices: Mapping[str, tuple[ContextSpec, WeightSpec]]  # the models that are PPMI
    trainings: Mapping[str, TrainSpec]  # the other models
    map_sources: Mapping[str, Setting]  # of the cross-study; none if that is off
    map_targets: tuple[str, ...]  # this study's own: SGNS at each number of negatives


def plan_levy(config: LevyConfig, dimensions: int, seed: int) -> LevyPlan:
    """Work out the models behind the config's settings."""
    settings = tuple(study_settings(config))
    views: dict[str, tuple[Setting, ...]] = {}
    for setting in settings:
        views[setting.model.name] = (*views.get(setting.model.name, ()), setting)
    models = [view[0].model for view in views.values()]
    sources = [model for model in models if model.method == "ppmi" and model.part == 1]
    mapped = [*sources, _PLAIN_PPMI] if sources and config.map_columns else []
    matrices, trainings = {}, {}
    for model in models + mapped:
        context = model.context(config.sub_threshold, seed)
        if model.method == "ppmi":
            matrices[model.name] = context, model.weight
        else:
            spec = TrainSpec(model.method, "native", dimensions, context, seed=seed)
            trainings[model.name] = _completed(spec, model, config)
    negatives = (baseline("sgns").changed("neg", neg).name for neg in VALUES["neg"])
    return LevyPlan(
        settings,
        MappingProxyType(views),
        MappingProxyType(matrices),
        MappingProxyType(trainings),
        MappingProxyType({source.name: source for source in mapped}),
        tuple(name for name in negatives if name in trainings),
    )


def _completed(spec: TrainSpec, model: Setting, config: LevyConfig) -> TrainSpec:
    if model.method == "glove":
        return replace(spec, epochs=config.glove_epochs)
    spec = replace(spec, neg=model.neg, cds=model.cds)
    if model.method == "svd":
        return replace(spec, backend="native")
    return replace(spec, epochs=config.sgns_epochs, step=config.sgns_step)


def study_settings(config: LevyConfig) -> list[Setting]:
    """Each method's baseline and its variations, and then the user's own settings."""
    settings = []
    for method in (method for method in METHODS if method in config.methods):
        base = baseline(method)
        names = [name for name in base.hyperparameters if name in config.vary]
        settings += [base, *(_crossed if config.full_grid else _varied_alone)(base, names)]
        if config.part < 1:
            win = _LARGE_CORPUS_WINDOW if "win" in names else base.win
            settings.append(replace(base, win=win, part=config.part))
    return list(dict.fromkeys(settings + list(map(_resolved, config.extra))))


def _resolved(extra: ExtraSetting) -> Setting:
    setting = baseline(extra.method)
    for name, value in extra.changes.items():
        setting = setting.changed(name, value)
    return setting


def _varied_alone(base: Setting, names: list[Hyperparameter]) -> Iterator[Setting]:
    """What is applied on load costs no training, so it is varied at every window."""
    for name in names:
        for value in VALUES[name]:
            setting = base.changed(name, value)
            yield setting
            if name == "win":
                yield from _varied_alone(setting, [n for n in names if n in APPLIED_ON_LOAD])


def _crossed(base: Setting, names: list[Hyperparameter]) -> list[Setting]:
    settings = [base]
    for name in names:
        settings = [setting.changed(name, value) for setting in settings for value in VALUES[name]]
    return settings
