"""The design of the Levy study: which settings to evaluate, and which models they need.

A *setting* is a method (PPMI, SVD, SGNS or GloVe) with a value for each hyperparameter. Each method
has a baseline setting and variations on that baseline. A *model* is the PPMI matrix or trained
embedding that a setting needs.

The design also covers the *cross-study*, which fits linear maps from PPMI matrices (sources) to
embeddings (targets).
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType

from countbridge._config import ExtraSetting, LevyConfig
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._studies.levy.setting import (
    HYPERPARAMETER_VALUES,
    METHODS,
    POST_PROCESSING,
    Setting,
    baseline,
)
from countbridge._training.spec import Hyperparameter, TrainSpec

# This setting gives the same PPMI matrix as the Bollegala study's default config.
_PLAIN_PPMI = Setting("ppmi", dyn="none", sub="none", del_="none", cds=1.0)

_LARGE_CORPUS_WINDOW = 10  # the window size of the large-corpus results in Levy et al. (2015)


@dataclass(frozen=True)
class LevyPlan:
    """The settings to evaluate and the models to build. Each mapping is keyed by model name.

    Settings share one model if they differ only in post-processing: adding context vectors (wc),
    weighting singular values (eig) or normalisation (nrm).
    """

    settings: tuple[Setting, ...]
    settings_by_model: Mapping[str, tuple[Setting, ...]]  # settings that share each model
    matrices: Mapping[str, tuple[ContextSpec, WeightSpec]]  # PPMI models
    train_specs: Mapping[str, TrainSpec]  # SVD, SGNS and GloVe models
    cross_study_sources: Mapping[str, Setting]  # PPMI matrices; empty without a cross-study
    # Extra targets for the cross-study: one SGNS model for each number of negative samples.
    cross_study_targets: tuple[str, ...]


def plan_levy(config: LevyConfig, dimensions: int, seed: int) -> LevyPlan:
    """Plan the matrices, training runs and cross-study maps that the config requires."""
    settings = tuple(study_settings(config))
    grouped_settings: dict[str, tuple[Setting, ...]] = {}
    for setting in settings:
        grouped_settings[setting.model.name] = (
            *grouped_settings.get(setting.model.name, ()),
            setting,
        )
    models = [group[0].model for group in grouped_settings.values()]
    # The cross-study uses only PPMI models of the whole corpus (`part` is the fraction used).
    ppmi_models = [model for model in models if model.method == "ppmi" and model.part == 1]
    ppmi_sources = [*ppmi_models, _PLAIN_PPMI] if ppmi_models and config.map_columns else []
    matrices, train_specs = {}, {}
    for model in models + ppmi_sources:
        context = model.context(config.sub_threshold, seed)
        if model.method == "ppmi":
            matrices[model.name] = context, model.weight
        else:
            spec = TrainSpec(model.method, "native", dimensions, context, seed=seed)
            train_specs[model.name] = _add_method_options(spec, model, config)
    sgns_names = (
        baseline("sgns").with_value("neg", neg).name for neg in HYPERPARAMETER_VALUES["neg"]
    )
    return LevyPlan(
        settings,
        MappingProxyType(grouped_settings),
        MappingProxyType(matrices),
        MappingProxyType(train_specs),
        MappingProxyType({source.name: source for source in ppmi_sources}),
        tuple(name for name in sgns_names if name in train_specs),
    )


def _add_method_options(spec: TrainSpec, model: Setting, config: LevyConfig) -> TrainSpec:
    """Return `spec` with the training options specific to the model's method."""
    if model.method == "glove":
        return replace(spec, epochs=config.glove_epochs)
    spec = replace(spec, neg=model.neg, cds=model.cds)
    if model.method == "svd":
        return replace(spec, backend="native")
    return replace(spec, epochs=config.sgns_epochs, step=config.sgns_step)


def study_settings(config: LevyConfig) -> list[Setting]:
    """Return each method's baseline and its variations, followed by the user's extra settings."""
    settings = []
    for method in (method for method in METHODS if method in config.methods):
        base = baseline(method)
        names_to_vary = [name for name in base.hyperparameters if name in config.vary]
        vary = _full_grid if config.full_grid else _vary_one_at_a_time
        settings += [base, *vary(base, names_to_vary)]
        if config.part < 1:
            win = _LARGE_CORPUS_WINDOW if "win" in names_to_vary else base.win
            settings.append(replace(base, win=win, part=config.part))
    return list(dict.fromkeys(settings + list(map(_resolve_extra, config.extra))))


def _resolve_extra(extra: ExtraSetting) -> Setting:
    """Apply the overrides of a `levy.extra` entry to its method's baseline."""
    setting = baseline(extra.method)
    for name, value in extra.overrides.items():
        setting = setting.with_value(name, value)
    return setting


def _vary_one_at_a_time(base: Setting, names: list[Hyperparameter]) -> Iterator[Setting]:
    """Yield the settings that differ from `base` in one of the named hyperparameters.

    Post-processing needs no retraining, so it is also varied at every window size.
    """
    for name in names:
        for value in HYPERPARAMETER_VALUES[name]:
            setting = base.with_value(name, value)
            yield setting
            if name == "win":
                yield from _vary_one_at_a_time(setting, [n for n in names if n in POST_PROCESSING])


def _full_grid(base: Setting, names: list[Hyperparameter]) -> list[Setting]:
    """Return every combination of values of the named hyperparameters."""
    settings = [base]
    for name in names:
        settings = [
            setting.with_value(name, value)
            for setting in settings
            for value in HYPERPARAMETER_VALUES[name]
        ]
    return settings
