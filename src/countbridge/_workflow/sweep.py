"""Expand the config's `sweep` key into runs, one per combination of the listed values.

The base config is the config with none of those values applied.
"""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from countbridge._config import SECTIONS, Config, config_values, parse_config, redact_value
from countbridge._errors import CountbridgeError

MAX_RUNS = 256

_MAX_NAME_LENGTH = 40
_UNSWEEPABLE_KEYS = {  # config key -> the reason to show in the error message
    "name": "all runs share one results folder",
    "seeds": (
        "each run uses all the seeds; move `seeds` out of `sweep`, or list `seed` (singular) "
        "in its place"
    ),
    "sweep": "sweeps cannot be nested; list all keys in one sweep",
    "levy": "sweeps cover only the Bollegala study; to vary the Levy study, use `levy.extra`",
}


@dataclass(frozen=True)
class Choice:
    """One value of a swept key."""

    key: str
    value: str  # JSON-encoded, so that a run is hashable

    @cached_property
    def label(self) -> str:
        """The value as displayed in tables and figures."""
        return _format_value(redact_value(self.key, json.loads(self.value)))

    @cached_property
    def name(self) -> str:
        """The folder name, such as `window-2`.

        A value that is too long or not safe in a path is simplified, and a hash is appended.
        """
        text = _format_value(json.loads(self.value)).replace(", ", "_")
        if re.fullmatch(rf"[a-z0-9_.-]{{1,{_MAX_NAME_LENGTH}}}", text):
            return f"{self.key}-{text}"
        slug = re.sub(r"[^a-z0-9.]+", "_", self.label.lower())[-_MAX_NAME_LENGTH:].strip("_")
        return f"{self.key}-{slug}-{hashlib.sha256(self.value.encode()).hexdigest()[:6]}"


Run = tuple[Choice, ...]  # sorted by key; the empty run is the base config


def run_name(run: Run) -> str:
    """Return a run's path under runs/, which has one folder level per swept key."""
    return "/".join(choice.name for choice in run)


class Sweep:
    """A base config and the runs that its `sweep` key defines, if any."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.config = parse_config(values)
        self.keys = list(self.config.sweep)
        self._values = {key: value for key, value in values.items() if key != "sweep"}
        self._configs: dict[Run, Config] = {}
        self._check_swept_keys()
        combinations = product(*self.config.sweep.values()) if self.keys else ()
        self.runs = [
            self._make_run(dict(zip(self.keys, combination, strict=True)))
            for combination in combinations
        ]
        self.choices = {choice.name: choice for run in self.runs for choice in run}
        for key, swept_values in self.config.sweep.items():
            if sum(choice.key == key for choice in self.choices.values()) < len(swept_values):
                raise CountbridgeError(f"config: `sweep` lists a value of `{key}` twice")

    def get_config(self, run: Run) -> Config:
        """Return the base config with the choices in `run` applied.

        A swept key that `run` omits keeps its base value.
        """
        if run not in self._configs:
            overrides = {choice.key: json.loads(choice.value) for choice in run}
            self._configs[run] = self._apply_overrides(overrides)
        return self._configs[run]

    @property
    def configs(self) -> list[Config]:
        """The base config, followed by each run's config."""
        return [self.get_config(run) for run in ((), *self.runs)]

    def differs_from_base(self, choice: Choice) -> bool:
        """Return whether a choice differs from the base config's value."""
        return choice != _make_choice(choice.key, self._base_values)

    @cached_property
    def _base_values(self) -> dict[str, Any]:
        return config_values(self.config)

    def parse_run_folder(self, folder: str) -> Run:
        """Return the choices encoded in a folder path such as `runs/window-2/`."""
        return tuple(self.choices[name] for name in folder.split("/")[1:-1])

    def _check_swept_keys(self) -> None:
        for key, swept_values in self.config.sweep.items():
            if reason := _UNSWEEPABLE_KEYS.get(key.partition(".")[0]):
                raise CountbridgeError(f"config: `sweep` cannot vary `{key}`: {reason}")
            if key in SECTIONS:
                raise CountbridgeError(
                    f"config: `sweep` names the section `{key}`; name one of its keys, as in "
                    "`counts.cds: [0.75, 1]`"
                )
            if not swept_values:
                raise CountbridgeError(f"config: `sweep` lists no value for `{key}`")
        if "seed" in self.keys and self.config.seeds:
            raise CountbridgeError(
                "config: `sweep` varies `seed`, but `seeds` overrides it; remove one"
            )
        if (n_runs := math.prod(map(len, self.config.sweep.values()))) > MAX_RUNS:
            raise CountbridgeError(
                f"config: `sweep` has {n_runs:,} runs, but the limit is {MAX_RUNS}; list fewer "
                "values, or split it into several sweeps"
            )

    def _make_run(self, overrides: Mapping[str, Any]) -> Run:
        """Validate one combination of values, and return it as a run.

        Values are normalised, so `1e-1` and `0.1` give the same run.
        """
        try:
            values = config_values(self._apply_overrides(overrides))
        except CountbridgeError as error:
            message = str(error).removeprefix("config: ")
            raise CountbridgeError(f"config: in `sweep`, {message}") from None
        return tuple(_make_choice(key, values) for key in sorted(overrides))

    def _apply_overrides(self, overrides: Mapping[str, Any]) -> Config:
        values = dict(self._values)
        for key, value in overrides.items():
            section, _, subkey = key.partition(".")
            if section in SECTIONS:
                values[section] = {**(values.get(section) or {}), subkey: value}
            else:
                values[key] = value
        return parse_config(values)


def _make_choice(key: str, values: Mapping[str, Any]) -> Choice:
    section, _, subkey = key.partition(".")
    return Choice(key, json.dumps(values[section][subkey] if subkey else values[key]))


def _format_value(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_format_value, value)) or "none"
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False).removesuffix(".0")
