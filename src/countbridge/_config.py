"""The pydantic model of config.yaml: each key's type, bounds, default and description.

website/reference.py generates the JSON schema and the config reference from this model, including
its class docstrings.

The "first study" replicates Bollegala et al. (2017), "the paper". It fits a linear map from each
source (a weighted count matrix) to each target (an embedding). The "second study" replicates Levy
et al. (2015).

The Snakefile imports this module, so it must not import numpy.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self, TypeVar, cast, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from countbridge._counting.spec import (
    ContextSpec,
    DistanceWeight,
    Subsampling,
    Weighting,
    WeightSpec,
    parse_size,
)
from countbridge._errors import CountbridgeError, require_distinct
from countbridge._evaluation.catalogue import BENCHMARK_NAMES, expand_benchmark_names
from countbridge._io.paths import anonymize_paths
from countbridge._io.validation import validate_record
from countbridge._solvers.spec import Grid
from countbridge._text.spec import TextSpec
from countbridge._training.spec import (
    Hyperparameter,
    Method,
    Model,
    Normalization,
    Switch,
    TrainSpec,
    WordPlusContext,
    applies,
    bollegala_spec,
    check_applies,
    default_glove_backend,
)

PATH_KEYS = ("corpus", "targets", "benchmarks")
SECTIONS = ("text", "counts", "training", "fit", "levy")

_DEFAULT_GROUPS = {
    "fruits": "apple banana cherry grape lemon melon olive peach pear pineapple plum strawberry",
    "colours": "black blue brown green grey pink purple red scarlet violet white yellow",
    "animals": "cat cow deer dog elephant goat horse lion monkey rabbit sheep wolf",
    "countries": "australia brazil canada china egypt france germany india italy japan peru spain",
}


def _as_list(value: Any) -> Any:
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


def _lowercase(value: Any) -> Any:
    return str(value).strip().lower() if isinstance(value, str | None) else value


def _none_if_blank(value: Any) -> Any:
    return None if value in ("", "null", "~", "None") else value


def _parse_number(value: Any) -> Any:
    """Parse scientific notation such as `1e3`, which YAML reads as a string.

    A boolean, such as YAML's `yes`, is converted to a string so that pydantic rejects it. Otherwise
    it would be accepted as 0 or 1.
    """
    if isinstance(value, bool):
        return str(value)
    return float(value) if re.fullmatch(r"\d++\.?\d*+[eE]\+?\d+", str(value)) else value


_T = TypeVar("_T")
_OneOrMany = Annotated[tuple[_T, ...], BeforeValidator(_as_list)]  # accepts x for [x]
_AnyCase = Annotated[_T, BeforeValidator(_lowercase)]  # accepts "PPMI" for "ppmi"
_Optional = Annotated[_T | None, BeforeValidator(_none_if_blank)]  # accepts "null" for None
_Number = Annotated[_T, BeforeValidator(_parse_number)]  # accepts "1e3" for 1000


_PositiveInt = _Number[Annotated[int, Field(ge=1, le=2**31 - 1)]]
_Seed = _Number[Annotated[int, Field(ge=0, le=2**31 - 1)]]
_Shards = _Number[Annotated[int, Field(ge=1, le=1000)]]
_Epochs = _Number[Annotated[int, Field(ge=1, le=10_000)]]
_SubsamplingThreshold = _Number[Annotated[float, Field(ge=1e-12, le=1)]]
_SmoothingExponent = _Number[Annotated[float, Field(ge=0.01, le=1)]]


class _Section(BaseModel):
    """A config section. It is immutable and rejects unknown keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        str_min_length=1,
    )

    @model_validator(mode="before")
    @classmethod
    def _allow_empty_section(cls, values: Any) -> Any:
        return {} if values is None else values


class CountsConfig(_Section):
    """Options for building the first study's source matrices."""

    dyn: _AnyCase[DistanceWeight] = Field(
        default=ContextSpec.dyn,
        description="Dynamic context window: how to weight a context word at distance k. The "
        "choices are `none` (1), `linear` ((window − k + 1)/window) and `harmonic` (1/k)",
    )
    sub: _AnyCase[Subsampling] = Field(
        default=ContextSpec.sub,
        description="Subsample frequent words, as word2vec does. `dirty` removes tokens before "
        "context windows are built, which widens the windows. With `clean`, removed tokens keep "
        "their positions but are not counted",
    )
    sub_threshold: _SubsamplingThreshold = Field(
        default=ContextSpec.sub_threshold,
        description="Subsampling threshold. Words with a higher relative frequency are subsampled",
    )
    del_: bool = Field(
        default=ContextSpec.delete_rare,
        alias="del",
        description="Remove rare words before context windows are built",
    )
    cds: _SmoothingExponent = Field(
        default=WeightSpec.cds,
        description="Context distribution smoothing, for PPMI only: context counts are raised to "
        "this power",
    )
    neg: _PositiveInt = Field(
        default=WeightSpec.neg,
        description="Shift, for PPMI only: log(`neg`) is subtracted from each PMI value",
    )
    unit_rows: bool = Field(default=WeightSpec.unit_rows, description="L2-normalise each row")
    shards: _Shards = Field(
        default=1,
        description="Number of jobs to split the counting into. Does not affect the result",
    )
    memory: str = Field(
        default="2GB",
        description="Memory budget of each counting job. Counts that do not fit spill to "
        "temporary files",
    )

    @field_validator("memory")
    @classmethod
    def _check_memory(cls, memory: str) -> str:
        parse_size(memory)
        return memory

    def context(self, window: int, seed: int) -> ContextSpec:
        """Return the settings for counting co-occurrences, which all sources share."""
        spec = ContextSpec(window, self.dyn, self.sub, self.sub_threshold, self.del_, seed)
        return spec.canonical()

    def weight(self, source: Weighting, unit_rows: bool = False) -> WeightSpec:
        """Return a source's weighting spec. `unit_rows=True` overrides the config's value."""
        if source == "ppmi":
            return WeightSpec(source, self.cds, self.neg, self.unit_rows or unit_rows)
        return WeightSpec(source, unit_rows=self.unit_rows or unit_rows)


class TrainingConfig(_Section):
    """Options for training the first study's target embeddings."""

    backend: _AnyCase[Literal["packages", "native"]] = Field(
        default="packages",
        description="Implementation that trains the first study's targets: `packages` (gensim and "
        "glove-python) or countbridge's faster [`native`](../explanation/algorithms.md#training) "
        "code. The two give different vectors. The second study always uses `native`",
    )
    epochs: _Optional[_PositiveInt] = Field(
        default=None,
        description="Number of training epochs for every target. Defaults to 15 for GloVe and 5 "
        "for the other models",
    )
    glove_backend: _AnyCase[Literal["auto", "glove-python", "native"]] = Field(
        default="auto",
        description="Backend for GloVe only: `glove-python` or `native`. With `auto`, the key "
        "`backend` decides. glove-python installs only on x86-64 Linux, so on other platforms "
        "`auto` always means `native`",
    )
    reproducible: bool = Field(
        default=True,
        description="If `false`, gensim and glove-python train on several threads, and results "
        "vary between runs",
    )

    @field_validator("glove_backend")
    @classmethod
    def _check_platform(cls, backend: str) -> str:
        if backend == "glove-python" and default_glove_backend() != backend:
            raise CountbridgeError(
                "`training.glove_backend` is glove-python, which installs on x86-64 Linux only; "
                "set it to auto or native"
            )
        return backend

    def spec(self, model: Model, dimensions: int, window: int, seed: int) -> TrainSpec:
        """Return a target's training spec: the paper's settings, overridden by this section."""
        is_native = self.backend == "native"
        default_backend = "native" if is_native else default_glove_backend()
        return bollegala_spec(
            model,
            dimensions,
            window,
            seed,
            epochs=self.epochs,
            glove_backend=default_backend if self.glove_backend == "auto" else self.glove_backend,
            word2vec_backend="native" if is_native else "gensim",
            reproducible=self.reproducible,
        )


class FitConfig(_Section):
    """Options for tuning and fitting the map of each source-target pair."""

    l2: _OneOrMany[_Number[Annotated[float, Field(ge=1e-12, le=1e6)]]] = Field(
        default=Grid.l2,
        description="L2 penalties to try, in the units of Vowpal Wabbit's `--l2`. The one with "
        "the lowest validation error is used",
    )
    passes: _OneOrMany[_PositiveInt] = Field(
        default=Grid.passes, description="Numbers of SGD passes to try"
    )
    published: bool = Field(
        default=False,
        description="Use each pair's L2 penalty and number of passes from the paper's Table 1. "
        "Pairs that are not in that table are still tuned",
    )
    curve_passes: _PositiveInt = Field(
        default=512,
        description="Maximum number of SGD passes in the learning curves (the paper's Figures 2 "
        "to 7), which show scores after 1, 2, 4 … passes",
    )
    tuning_columns: _PositiveInt = Field(
        default=Grid.tuning_columns,
        description="Number of target dimensions to fit during tuning. Lower it to tune faster",
    )
    validation_words: _Number[int] = Field(
        default=300,
        ge=3,
        description="Number of held-out words for choosing hyperparameters. Capped at a tenth of "
        "the vocabulary",
    )
    test_words: _Number[int] = Field(
        default=300,
        ge=3,
        description="Number of held-out words for measuring the errors in the paper's tables. "
        "Capped at a tenth of the vocabulary",
    )
    further_words: _Number[int] = Field(
        default=3000,
        ge=0,
        description="Size of the [further test set](glossary.md#further-test-set), on which the "
        "claims are evaluated. Capped at a tenth of the vocabulary. If 0, the claims are "
        "evaluated on the test words",
    )
    shards: _Shards = Field(
        default=1,
        description="Number of jobs to split each fit into, by target dimension. Does not affect "
        "the result",
    )
    exact: bool = Field(
        default=True,
        description="Also solve the paper's equation 4 (ridge regression) exactly, and report it "
        "under the name `exact`",
    )

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        require_distinct("fit.l2", self.l2)
        require_distinct("fit.passes", self.passes)
        return self

    @property
    def grid(self) -> Grid:
        """The keys that define the tuning grid.

        Rules take this as a param instead of the whole section, so that editing another key does
        not make Snakemake rerun the tuning.
        """
        return Grid(self.l2, self.passes, self.tuning_columns)

    @property
    def split_sizes(self) -> dict[str, int]:
        """The requested size of each held-out set of words. `further` is the further test set."""
        return {
            "validation": self.validation_words,
            "test": self.test_words,
            "further": self.further_words,
        }

    def curve_checkpoints(self, source: str, variant: str = "in_sample") -> list[int]:
        """Return the numbers of passes at which the learning curves of Figures 2 to 7 are scored.

        These are the powers of two and the last pass. Only the source `log` has a curve.

        `variant` says whether the map is trained on the benchmark words (`in_sample`) or not
        (`held_out`). A held-out map cannot memorise those words, so a long run would not raise its
        scores. Its curve therefore goes no further than the largest value in `passes`.
        """
        last_pass = self.curve_passes
        if variant == "held_out":
            last_pass = min(last_pass, max(self.passes))
        powers_of_two = {2**exponent for exponent in range(last_pass.bit_length())}
        return sorted(powers_of_two | {last_pass}) if source == "log" else []


class ExtraSetting(_Section):
    """A method and its hyperparameter values, to run as an extra setting in the second study.

    A hyperparameter that is omitted takes the study's baseline value.
    """

    method: _AnyCase[Method] = Field(description="Method that this setting applies to")
    win: _Optional[_Number[Annotated[int, Field(ge=1, le=20)]]] = Field(
        default=None, description="Context window size, in words on each side"
    )
    dyn: _Optional[_AnyCase[Switch]] = Field(
        default=None, description="Weight context words by distance"
    )
    sub: _Optional[_AnyCase[Subsampling]] = Field(
        default=None, description="Subsample frequent words"
    )
    del_: _Optional[_AnyCase[Switch]] = Field(
        default=None, alias="del", description="Remove rare words"
    )
    neg: _Optional[_Number[Annotated[int, Field(ge=1, le=1000)]]] = Field(
        default=None, description="Number of negative samples, or the PMI shift"
    )
    cds: _Optional[_SmoothingExponent] = Field(
        default=None, description="Exponent for context distribution smoothing"
    )
    wc: _Optional[_AnyCase[WordPlusContext]] = Field(
        default=None, description="Add context vectors to word vectors"
    )
    eig: _Optional[_Number[Annotated[float, Field(ge=0, le=1)]]] = Field(
        default=None, description="Exponent on the singular values"
    )
    nrm: _Optional[_AnyCase[Normalization]] = Field(
        default=None, description="Whether to L2-normalise rows, columns, both or neither"
    )

    @model_validator(mode="after")
    def _check_hyperparameters(self) -> Self:
        check_applies(self.overrides, self.method, "`levy.extra`: ")
        return self

    @property
    def overrides(self) -> dict[Any, Any]:
        """The hyperparameters that the user has set, by name."""
        return self.model_dump(by_alias=True, exclude_none=True, exclude={"method"})


class LevyConfig(_Section):
    """Options for the second study, which compares hyperparameters (Levy et al. 2015)."""

    methods: _OneOrMany[_AnyCase[Method]] = Field(
        default=get_args(Method), description="Methods to compare"
    )
    vary: _OneOrMany[_AnyCase[Hyperparameter]] = Field(
        default=get_args(Hyperparameter), description="Hyperparameters to vary"
    )
    full_grid: bool = Field(
        default=False,
        description="Run every combination of the hyperparameters in `vary`. By default there "
        "are 8,064 combinations, which need 684 models and tens of gigabytes. `./run -n levy` "
        "lists the jobs",
    )
    extra: _OneOrMany[ExtraSetting] = Field(
        default=(),
        description="Additional settings, such as `[{method: ppmi, win: 3, neg: 2}]`. A "
        "hyperparameter that does not apply to the method is an error",
    )
    sub_threshold: _SubsamplingThreshold = Field(
        default=1e-4,
        description="Subsampling threshold t. Levy et al. use `1e-5`, which discards most of a "
        "small corpus",
    )
    sgns_epochs: _Epochs = Field(default=3, description="Number of training epochs for SGNS")
    glove_epochs: _Epochs = Field(default=15, description="Number of training epochs for GloVe")
    sgns_step: _Number[float] = Field(
        default=0.075,
        ge=0.001,
        le=0.5,
        description="Initial learning rate of SGNS. On billions of tokens, use word2vec's 0.025",
    )
    part: _Number[float] = Field(
        default=0.25,
        ge=0.001,
        le=1,
        description="Each method is also run on this fraction of the corpus, to measure the "
        "effect of corpus size. Set to 1 to disable",
    )
    map_columns: _Number[int] = Field(
        default=16,
        ge=0,
        le=10_000,
        description="The second study also fits maps from its PPMI matrices to trained embeddings "
        "(the cross-study). This is the number of embedding dimensions to fit. Set to 0 to disable",
    )

    @model_validator(mode="after")
    def _check_methods(self) -> Self:
        if not self.methods:
            raise CountbridgeError(
                f"`levy.methods` is empty; choose from {', '.join(get_args(Method))}"
            )
        # By default `vary` lists every hyperparameter, including any that no chosen method has.
        if set(self.vary) != set(get_args(Hyperparameter)):
            for name in self.vary:
                if not any(applies(name, method) for method in self.methods):
                    check_applies([name], self.methods[0], "`levy.vary`: ")
        for extra in self.extra:
            if extra.method not in self.methods:
                raise CountbridgeError(
                    f"`levy.extra` uses {extra.method}, which is not in `levy.methods`; add it"
                )
        return self


class Config(_Section):
    """The workflow's configuration."""

    corpus: _OneOrMany[str] = Field(
        default=("nltk",),
        description="A file, folder, glob or list of those, or a built-in corpus: `nltk`, "
        "`quick`, `text8` or `wikitext103`",
    )
    name: _Optional[str] = Field(
        default=None,
        description="Name of the folder under `results/`. Defaults to the name of the corpus. Set "
        "it to keep runs with different settings separate. If a name or path looks like a number, "
        "put it in quotes. On the command line, write `--config 'name=!!str 2020_01'`",
    )
    text: TextSpec = Field(
        default=TextSpec(),
        description="Options for reading the corpus",
    )
    corpus_share: _Number[float] = Field(
        default=1.0,
        ge=1e-6,
        le=1,
        description="Fraction of the corpus to keep, as a random sample of lines. For a given "
        "seed, a smaller sample is a subset of a larger one",
    )
    min_count: _PositiveInt = Field(
        default=10, description="Minimum frequency of a vocabulary word"
    )
    window: _Number[int] = Field(
        default=ContextSpec.window,
        ge=1,
        le=100,
        description="Context window size, in words on each side",
    )
    dimensions: _Number[int] = Field(
        default=100, ge=1, le=10_000, description="Dimensionality of the trained embeddings"
    )
    seed: _Seed = Field(
        default=0,
        description="Random seed for the data split, subsampling, training, SGD and the bootstrap",
    )
    seeds: _OneOrMany[_Seed] = Field(
        default=(),
        description="Several seeds, such as `[0, 1, 2]`. Overrides `seed`. Training, the split "
        "and the fits are [repeated for each seed](../explanation/study.md#several-seeds), so run "
        "time grows in proportion",
    )
    threads: _Number[int] = Field(
        default=1,
        ge=1,
        le=1024,
        description="Maximum number of threads per job. A job requests only as many as it can "
        "use. Does not affect the result",
    )
    sources: _OneOrMany[_AnyCase[Weighting]] = Field(
        default=("raw", "log", "ppmi"), description="Count weightings to map from"
    )
    targets: _OneOrMany[str] = Field(
        default=("sgns", "cbow", "glove"),
        description="Embedding models to map to. You can also list `svd`, and [your own vector "
        "files](../how-to/run-the-studies.md#use-your-own-vectors-as-a-target)",
    )
    counts: CountsConfig = Field(
        default=CountsConfig(), description="Options for building the source matrices"
    )
    training: TrainingConfig = Field(
        default=TrainingConfig(), description="Options for training the targets"
    )
    fit: FitConfig = Field(
        default=FitConfig(), description="Options for tuning and fitting each map"
    )
    benchmarks: _OneOrMany[str] = Field(
        default=("all",),
        description="[Benchmark names](benchmarks.md), or paths to your own benchmark files. "
        "Their words are excluded from the validation and test sets",
    )
    require_benchmarks: bool = Field(
        default=False,
        description="Fail if a benchmark is missing and cannot be downloaded. By default it is "
        "skipped",
    )
    wordnet: bool = Field(
        default=True,
        description="Also report the prediction error by WordNet's part of speech and number of "
        "senses",
    )
    groups: dict[str, _OneOrMany[str]] = Field(
        default_factory=lambda: {
            name: tuple(words.split()) for name, words in _DEFAULT_GROUPS.items()
        },
        description="Groups of related words, such as `{tools: [saw, axe, drill]}`. The study "
        "tests whether the map assigns similar weights to the words in a group. Setting this "
        "replaces the default groups: English fruits, colours, animals and countries",
    )
    group_figures: _OneOrMany[tuple[str, str]] = Field(
        default=(),
        validate_default=True,
        description="Pairs of groups to plot as Figures 8 and 9, such as `[[fruits, animals]]`. "
        "By default, consecutive groups are paired",
    )
    levy: LevyConfig = Field(
        default=LevyConfig(),
        description="Options for [the second study](../explanation/hyperparameters.md)",
    )
    sweep: dict[str, _OneOrMany[Any]] = Field(
        default={},
        description="Lists of values for other keys, such as `{window: [2, 5], counts.cds: [0.75, "
        "1]}`. [Every combination is run](../tutorials/sweep.md)",
    )

    @field_validator("name", *PATH_KEYS, mode="before")
    @classmethod
    def _reject_numbers(cls, entries: Any, info: ValidationInfo) -> Any:
        """Reject a name or path that was parsed as a number.

        Snakemake and YAML read `2020_01` as 202001 and `1.10` as 1.1, so the original string cannot
        be recovered.
        """
        for value in _as_list(entries):
            if isinstance(value, int | float) and not isinstance(value, bool):
                key = info.field_name
                raise CountbridgeError(
                    f"`{key}` was read as the number {value}, which may not be what you typed; put "
                    f'it in quotes in a config file, as `{key}: "2020_01"`, or pass '
                    f"--config '{key}=!!str 2020_01'"
                )
        return entries

    @field_validator("text", mode="before")
    @classmethod
    def _parse_text_options(cls, section: Any) -> Any:
        """Apply the same lenient parsing to the `text` section as to the other sections."""
        if not isinstance(section, Mapping | None):
            return section
        parsers = {"format": _lowercase, "column": _parse_number}
        options = (section or {}).items()
        return {
            key: parsers.get(key, _none_if_blank)(_none_if_blank(value)) for key, value in options
        }

    @field_validator("sweep", mode="before")
    @classmethod
    def _flatten_sweep_keys(cls, sweep: Any) -> Any:
        """Flatten nested sections into dotted keys, such as `counts.cds`."""
        if not isinstance(sweep, Mapping):
            return _none_if_blank(sweep) or {}
        flat_sweep: dict[Any, Any] = {}
        for key, entry in sweep.items():
            if key in SECTIONS and isinstance(entry, Mapping) and entry:
                flat_sweep |= {f"{key}.{subkey}": values for subkey, values in entry.items()}
            else:
                flat_sweep[key] = entry
        return flat_sweep

    @field_validator("targets")
    @classmethod
    def _lowercase_model_names(cls, targets: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(
            _lowercase(entry) if _lowercase(entry) in get_args(Model) else entry
            for entry in targets
        )

    @field_validator("group_figures")
    @classmethod
    def _resolve_group_figures(
        cls, figures: tuple[Any, ...], info: ValidationInfo
    ) -> tuple[Any, ...]:
        """Check that each figure names known groups. By default, pair up consecutive groups."""
        names = list(info.data.get("groups", ()))
        if not figures and len(names) > 1:
            return tuple(zip(names[::2], [*names[1::2], names[0]], strict=False))
        if unknown := [name for figure in figures for name in figure if name not in names]:
            raise CountbridgeError(
                f"`group_figures` names {unknown[0]!r}, which is not defined in `groups`"
            )
        return figures

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if not self.corpus:
            raise CountbridgeError("`corpus` is empty; set it to the path of your text")
        if self.name is not None and not re.fullmatch(r"\w[\w.-]*", self.name):
            raise CountbridgeError(
                f"`name` is {self.name!r}, but may contain only letters, digits, _ . and -"
            )
        require_distinct("sources", self.sources)
        require_distinct("targets", self.targets)
        require_distinct("seeds", self.all_seeds)
        # Compare in lower case, because some file systems are case-insensitive.
        [(name, count)] = Counter(map(str.lower, self.target_names)).most_common(1)
        if count > 1:
            raise CountbridgeError(f"`targets` has two entries named {name!r}; rename a file")
        if "ppmi" not in self.sources and (self.counts.cds, self.counts.neg) != (1, 1):
            raise CountbridgeError(
                "`counts.cds` and `counts.neg` apply only to PPMI; add ppmi to `sources`"
            )
        return self

    @property
    def all_seeds(self) -> tuple[int, ...]:
        """The seeds to run: `seeds` if it is set, and otherwise just `seed`."""
        return self.seeds or (self.seed,)

    @property
    def models(self) -> list[Model]:
        """The targets that the workflow trains, as opposed to those imported from files."""
        return [cast(Model, entry) for entry in self.targets if entry in get_args(Model)]

    @property
    def vector_files(self) -> dict[str, str]:
        """The path of each target that is imported from a file, keyed by target name."""
        return {_target_name(entry): entry for entry in self.targets if entry not in self.models}

    @property
    def benchmark_paths(self) -> list[str]:
        """The entries of `benchmarks` that are file paths, not built-in names."""
        entries = map(str, expand_benchmark_names(self.benchmarks))
        return [entry for entry in entries if entry not in BENCHMARK_NAMES]

    @property
    def target_names(self) -> list[str]:
        """The name of each target in paths and tables."""
        return list(map(_target_name, self.targets))


def parse_config(values: Mapping[str, Any]) -> Config:
    """Validate the merged values of config.yaml and `--config`."""
    try:
        config = validate_record(Config, values)
    except CountbridgeError as error:
        raise CountbridgeError(f"config: {error}") from None
    return config.model_copy(update={"seed": config.all_seeds[0]})


def config_values(config: Config) -> dict[str, Any]:
    """Return the config as plain values, with the keys of config.yaml."""
    return config.model_dump(mode="json", by_alias=True)


def redacted_config_values(config: Config) -> dict[str, Any]:
    """Return the config as plain values, with paths shortened to hide private folder names."""
    values = config_values(config)
    values["sweep"] = {
        key: [redact_value(key, value) for value in swept_values]
        for key, swept_values in values["sweep"].items()
    }
    return {key: redact_value(key, value) for key, value in values.items()}


def redact_value(key: str, value: Any) -> Any:
    """Shorten the paths in a config value to hide private folder names, if `key` holds paths."""
    return anonymize_paths(_as_list(value)) if key in PATH_KEYS else value


def _target_name(entry: str) -> str:
    """Return a target's name, which is safe to use in paths and scheduler commands.

    A file is named after its stem, so `my vectors.txt.gz` becomes `my_vectors`.
    """
    uncompressed = re.sub(r"(?i)\.(gz|bz2|xz|zst|zip)$", "", entry)
    stem = unicodedata.normalize("NFC", PurePath(uncompressed).stem)
    return re.sub(r"[^\w.-]+", "_", stem).strip(".-") or "vectors"
