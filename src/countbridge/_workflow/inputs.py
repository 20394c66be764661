"""The user's files, as they were found before any job started."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CorpusFiles:
    """The files that one value of `corpus` stands for."""

    files: list[str]
    sizes: list[int]  # shows a file that was swapped for an older one


@dataclass(frozen=True)
class VectorFiles:
    """A target that is a file of vectors, or a model's folder."""

    path: str
    files: list[str]  # that are read
    size: int  # of them all


@dataclass(frozen=True)
class BenchmarkFiles:
    """What was found of one value of `benchmarks`."""

    at_hand: dict[str, int]  # by name or path, each with a checksum
    unavailable: dict[str, str]  # the others, each with how to supply it


@dataclass(frozen=True)
class Inputs:
    """Each is by the value in the config, since a sweep may list several."""

    corpora: dict[tuple[str, ...], CorpusFiles]
    vectors: dict[str, VectorFiles]
    benchmarks: dict[tuple[str, ...], BenchmarkFiles]
