"""Which settings the study runs."""

from collections.abc import Iterator
from dataclasses import replace

from countbridge._studies.levy.config import LevyConfig
from countbridge._studies.levy.setting import (
    APPLIED_ON_LOAD,
    METHODS,
    VALUES,
    Hyperparameter,
    Setting,
    baseline,
)

_LARGE_CORPUS_WINDOW = 10  # that of the slides' large-corpus rows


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
    return list(dict.fromkeys(settings + [extra.resolved() for extra in config.extra]))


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
