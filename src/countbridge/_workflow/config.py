"""The keys of config.yaml, with their types, bounds and defaults."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from pathlib import PurePath
from types import UnionType
from typing import Annotated, Any, ClassVar, Literal, Union, cast, get_args, get_origin

from annotated_types import Ge, Le

from countbridge._counting.spec import Weighting
from countbridge._errors import CountbridgeError, require_distinct
from countbridge._io.records import key_of, keys_of, validated
from countbridge._solvers.spec import Count
from countbridge._studies.bollegala.config import DEFAULT_GROUPS, CountsConfig, FitConfig
from countbridge._studies.levy.config import LevyConfig
from countbridge._text.spec import TextSpec
from countbridge._training.config import TrainingConfig
from countbridge._training.spec import Model

PATH_KEYS = ("corpus", "targets", "benchmarks")

_NOTHING = (None, "", "null", "~", "None")
_Seed = Annotated[int, Ge(0), Le(2**31 - 1)]


@dataclass(frozen=True)
class Config:
    """The whole of config.yaml. docs/config.md explains each key."""

    __pydantic_config__: ClassVar = {
        "extra": "forbid",
        "alias_generator": key_of,
        "allow_inf_nan": False,
        "coerce_numbers_to_str": True,
        "str_min_length": 1,
    }
    corpus: tuple[str, ...] = ("nltk",)
    name: str | None = None
    text: TextSpec = field(default_factory=TextSpec)
    min_count: Count = 10
    window: Annotated[int, Ge(1), Le(100)] = 5
    dimensions: Annotated[int, Ge(1), Le(10_000)] = 100
    seed: _Seed = 0
    seeds: tuple[_Seed, ...] = ()
    threads: Annotated[int, Ge(1), Le(1024)] = 1
    sources: tuple[Weighting, ...] = ("raw", "log", "ppmi")
    targets: tuple[str, ...] = ("sgns", "cbow", "glove")
    counts: CountsConfig = field(default_factory=CountsConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)
    fit: FitConfig = field(default_factory=FitConfig)
    benchmarks: tuple[str, ...] = ("all",)
    require_benchmarks: bool = False
    wordnet: bool = True
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=lambda: dict(DEFAULT_GROUPS))
    group_figures: tuple[tuple[str, str], ...] = ()
    levy: LevyConfig = field(default_factory=LevyConfig)

    def __post_init__(self) -> None:
        if not self.corpus:
            raise CountbridgeError("`corpus` is empty; set it to the path of your text")
        if self.name is not None and not re.fullmatch(r"\w[\w.-]*", self.name):
            raise CountbridgeError(
                f"`name` is {self.name!r}, but may hold only letters, digits, _ . and -"
            )
        require_distinct("sources", self.sources)
        object.__setattr__(self, "targets", tuple(map(_model_or_path, self.targets)))
        require_distinct("targets", self.targets)
        uses = Counter(name.lower() for name in self.target_names)  # as some file systems see them
        for name in (name for name in uses if uses[name] > 1):
            raise CountbridgeError(f"two of `targets` would be called {name!r}; rename a file")
        if self.seeds:
            require_distinct("seeds", self.seeds)
        if "ppmi" not in self.sources and (self.counts.cds, self.counts.neg) != (1, 1):
            raise CountbridgeError(
                "`counts.cds` and `counts.neg` change PPMI alone, which `sources` lacks"
            )
        if not self.group_figures and len(names := list(self.groups)) > 1:
            in_twos = zip(names[::2], [*names[1::2], names[0]], strict=False)
            object.__setattr__(self, "group_figures", tuple(in_twos))
        for group in (name for figure in self.group_figures for name in figure):
            if group not in self.groups:
                raise CountbridgeError(
                    f"`group_figures` names {group!r}, which is not among `groups`"
                )

    @property
    def models(self) -> list[Model]:
        """The targets that are trained here."""
        return [cast(Model, entry) for entry in self.targets if entry in get_args(Model)]

    @property
    def vector_files(self) -> dict[str, str]:
        """The paths of the other targets, by their names."""
        return {_target_name(entry): entry for entry in self.targets if entry not in self.models}

    @property
    def target_names(self) -> list[str]:
        """What each target is called in paths and tables."""
        return list(map(_target_name, self.targets))


def parse_config(values: Mapping[str, Any]) -> Config:
    """Check the values of config.yaml and `--config`."""
    try:
        _require_quoted(values)
        config = validated(Config, _as_meant(Config, values))
    except CountbridgeError as error:
        raise CountbridgeError(f"config: {error}") from None
    return replace(config, seed=config.seeds[0]) if config.seeds else config


def config_values(config: Config) -> dict[str, Any]:
    """Every key with its value, as config.yaml would have it."""
    return asdict(config, dict_factory=lambda items: {key_of(k): v for k, v in sorted(items)})


def _require_quoted(values: Mapping[str, Any]) -> None:
    """Snakemake and YAML read `2020_01` as 202001, and `1.10` as 1.1. The text is then lost."""
    for key in ("name", *PATH_KEYS):
        given = values.get(key)
        for value in given if isinstance(given, list | tuple) else [given]:
            if isinstance(value, int | float) and not isinstance(value, bool):
                raise CountbridgeError(
                    f"`{key}` was read as the number {value}, which may not be what you typed; put "
                    f'it in quotes in a config file, as `{key}: "2020_01"`, or give '
                    f"--config '{key}=!!str 2020_01'"
                )


def _model_or_path(entry: str) -> str:
    return model if (model := entry.strip().lower()) in get_args(Model) else entry


def _target_name(entry: str) -> str:
    """A file's stem, made fit for paths and schedulers: `my vectors.txt.gz` is my_vectors."""
    plain = re.sub(r"(?i)\.(gz|bz2|xz|zst|zip)$", "", entry)
    stem = unicodedata.normalize("NFC", PurePath(plain).stem)
    return re.sub(r"[^\w.-]+", "_", stem).strip(".-") or "vectors"


def _as_meant(hint: Any, value: Any) -> Any:
    """Allow for how people type: one value for a list, any letter case, `1e3`, an empty section."""
    origin, arguments = get_origin(hint), get_args(hint)
    if is_dataclass(hint) and isinstance(value, Mapping | None):
        hints = keys_of(hint)
        return {str(key): _as_meant(hints.get(key), each) for key, each in (value or {}).items()}
    if origin is Mapping and isinstance(value, Mapping):
        return {str(key): _as_meant(arguments[1], each) for key, each in value.items()}
    if origin is tuple:
        items = [] if value is None else value if isinstance(value, list | tuple) else [value]
        return [_as_meant(arguments[0], item) for item in items]
    if origin in (Union, UnionType):
        return None if value in _NOTHING else _as_meant(arguments[0], value)
    if hint in (int, float) and isinstance(value, bool):
        return str(value)  # which is refused: `window: yes` is no number
    if hint is int and re.fullmatch(r"\d++\.?\d*+[eE]\+?\d+", str(value)):
        return float(value)
    if (origin is Literal or hint is bool) and isinstance(value, str | None):
        return str(value).strip().lower()  # `dyn: None` is `none`
    return value
