"""The keys of config.yaml, with their types, bounds and defaults."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from countbridge._catalogue import BENCHMARK_NAMES
from countbridge._errors import CountbridgeError
from countbridge._pipeline.analysis.config import DEFAULT_GROUPS
from countbridge._pipeline.coerce import Between
from countbridge._pipeline.levy.config import LevyConfig
from countbridge._sizes import parse_size
from countbridge._specs import DistanceWeight, Subsampling, TextSpec, Weighting
from countbridge._training.specs import Model

Count = Annotated[int, Between(1, 2**31 - 1)]
Shards = Annotated[int, Between(1, 1000)]


@dataclass(frozen=True)
class CountsConfig:
    dyn: DistanceWeight = "none"
    sub: Subsampling = "none"
    sub_threshold: Annotated[float, Between(1e-12, 1)] = 1e-5
    del_: bool = False
    cds: Annotated[float, Between(0.01, 1)] = 1.0
    neg: Count = 1
    unit_rows: bool = False
    shards: Shards = 1
    memory: str = "2GB"

    def __post_init__(self) -> None:
        try:
            parse_size(self.memory)
        except CountbridgeError as error:
            raise CountbridgeError(f"config: `counts.memory`: {error}") from None


@dataclass(frozen=True)
class TrainingConfig:
    epochs: Count | None = None
    glove_backend: Literal["auto", "glove-python", "native"] = "auto"
    reproducible: bool = True


@dataclass(frozen=True)
class FitConfig:
    l2: tuple[Annotated[float, Between(1e-12, 1e6)], ...] = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
    passes: tuple[Count, ...] = (1, 2, 4, 8, 16, 32, 64)
    curve_passes: Count = 64
    tuning_columns: Count = 16
    validation_words: Annotated[int, Between(3)] = 300
    test_words: Annotated[int, Between(3)] = 300
    shards: Shards = 2
    exact: bool = True


@dataclass(frozen=True)
class Config:
    corpus: tuple[str, ...] = ("nltk",)
    name: str | None = None
    text: TextSpec = field(default_factory=TextSpec)
    min_count: Count = 10
    window: Annotated[int, Between(1, 100)] = 5
    dimensions: Annotated[int, Between(1, 10_000)] = 100
    seed: Annotated[int, Between(0, 2**31 - 1)] = 0
    threads: Annotated[int, Between(1, 1024)] = 1
    sources: tuple[Weighting, ...] = ("raw", "log", "ppmi")
    targets: tuple[Model, ...] = ("sgns", "cbow", "glove")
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
            raise CountbridgeError("config: `corpus` is empty; set it to the path of your text")
        lists = {
            "sources": self.sources,
            "targets": self.targets,
            "fit.l2": self.fit.l2,
            "fit.passes": self.fit.passes,
        }
        for key, values in lists.items():
            if not values or len(set(values)) < len(values):
                raise CountbridgeError(f"config: `{key}` needs one or more values, each once")
        if "ppmi" not in self.sources and (self.counts.cds, self.counts.neg) != (1, 1):
            raise CountbridgeError(
                "config: `counts.cds` and `counts.neg` change PPMI alone, which `sources` lacks"
            )
        if not self.group_figures and len(names := list(self.groups)) > 1:
            in_twos = zip(names[::2], [*names[1::2], names[0]], strict=False)
            object.__setattr__(self, "group_figures", tuple(in_twos))
        for group in (name for figure in self.group_figures for name in figure):
            if group not in self.groups:
                raise CountbridgeError(
                    f"config: `group_figures` names {group!r}, which is not among `groups`"
                )
        self._check_text()

    @property
    def benchmark_list(self) -> list[str]:
        """Names and paths, with `all` spelt out."""
        listed = [
            entry.lower() if entry.lower() in ("all", *BENCHMARK_NAMES) else entry
            for entry in self.benchmarks
        ]
        spelt = (BENCHMARK_NAMES if entry == "all" else [entry] for entry in listed)
        return list(dict.fromkeys(name for names in spelt for name in names))

    def _check_text(self) -> None:
        if self.text.column < 1:
            raise CountbridgeError("config: `text.column` counts from 1")
        try:
            codecs.lookup(self.text.encoding or "utf-8")
        except LookupError:
            raise CountbridgeError(
                f"config: `text.encoding` is {self.text.encoding!r}, which is no known encoding"
            ) from None
