"""The one model of config.yaml: every key, with its type, bounds, default and description.

website/reference.py makes the JSON schema and the docs' tables of keys from it. The Snakefile
imports this, so it needs no numpy.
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
from countbridge._evaluation.catalogue import BENCHMARK_NAMES, requested_benchmarks
from countbridge._io.paths import public_names
from countbridge._io.records import validated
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
    check_applies,
    default_glove_backend,
    paper_spec,
)

PATH_KEYS = ("corpus", "targets", "benchmarks")
SECTIONS = ("text", "counts", "training", "fit", "levy")

_GROUPS = {
    "fruits": "apple banana cherry grape lemon melon olive peach pear pineapple plum strawberry",
    "colours": "black blue brown green grey pink purple red scarlet violet white yellow",
    "animals": "cat cow deer dog elephant goat horse lion monkey rabbit sheep wolf",
    "countries": "australia brazil canada china egypt france germany india italy japan peru spain",
}


def _listed(value: Any) -> Any:
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


def _lowered(value: Any) -> Any:
    return str(value).strip().lower() if isinstance(value, str | None) else value


def _none_if_blank(value: Any) -> Any:
    return None if value in ("", "null", "~", "None") else value


def _as_number(value: Any) -> Any:
    """YAML reads `1e3` as text. It reads `yes` as true, which must not pass for 1."""
    if isinstance(value, bool):
        return str(value)
    return float(value) if re.fullmatch(r"\d++\.?\d*+[eE]\+?\d+", str(value)) else value


# These allow for how people type: one value for a list, any letter case, a word for nothing.
_T = TypeVar("_T")
_Many = Annotated[tuple[_T, ...], BeforeValidator(_listed)]
_AnyCase = Annotated[_T, BeforeValidator(_lowered)]
_Optional = Annotated[_T | None, BeforeValidator(_none_if_blank)]
_Number = Annotated[_T, BeforeValidator(_as_number)]


_Count = _Number[Annotated[int, Field(ge=1, le=2**31 - 1)]]
_Seed = _Number[Annotated[int, Field(ge=0, le=2**31 - 1)]]
_Shards = _Number[Annotated[int, Field(ge=1, le=1000)]]
_Epochs = _Number[Annotated[int, Field(ge=1, le=10_000)]]
_Threshold = _Number[Annotated[float, Field(ge=1e-12, le=1)]]
_Power = _Number[Annotated[float, Field(ge=0.01, le=1)]]


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        str_min_length=1,
    )

    @model_validator(mode="before")
    @classmethod
    def _may_be_empty(cls, values: Any) -> Any:
        return {} if values is None else values


class CountsConfig(_Section):
    """How the first study's source matrices are made."""

    dyn: _AnyCase[DistanceWeight] = Field(
        default=ContextSpec.dyn,
        description="How much a context word at distance k counts: 1 for `none`, "
        "(window − k + 1)/window for `linear`, and 1/k for `harmonic`",
    )
    sub: _AnyCase[Subsampling] = Field(
        default=ContextSpec.sub,
        description="Drop frequent tokens at random, as word2vec does. With `dirty` they go before "
        "windows are taken, so windows reach further. With `clean` they keep their places but are "
        "not counted",
    )
    sub_threshold: _Threshold = Field(
        default=ContextSpec.sub_threshold,
        description="Subsampling thins the words that make up more than this share of the text",
    )
    del_: bool = Field(
        default=ContextSpec.delete_rare,
        alias="del",
        description="Remove rare words before windows are taken",
    )
    cds: _Power = Field(
        default=WeightSpec.cds, description="For PPMI only: context counts are raised to this power"
    )
    neg: _Count = Field(
        default=WeightSpec.neg, description="For PPMI only: log(`neg`) is subtracted from each PMI"
    )
    unit_rows: bool = Field(default=WeightSpec.unit_rows, description="Scale each row to length 1")
    shards: _Shards = Field(
        default=1, description="Split the counting into so many jobs. It changes no result"
    )
    memory: str = Field(
        default="2GB",
        description="How much each counting job may hold. What does not fit goes to temporary "
        "files",
    )

    @field_validator("memory")
    @classmethod
    def _is_a_size(cls, memory: str) -> str:
        parse_size(memory)
        return memory

    def context(self, window: int, seed: int) -> ContextSpec:
        """What counts as a word's context, which is the same for every source."""
        asked = ContextSpec(window, self.dyn, self.sub, self.sub_threshold, self.del_, seed)
        return asked.canonical()

    def weight(self, source: Weighting, unit_rows: bool = False) -> WeightSpec:
        """How a source is weighted. `unit_rows` scales its rows whatever the config says."""
        if source == "ppmi":
            return WeightSpec(source, self.cds, self.neg, self.unit_rows or unit_rows)
        return WeightSpec(source, unit_rows=self.unit_rows or unit_rows)


class TrainingConfig(_Section):
    """How the first study's targets are trained."""

    backend: _AnyCase[Literal["packages", "native"]] = Field(
        default="packages",
        description="Who trains the first study's targets: gensim and glove-python, or our own, "
        "faster code, [`native`](../explanation/algorithms.md#training). The two give different "
        "vectors. The second study is always native",
    )
    epochs: _Optional[_Count] = Field(
        default=None,
        description="Passes over the corpus, for every target. By default GloVe makes 15, and the "
        "others 5",
    )
    glove_backend: _AnyCase[Literal["auto", "glove-python", "native"]] = Field(
        default="auto",
        description="`glove-python` or `native`, for GloVe alone. `auto` follows `backend`, but "
        "glove-python installs on x86-64 Linux only, so elsewhere it is `native`",
    )
    reproducible: bool = Field(
        default=True,
        description="`false` lets the packages train on several cores, and two runs then differ",
    )

    @field_validator("glove_backend")
    @classmethod
    def _installs_here(cls, backend: str) -> str:
        if backend == "glove-python" and default_glove_backend() != backend:
            raise CountbridgeError(
                "`training.glove_backend` is glove-python, which installs on x86-64 Linux only; "
                "set it to auto or native"
            )
        return backend

    def spec(self, model: Model, dimensions: int, window: int, seed: int) -> TrainSpec:
        """The paper's settings for one target, as far as this section leaves them."""
        is_native = self.backend == "native"
        automatic = "native" if is_native else default_glove_backend()
        return paper_spec(
            model,
            dimensions,
            window,
            seed,
            epochs=self.epochs,
            glove_backend=automatic if self.glove_backend == "auto" else self.glove_backend,
            word2vec_backend="native" if is_native else "gensim",
            reproducible=self.reproducible,
        )


class FitConfig(_Section):
    """The grid to tune on, and how each pair is fitted."""

    l2: _Many[_Number[Annotated[float, Field(ge=1e-12, le=1e6)]]] = Field(
        default=Grid.l2,
        description="The values of Vowpal Wabbit's `--l2` to try. The best on the validation "
        "words is used",
    )
    passes: _Many[_Count] = Field(
        default=Grid.passes, description="The numbers of SGD passes to try"
    )
    published: bool = Field(
        default=False,
        description="Take each pair's penalty and passes from the paper's Table 1. A pair that is "
        "not in that table is still tuned",
    )
    curve_passes: _Count = Field(
        default=512,
        description="Figures 2 to 7 show scores after 1, 2, 4 … passes, up to this many",
    )
    tuning_columns: _Count = Field(
        default=Grid.tuning_columns,
        description="To save time, tuning fits only so many of the target's dimensions",
    )
    validation_words: _Number[int] = Field(
        default=300,
        ge=3,
        description="Words that are kept out of the fit, to choose its settings. They take at most "
        "a tenth of the vocabulary",
    )
    test_words: _Number[int] = Field(
        default=300,
        ge=3,
        description="Words that are kept out, to measure the errors of the paper's tables. They "
        "too take at most a tenth",
    )
    further_words: _Number[int] = Field(
        default=3000,
        ge=0,
        description="More words that are kept out, to [judge the claims]"
        "(glossary.md#further-words) by. They too take at most a tenth. With 0, the test words "
        "judge",
    )
    shards: _Shards = Field(
        default=1,
        description="Split each fit into so many jobs, by target dimensions. It changes no result",
    )
    exact: bool = Field(
        default=True, description="Also solve the paper's equation 4 exactly, as the method `exact`"
    )

    @model_validator(mode="after")
    def _has_a_grid(self) -> Self:
        require_distinct("fit.l2", self.l2)
        require_distinct("fit.passes", self.passes)
        return self

    @property
    def grid(self) -> Grid:
        """The grid alone, so that a change to another key tunes nothing again."""
        return Grid(self.l2, self.passes, self.tuning_columns)

    @property
    def split_sizes(self) -> dict[str, int]:
        """How many words each held-out set asks for."""
        return {
            "validation": self.validation_words,
            "test": self.test_words,
            "further": self.further_words,
        }

    def curve(self, source: str, variant: str = "in_sample") -> list[int]:
        """The checkpoints of Figures 2 to 7, which are of LOG: powers of two, and the last pass.

        The fit `held_out` cannot gain by memorising, so it goes no further than tuning does.
        """
        last = self.curve_passes
        if variant == "held_out":
            last = min(last, max(self.passes))
        powers = {2**power for power in range(last.bit_length())}
        return sorted(powers | {last}) if source == "log" else []


class ExtraSetting(_Section):
    """A user's own setting for the second study. What it leaves out is as in the baseline."""

    method: _AnyCase[Method] = Field(description="The method that it is a setting of")
    win: _Optional[_Number[Annotated[int, Field(ge=1, le=20)]]] = Field(
        default=None, description="Words on each side"
    )
    dyn: _Optional[_AnyCase[Switch]] = Field(default=None, description="Weigh contexts by distance")
    sub: _Optional[_AnyCase[Subsampling]] = Field(default=None, description="Drop frequent tokens")
    del_: _Optional[_AnyCase[Switch]] = Field(
        default=None, alias="del", description="Remove rare words"
    )
    neg: _Optional[_Number[Annotated[int, Field(ge=1, le=1000)]]] = Field(
        default=None, description="The number of negatives, or the shift of PMI"
    )
    cds: _Optional[_Power] = Field(default=None, description="The power on context counts")
    wc: _Optional[_AnyCase[WordPlusContext]] = Field(
        default=None, description="Add context vectors"
    )
    eig: _Optional[_Number[Annotated[float, Field(ge=0, le=1)]]] = Field(
        default=None, description="The power on singular values"
    )
    nrm: _Optional[_AnyCase[Normalization]] = Field(
        default=None, description="What gets unit length"
    )

    @model_validator(mode="after")
    def _applies(self) -> Self:
        check_applies(self.changes, self.method, "`levy.extra`: ")
        return self

    @property
    def changes(self) -> dict[Any, Any]:
        """The hyperparameters that it gives, with their values."""
        return self.model_dump(by_alias=True, exclude_none=True, exclude={"method"})


class LevyConfig(_Section):
    """Which settings the second study runs."""

    methods: _Many[_AnyCase[Method]] = Field(
        default=get_args(Method), description="The methods to compare"
    )
    vary: _Many[_AnyCase[Hyperparameter]] = Field(
        default=get_args(Hyperparameter), description="The hyperparameters to vary"
    )
    full_grid: bool = Field(
        default=False,
        description="Every combination of those in `vary`: 8,064 settings of 684 models, and tens "
        "of gigabytes on the default corpus. `./run -n levy` lists the jobs",
    )
    extra: _Many[ExtraSetting] = Field(
        default=(),
        description="Your own settings, such as `[{method: ppmi, win: 3, neg: 2}]`. One that does "
        "not apply to its method is refused",
    )
    sub_threshold: _Threshold = Field(
        default=1e-4,
        description="The t of subsampling. Levy et al.'s `1e-5` leaves little of a small corpus",
    )
    sgns_epochs: _Epochs = Field(default=3, description="SGNS's passes over the corpus")
    glove_epochs: _Epochs = Field(default=15, description="GloVe's passes over the corpus")
    sgns_step: _Number[float] = Field(
        default=0.075,
        ge=0.001,
        le=0.5,
        description="SGNS's first learning rate. On billions of tokens, use word2vec's 0.025",
    )
    part: _Number[float] = Field(
        default=0.25,
        ge=0.001,
        le=1,
        description="To measure what more data gives, each method is also run on this share of the "
        "corpus. 1 turns that off",
    )
    map_columns: _Number[int] = Field(
        default=16,
        ge=0,
        le=10_000,
        description="How many of each target's dimensions the cross-study fits. 0 turns that off",
    )

    @model_validator(mode="after")
    def _fits_its_methods(self) -> Self:
        if not self.methods:
            raise CountbridgeError(f"`levy.methods` needs some of {', '.join(get_args(Method))}")
        if set(self.vary) != set(get_args(Hyperparameter)):
            for name in self.vary:
                if not any(applies(name, method) for method in self.methods):
                    check_applies([name], self.methods[0], "`levy.vary`: ")
        for extra in self.extra:
            if extra.method not in self.methods:
                raise CountbridgeError(
                    f"`levy.extra` names {extra.method}, which `levy.methods` lacks"
                )
        return self


class Config(_Section):
    """The settings of a run of the workflow."""

    corpus: _Many[str] = Field(
        default=("nltk",),
        description="A file, folder, glob or list of them; or `nltk`, `quick`, `text8`, "
        "`wikitext103`",
    )
    name: _Optional[str] = Field(
        default=None,
        description="The folder under `results/`, which by default is named after the corpus. Set "
        "it to keep runs with other settings apart. Put a name or a path of digits in quotes. On "
        "the command line, write `--config 'name=!!str 2020_01'`",
    )
    text: TextSpec = Field(
        default=TextSpec(),
        description="How the corpus's files are read",
    )
    corpus_share: _Number[float] = Field(
        default=1.0,
        ge=1e-6,
        le=1,
        description="Keep only this share of the text, as lines that the seed draws at random. A "
        "smaller share lies inside a larger one",
    )
    min_count: _Count = Field(default=10, description="Rarer words get no vector")
    window: _Number[int] = Field(
        default=ContextSpec.window, ge=1, le=100, description="Words on each side"
    )
    dimensions: _Number[int] = Field(
        default=100, ge=1, le=10_000, description="The length of each trained vector"
    )
    seed: _Seed = Field(
        default=0,
        description="Fixes all that is random: the choice of test words, subsampling, training, "
        "SGD and the bootstrap",
    )
    seeds: _Many[_Seed] = Field(
        default=(),
        description="A list such as `[0, 1, 2]`, in place of `seed`. Training, the split and the "
        "fits are [repeated for each](../explanation/study.md#several-seeds), so it takes that "
        "many times as long",
    )
    threads: _Number[int] = Field(
        default=1,
        ge=1,
        le=1024,
        description="The most cores that a heavy job may use. Each takes only as many as it can "
        "keep busy. It changes no result",
    )
    sources: _Many[_AnyCase[Weighting]] = Field(
        default=("raw", "log", "ppmi"), description="The kinds of count vector to map from"
    )
    targets: _Many[str] = Field(
        default=("sgns", "cbow", "glove"),
        description="The kinds of trained vector to map to. `svd` may be added, and so may "
        "[files of your own](../how-to/run-the-studies.md#use-your-own-vectors-as-a-target)",
    )
    counts: CountsConfig = Field(
        default=CountsConfig(), description="How the source matrices are made"
    )
    training: TrainingConfig = Field(
        default=TrainingConfig(), description="How the targets are trained"
    )
    fit: FitConfig = Field(default=FitConfig(), description="How each map is tuned and fitted")
    benchmarks: _Many[str] = Field(
        default=("all",),
        description="[Names](benchmarks.md), and paths of your own files. Their words never serve "
        "as validation or test words",
    )
    require_benchmarks: bool = Field(
        default=False,
        description="Stop if a benchmark can be neither found nor downloaded. By default the run "
        "goes on without it",
    )
    wordnet: bool = Field(
        default=True, description="Also break errors down by part of speech and by number of senses"
    )
    groups: dict[str, _Many[str]] = Field(
        default_factory=lambda: {name: tuple(words.split()) for name, words in _GROUPS.items()},
        description="Related words, such as `{tools: [saw, axe, drill]}`. The study tests whether "
        "the map treats them alike as contexts. Yours replace ours, which are English fruits, "
        "colours, animals and countries",
    )
    group_figures: _Many[tuple[str, str]] = Field(
        default=(),
        validate_default=True,
        description="The pairs drawn as Figures 8 and 9, such as `[[fruits, animals]]`. By default "
        "they are the groups, two by two",
    )
    levy: LevyConfig = Field(
        default=LevyConfig(),
        description="How [the second study](../explanation/hyperparameters.md) is run",
    )
    sweep: dict[str, _Many[Any]] = Field(
        default={},
        description="Values for other keys, such as `{window: [2, 5], counts.cds: [0.75, 1]}`. "
        "[Every combination is run](../tutorials/sweep.md)",
    )

    @field_validator("name", *PATH_KEYS, mode="before")
    @classmethod
    def _is_quoted(cls, given: Any, info: ValidationInfo) -> Any:
        """Snakemake and YAML read `2020_01` as 202001, and `1.10` as 1.1. The text is then lost."""
        for value in _listed(given):
            if isinstance(value, int | float) and not isinstance(value, bool):
                key = info.field_name
                raise CountbridgeError(
                    f"`{key}` was read as the number {value}, which may not be what you typed; put "
                    f'it in quotes in a config file, as `{key}: "2020_01"`, or give '
                    f"--config '{key}=!!str 2020_01'"
                )
        return given

    @field_validator("text", mode="before")
    @classmethod
    def _text_as_typed(cls, given: Any) -> Any:
        if not isinstance(given, Mapping | None):
            return given
        mends = {"format": _lowered, "column": _as_number}
        options = (given or {}).items()
        return {key: mends.get(key, _none_if_blank)(_none_if_blank(each)) for key, each in options}

    @field_validator("sweep", mode="before")
    @classmethod
    def _with_dotted_keys(cls, given: Any) -> Any:
        """A section's keys may also be nested, as they are in the rest of the config."""
        if not isinstance(given, Mapping):
            return _none_if_blank(given) or {}
        dotted: dict[Any, Any] = {}
        for key, values in given.items():
            if key in SECTIONS and isinstance(values, Mapping) and values:
                dotted |= {f"{key}.{inner}": each for inner, each in values.items()}
            else:
                dotted[key] = values
        return dotted

    @field_validator("targets")
    @classmethod
    def _models_in_any_case(cls, targets: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(
            _lowered(entry) if _lowered(entry) in get_args(Model) else entry for entry in targets
        )

    @field_validator("group_figures")
    @classmethod
    def _among_groups(cls, figures: tuple[Any, ...], info: ValidationInfo) -> tuple[Any, ...]:
        names = list(info.data.get("groups", ()))
        if not figures and len(names) > 1:
            return tuple(zip(names[::2], [*names[1::2], names[0]], strict=False))
        if unknown := [name for figure in figures for name in figure if name not in names]:
            raise CountbridgeError(
                f"`group_figures` names {unknown[0]!r}, which is not among `groups`"
            )
        return figures

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.corpus:
            raise CountbridgeError("`corpus` is empty; set it to the path of your text")
        if self.name is not None and not re.fullmatch(r"\w[\w.-]*", self.name):
            raise CountbridgeError(
                f"`name` is {self.name!r}, but may hold only letters, digits, _ . and -"
            )
        require_distinct("sources", self.sources)
        require_distinct("targets", self.targets)
        require_distinct("seeds", self.all_seeds)
        # Some file systems do not tell letter cases apart.
        [(name, uses)] = Counter(map(str.lower, self.target_names)).most_common(1)
        if uses > 1:
            raise CountbridgeError(f"two of `targets` would be called {name!r}; rename a file")
        if "ppmi" not in self.sources and (self.counts.cds, self.counts.neg) != (1, 1):
            raise CountbridgeError(
                "`counts.cds` and `counts.neg` change PPMI alone, which `sources` lacks"
            )
        return self

    @property
    def all_seeds(self) -> tuple[int, ...]:
        """The seeds to run, whether `seeds` or `seed` gives them."""
        return self.seeds or (self.seed,)

    @property
    def models(self) -> list[Model]:
        """The targets that are trained here, and do not come from a file."""
        return [cast(Model, entry) for entry in self.targets if entry in get_args(Model)]

    @property
    def vector_files(self) -> dict[str, str]:
        """The paths of the other targets, by their names."""
        return {_target_name(entry): entry for entry in self.targets if entry not in self.models}

    @property
    def own_benchmarks(self) -> list[str]:
        """The paths among `benchmarks`."""
        entries = map(str, requested_benchmarks(self.benchmarks))
        return [entry for entry in entries if entry not in BENCHMARK_NAMES]

    @property
    def target_names(self) -> list[str]:
        """What each target is called in paths and tables."""
        return list(map(_target_name, self.targets))


def parse_config(values: Mapping[str, Any]) -> Config:
    """Check the values of config.yaml and `--config`."""
    try:
        config = validated(Config, values)
    except CountbridgeError as error:
        raise CountbridgeError(f"config: {error}") from None
    return config.model_copy(update={"seed": config.all_seeds[0]})


def config_values(config: Config) -> dict[str, Any]:
    """Every key with its value, as config.yaml would have it."""
    return config.model_dump(mode="json", by_alias=True)


def public_values(config: Config) -> dict[str, Any]:
    """As `config_values`, with paths that show none of the user's folders."""
    values = config_values(config)
    values["sweep"] = {
        key: [public_value(key, value) for value in listed]
        for key, listed in values["sweep"].items()
    }
    return {key: public_value(key, value) for key, value in values.items()}


def public_value(key: str, value: Any) -> Any:
    """One key's value, with paths that show none of the user's folders."""
    return public_names(_listed(value)) if key in PATH_KEYS else value


def _target_name(entry: str) -> str:
    """A file's stem, made fit for paths and schedulers: `my vectors.txt.gz` is my_vectors."""
    plain = re.sub(r"(?i)\.(gz|bz2|xz|zst|zip)$", "", entry)
    stem = unicodedata.normalize("NFC", PurePath(plain).stem)
    return re.sub(r"[^\w.-]+", "_", stem).strip(".-") or "vectors"
