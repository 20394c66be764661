"""The workflow's stages, each with its version and the config keys that it depends on.

The version is a param of the stage's rules. Raise it when a change to the code changes the stage's
output, and Snakemake reruns it. tests/workflow/test_stages.py fails if you forget.

The keys decide what runs and seeds share. An output lies in the folder of only the swept keys that
its stage lists, itself or through the stages that it reads.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from countbridge._workflow.plan import Plan

_Names = Mapping[str, str]  # the named groups of a stage's `outputs`
_Condition = Callable[[Plan, _Names], bool]


@dataclass(frozen=True)
class Stage:
    """A group of rules with one version. Lists of names are separated by spaces."""

    version: int
    outputs: str = "(?!)"  # a regex for paths within the folder of a run or a seed
    reads: str = ""  # other stages; `target` is the one that makes the target in the path
    keys: str = ""  # `seeds` marks a stage that each seed repeats
    keys_if: Mapping[str, _Condition] = field(default_factory=dict)


def _is_sampled(plan: Plan, names: _Names) -> bool:
    return plan.config.corpus_share < 1


def _is_subsampled(plan: Plan, names: _Names) -> bool:
    return plan.contexts[names.get("context", plan.source_context.name)].sub != "none"


def _is_log(plan: Plan, names: _Names) -> bool:
    return names["source"] == "log"


# A path that spells out its settings needs no folder of its own if the unswept config has it too.
def _is_new_context(plan: Plan, names: _Names) -> bool:
    return names.get("context") not in plan.unswept.contexts


def _is_new_threshold(plan: Plan, names: _Names) -> bool:
    return _is_new_context(plan, names) and _is_subsampled(plan, names)


def _is_new_weighting(plan: Plan, names: _Names) -> bool:
    return names.get("weighting") not in plan.unswept.weights


def _is_new_ppmi(plan: Plan, names: _Names) -> bool:
    weighting = names.get("weighting") or names["source"]
    return weighting.startswith("ppmi") and _is_new_weighting(plan, names)


def _needs_ppmi_added(plan: Plan, names: _Names) -> bool:
    """`counts.cds` and `counts.neg` are valid only if `sources` has PPMI."""
    return _is_new_ppmi(plan, names) and "ppmi" not in plan.unswept.config.sources


def _is_new_file(plan: Plan, names: _Names) -> bool:
    target = names.get("target", "")
    return plan.config.vector_files.get(target) != plan.unswept.config.vector_files.get(target)


def _is_new_glove_backend(plan: Plan, names: _Names) -> bool:
    return plan.trainings["glove"].backend != plan.unswept.trainings["glove"].backend


def _is_new_glove_context(plan: Plan, names: _Names) -> bool:
    """The two backends count differently."""
    is_for_glove = names.get("context") == plan.trainings["glove"].context.name
    return is_for_glove and _is_new_context(plan, names) and _is_new_glove_backend(plan, names)


def _has_new_benchmark_files(plan: Plan, names: _Names) -> bool:
    return plan.config.own_benchmarks != plan.unswept.config.own_benchmarks


_PAIR = "pairs/(?P<source>[^/]+)/(?P<target>[^/]+)"
_MODEL = "window dimensions seed seeds"
_ITERATIVE_MODEL = f"{_MODEL} training.epochs training.reproducible"

STAGES = {
    # Data
    "corpus": Stage(1, r"corpus\.txt"),
    "benchmarks": Stage(1, "benchmarks", keys="benchmarks"),
    "tokenize": Stage(1, "drafts/tokens", "corpus", "corpus text"),
    "sample": Stage(1, "drafts/share", "tokenize", "corpus_share", {"seed": _is_sampled}),
    "vocabulary": Stage(1, r"tokens|(drafts/)?vocab\.tsv", "sample", "min_count"),
    "wordnet": Stage(1, r"wordnet\.tsv", "vocabulary"),
    "split": Stage(
        1,
        r"split\.tsv|splits/(?P<target>.+)\.tsv",
        "vocabulary",
        "fit.validation_words fit.test_words fit.further_words seed seeds",
        {"targets": _is_new_file, "benchmarks": _has_new_benchmark_files},
    ),
    # Sources
    "count": Stage(
        1,
        "counts/(?P<context>[^/]+)",
        "vocabulary",
        keys_if={
            "window counts.dyn counts.sub counts.del": _is_new_context,
            "counts.sub_threshold": _is_new_threshold,
            "training.backend training.glove_backend": _is_new_glove_context,
            "seed seeds": _is_subsampled,
        },
    ),
    "weigh": Stage(
        1,
        "explicit/(?P<context>[^/]+)/(?P<weighting>[^/]+)",
        "count",
        keys_if={
            "counts.unit_rows": _is_new_weighting,
            "counts.cds counts.neg": _is_new_ppmi,
            "sources": _needs_ppmi_added,
        },
    ),
    # Targets. A model's version is that of its native trainer, and each package has its own.
    "sgns": Stage(2, "trained/sgns(-[^/]+)?", "vocabulary", f"{_ITERATIVE_MODEL} training.backend"),
    "cbow": Stage(2, "trained/cbow", "vocabulary", f"{_ITERATIVE_MODEL} training.backend"),
    "glove": Stage(
        2,
        "trained/glove(-[^/]+)?",
        "vocabulary",
        _ITERATIVE_MODEL,
        {"training.backend training.glove_backend": _is_new_glove_backend},
    ),
    "svd": Stage(1, "trained/svd(-[^/]+)?", "vocabulary", _MODEL),
    "gensim": Stage(1),
    "glove-python": Stage(1),
    "import": Stage(1, "vectors/(?P<target>[^/]+)", "vocabulary", "", {"targets": _is_new_file}),
    "score_original": Stage(1, "scores/(?P<target>[^/]+)", "target split benchmarks"),
    # Pairs
    "tune": Stage(
        1,
        rf"{_PAIR}/tuning/in_sample\.tsv",
        "weigh target split",
        "fit.l2 fit.passes fit.tuning_columns fit.published",
    ),
    "sgd": Stage(
        1,
        f"{_PAIR}/(curve_)?fits/(in_sample|held_out)",
        "tune",
        keys_if={"fit.curve_passes": _is_log},
    ),
    "ridge": Stage(1, f"{_PAIR}/fits/(exact|unit)", "weigh target split", "fit.tuning_columns"),
    "map": Stage(1, f"{_PAIR}/map", "sgd"),
    "errors": Stage(1, rf"{_PAIR}/errors\.tsv", "sgd ridge", "fit.exact"),
    "score_predicted": Stage(1, rf"{_PAIR}/(scores|curve\.tsv)", "sgd benchmarks"),
    # The other studies, which are not swept
    "levy_scores": Stage(1, "levy/scores/[^/]+", keys="seeds"),
    "levy_maps": Stage(1, r"levy/maps/.+\.tsv", keys="seeds"),
    "beyond": Stage(1, r"beyond/.+\.tsv", keys="seeds"),
    # Tables and reports, which every run and seed has for itself
    "levy_tables": Stage(1, r"tables/levy\w*\.tsv"),
    "beyond_tables": Stage(1, r"tables/beyond\w*\.tsv"),
    "sweep_tables": Stage(1, r"tables/sweep\w*\.tsv"),
    "tables": Stage(2, r"tables/\w+\.tsv"),
    "report": Stage(1, r"sections/\w+"),
}


def version(stage: str) -> str:
    """Return a stage's version as a param, such as `count 1`."""
    return f"{stage} {STAGES[stage].version}"


def stage_of(path: str) -> tuple[str, _Names]:
    """Find the stage that writes a path, and the names in that path."""
    for name, stage in STAGES.items():
        if match := re.fullmatch(stage.outputs, path):
            return name, {group: text for group, text in match.groupdict().items() if text}
    raise KeyError(f"no stage in stages.py writes {path}")


def shared_folder(plan: Plan, path: str) -> str:
    """Return the folder in which a run and seed find a path, such as `runs/window-2/seeds/1/`.

    A swept value that the config has anyway adds no folder, and neither does the first seed.
    """
    stage, names = stage_of(path)
    keys = set(_keys(stage, plan, names))
    folders = [
        choice.name
        for choice in plan.run
        if keys & {choice.key, choice.key.partition(".")[0]} and plan.sweep.changes(choice)
    ]
    run = f"runs/{'/'.join(folders)}/" if folders else ""
    is_repeated = "seeds" in keys and plan.seed != plan.config.seed
    return f"{run}seeds/{plan.seed}/" if is_repeated else run


def _keys(name: str, plan: Plan, names: _Names) -> Iterator[str]:
    if name == "target":
        name = "import" if names["target"] in plan.config.vector_files else names["target"]
    stage = STAGES[name]
    yield from stage.keys.split()
    for keys, applies in stage.keys_if.items():
        if applies(plan, names):
            yield from keys.split()
    for earlier in stage.reads.split():
        yield from _keys(earlier, plan, names)
