"""The runs of a sweep: every combination of the values that `sweep` lists, each with its config."""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from countbridge._config import SECTIONS, Config, config_values, parse_config, public_value
from countbridge._errors import CountbridgeError

MAX_RUNS = 256

_LONGEST_NAME = 40
_NOT_SWEPT = {
    "name": "all runs lie in one results folder",
    "seeds": "it repeats every run. Give it outside `sweep`, or sweep `seed`",
    "sweep": "list all the keys in one",
    "levy": "a sweep runs the first study. `levy.extra` adds settings to the second",
}


@dataclass(frozen=True)
class Choice:
    """One value of a swept key."""

    key: str
    value: str  # as JSON, so that a run can be the key of a dictionary

    @cached_property
    def shown(self) -> str:
        """The value as tables and figures give it."""
        return _text(public_value(self.key, json.loads(self.value)))

    @cached_property
    def name(self) -> str:
        """Its folder, such as `window-2`. If that cannot spell the value, it ends in a digest."""
        typed = _text(json.loads(self.value)).replace(", ", "_")
        if re.fullmatch(rf"[a-z0-9_.-]{{1,{_LONGEST_NAME}}}", typed):
            return f"{self.key}-{typed}"
        plain = re.sub(r"[^a-z0-9.]+", "_", self.shown.lower())[-_LONGEST_NAME:].strip("_")
        return f"{self.key}-{plain}-{hashlib.sha256(self.value.encode()).hexdigest()[:6]}"


Run = tuple[Choice, ...]  # in the order of the keys' names. The empty run is the config as it is


def run_name(run: Run) -> str:
    """Its path under runs/, with a level for each key."""
    return "/".join(choice.name for choice in run)


class Sweep:
    """A config with the runs that it lists. Without the key `sweep` there are none."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.config = parse_config(values)
        self.keys = list(self.config.sweep)
        self._values = {key: value for key, value in values.items() if key != "sweep"}
        self._configs: dict[Run, Config] = {}
        self._check_lists()
        combinations = product(*self.config.sweep.values()) if self.keys else ()
        self.runs = [
            self._checked(dict(zip(self.keys, each, strict=True))) for each in combinations
        ]
        self.choices = {choice.name: choice for run in self.runs for choice in run}
        for key, listed in self.config.sweep.items():
            if sum(choice.key == key for choice in self.choices.values()) < len(listed):
                raise CountbridgeError(f"config: `sweep` lists a value of `{key}` twice")

    def config_of(self, run: Run) -> Config:
        """The config with these choices, which may be any part of a run's."""
        if run not in self._configs:
            changes = {choice.key: json.loads(choice.value) for choice in run}
            self._configs[run] = self._changed(changes)
        return self._configs[run]

    @property
    def configs(self) -> list[Config]:
        """The config as it is, and that of each run."""
        return [self.config_of(run) for run in ((), *self.runs)]

    def changes(self, choice: Choice) -> bool:
        """Tell whether a choice differs from the value that the config has anyway."""
        return choice != _choice(choice.key, self._unswept_values)

    @cached_property
    def _unswept_values(self) -> dict[str, Any]:
        return config_values(self.config)

    def run_at(self, folder: str) -> Run:
        """The choices that a folder such as `runs/window-2/` stands for."""
        return tuple(self.choices[name] for name in folder.split("/")[1:-1])

    def _check_lists(self) -> None:
        for key, listed in self.config.sweep.items():
            if reason := _NOT_SWEPT.get(key.partition(".")[0]):
                raise CountbridgeError(f"config: `sweep` cannot vary `{key}`: {reason}")
            if key in SECTIONS:
                raise CountbridgeError(
                    f"config: `sweep` names the section `{key}`; name one of its keys, as in "
                    "`counts.cds: [0.75, 1]`"
                )
            if not listed:
                raise CountbridgeError(f"config: `sweep` lists no value for `{key}`")
        if "seed" in self.keys and self.config.seeds:
            raise CountbridgeError("config: `sweep` varies `seed`, but `seeds` takes its place")
        if (runs := math.prod(map(len, self.config.sweep.values()))) > MAX_RUNS:
            raise CountbridgeError(
                f"config: `sweep` makes {runs:,} runs, and the limit is {MAX_RUNS}; list fewer "
                "values, or make several sweeps"
            )

    def _checked(self, changes: Mapping[str, Any]) -> Run:
        """The run for values as they were typed. `1e-1` and `0.1` give the same."""
        try:
            values = config_values(self._changed(changes))
        except CountbridgeError as error:
            fault = str(error).removeprefix("config: ")
            raise CountbridgeError(f"config: in `sweep`, {fault}") from None
        return tuple(_choice(key, values) for key in sorted(changes))

    def _changed(self, changes: Mapping[str, Any]) -> Config:
        values = dict(self._values)
        for key, value in changes.items():
            section, _, inner = key.partition(".")
            if section in SECTIONS:
                values[section] = {**(values.get(section) or {}), inner: value}
            else:
                values[key] = value
        return parse_config(values)


def _choice(key: str, values: Mapping[str, Any]) -> Choice:
    section, _, inner = key.partition(".")
    return Choice(key, json.dumps(values[section][inner] if inner else values[key]))


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value)) or "none"
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False).removesuffix(".0")
