"""The workflow's stages, each with a version and the config keys that it depends on.

A stage is a group of rules. Each rule has its stage's version as a param. Increment the version
whenever a code change alters the stage's output, so that Snakemake reruns those rules.
tests/workflow/test_stages.py fails if you forget.

A sweep tries several values of some config keys, and a run is one combination of those values. The
base config is the config before any swept value is applied. A `Plan` holds the resolved settings of
one run and seed.

An output's path includes only the swept keys that its stage depends on, directly or through
upstream stages. Two runs that agree on those keys therefore share the output. Likewise, all seeds
share the output of a stage that does not depend on `seeds`.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from countbridge._workflow.plan import Plan

_Wildcards = Mapping[str, str]  # the named groups of the regex `Stage.outputs`, matched to a path
_Condition = Callable[[Plan, _Wildcards], bool]


@dataclass(frozen=True)
class Stage:
    """A group of rules that share a version. `upstream` and `keys` are space-separated lists."""

    version: int
    outputs: str = "(?!)"  # a regex for output paths, relative to a run's or seed's folder
    # The stages that produce this stage's inputs. The special name `target` stands for the stage
    # that trains or imports the embedding named by the path's `target` wildcard.
    upstream: str = ""
    # The config keys that the stage depends on. Include `seeds` if the stage runs once per seed.
    keys: str = ""
    # Config keys that only some outputs depend on. Each entry maps space-separated keys to a test
    # that selects those outputs.
    conditional_keys: Mapping[str, _Condition] = field(default_factory=dict)


def _uses_corpus_sample(plan: Plan, wildcards: _Wildcards) -> bool:
    return plan.config.corpus_share < 1


def _is_subsampled(plan: Plan, wildcards: _Wildcards) -> bool:
    return plan.contexts[wildcards.get("context", plan.source_context.name)].sub != "none"


def _is_log_source(plan: Plan, wildcards: _Wildcards) -> bool:
    return wildcards["source"] == "log"


# Some outputs, such as `counts/win5`, have their settings in their name. If the base config has an
# output with the same name, a run reuses that output. Otherwise the output goes in the run's own
# folder.
def _context_not_in_base(plan: Plan, wildcards: _Wildcards) -> bool:
    return wildcards.get("context") not in plan.base.contexts


def _subsampled_context_not_in_base(plan: Plan, wildcards: _Wildcards) -> bool:
    return _context_not_in_base(plan, wildcards) and _is_subsampled(plan, wildcards)


def _weighting_not_in_base(plan: Plan, wildcards: _Wildcards) -> bool:
    return wildcards.get("weighting") not in plan.base.weights


def _ppmi_not_in_base(plan: Plan, wildcards: _Wildcards) -> bool:
    weighting = wildcards.get("weighting") or wildcards["source"]
    return weighting.startswith("ppmi") and _weighting_not_in_base(plan, wildcards)


def _needs_swept_sources(plan: Plan, wildcards: _Wildcards) -> bool:
    """Return whether the output also depends on the swept value of `sources`.

    A job rebuilds its config by applying the swept values in its path to the base config. The
    rebuilt config is invalid if it sets `counts.cds` or `counts.neg` without PPMI in `sources`. If
    the base config lacks PPMI, the path must therefore supply the swept `sources` too.
    """
    return _ppmi_not_in_base(plan, wildcards) and "ppmi" not in plan.base.config.sources


def _vector_file_differs_from_base(plan: Plan, wildcards: _Wildcards) -> bool:
    target = wildcards.get("target", "")
    return plan.config.vector_files.get(target) != plan.base.config.vector_files.get(target)


def _glove_backend_differs_from_base(plan: Plan, wildcards: _Wildcards) -> bool:
    return plan.train_specs["glove"].backend != plan.base.train_specs["glove"].backend


def _glove_context_not_in_base(plan: Plan, wildcards: _Wildcards) -> bool:
    """Return whether a swept GloVe backend needs these counts, and the base config lacks them."""
    is_for_glove = wildcards.get("context") == plan.train_specs["glove"].context.name
    return (
        is_for_glove
        and _context_not_in_base(plan, wildcards)
        and _glove_backend_differs_from_base(plan, wildcards)
    )


def _benchmark_files_differ_from_base(plan: Plan, wildcards: _Wildcards) -> bool:
    return plan.config.benchmark_paths != plan.base.config.benchmark_paths


_PAIR_PATH = "pairs/(?P<source>[^/]+)/(?P<target>[^/]+)"
_MODEL_KEYS = "window dimensions seed seeds"
_ITERATIVE_MODEL_KEYS = f"{_MODEL_KEYS} training.epochs training.reproducible"

STAGES = {
    # Data
    "corpus": Stage(1, r"corpus\.txt"),
    "benchmarks": Stage(1, "benchmarks", keys="benchmarks"),
    "tokenize": Stage(1, "drafts/tokens", "corpus", "corpus text"),
    "sample": Stage(1, "drafts/share", "tokenize", "corpus_share", {"seed": _uses_corpus_sample}),
    "vocabulary": Stage(1, r"tokens|(drafts/)?vocab\.tsv", "sample", "min_count"),
    "wordnet": Stage(1, r"wordnet\.tsv", "vocabulary"),
    "split": Stage(
        1,
        r"split\.tsv|splits/(?P<target>.+)\.tsv",
        "vocabulary",
        "fit.validation_words fit.test_words fit.further_words seed seeds",
        {
            "targets": _vector_file_differs_from_base,
            "benchmarks": _benchmark_files_differ_from_base,
        },
    ),
    # Sources: the weighted count matrices
    "count": Stage(
        1,
        "counts/(?P<context>[^/]+)",
        "vocabulary",
        conditional_keys={
            "window counts.dyn counts.sub counts.del": _context_not_in_base,
            "counts.sub_threshold": _subsampled_context_not_in_base,
            "training.backend training.glove_backend": _glove_context_not_in_base,
            "seed seeds": _is_subsampled,
        },
    ),
    "weigh": Stage(
        1,
        "explicit/(?P<context>[^/]+)/(?P<weighting>[^/]+)",
        "count",
        conditional_keys={
            "counts.unit_rows": _weighting_not_in_base,
            "counts.cds counts.neg": _ppmi_not_in_base,
            "sources": _needs_swept_sources,
        },
    ),
    # Targets: the embeddings. The version of `sgns`, `cbow`, `glove` or `svd` applies to
    # countbridge's own trainer. The backends `gensim` and `glove-python` have their own versions.
    "sgns": Stage(
        2, "trained/sgns(-[^/]+)?", "vocabulary", f"{_ITERATIVE_MODEL_KEYS} training.backend"
    ),
    "cbow": Stage(2, "trained/cbow", "vocabulary", f"{_ITERATIVE_MODEL_KEYS} training.backend"),
    "glove": Stage(
        2,
        "trained/glove(-[^/]+)?",
        "vocabulary",
        _ITERATIVE_MODEL_KEYS,
        {"training.backend training.glove_backend": _glove_backend_differs_from_base},
    ),
    "svd": Stage(1, "trained/svd(-[^/]+)?", "vocabulary", _MODEL_KEYS),
    "gensim": Stage(1),
    "glove-python": Stage(1),
    "import": Stage(
        1,
        "vectors/(?P<target>[^/]+)",
        "vocabulary",
        "",
        {"targets": _vector_file_differs_from_base},
    ),
    "score_original": Stage(1, "scores/(?P<target>[^/]+)", "target split benchmarks"),
    # Maps from one source to one target
    "tune": Stage(
        1,
        rf"{_PAIR_PATH}/tuning/in_sample\.tsv",
        "weigh target split",
        "fit.l2 fit.passes fit.tuning_columns fit.published",
    ),
    "sgd": Stage(
        1,
        f"{_PAIR_PATH}/(curve_)?fits/(in_sample|held_out)",
        "tune",
        conditional_keys={"fit.curve_passes": _is_log_source},  # only `log` has learning curves
    ),
    "ridge": Stage(
        1, f"{_PAIR_PATH}/fits/(exact|unit)", "weigh target split", "fit.tuning_columns"
    ),
    "map": Stage(1, f"{_PAIR_PATH}/map", "sgd"),
    "errors": Stage(1, rf"{_PAIR_PATH}/errors\.tsv", "sgd ridge", "fit.exact"),
    "score_predicted": Stage(1, rf"{_PAIR_PATH}/(scores|curve\.tsv)", "sgd benchmarks"),
    # The Levy study, and the follow-up to the Bollegala study, named `beyond`. Neither is swept.
    "levy_scores": Stage(1, "levy/scores/[^/]+", keys="seeds"),
    "levy_maps": Stage(1, r"levy/maps/.+\.tsv", keys="seeds"),
    "beyond": Stage(1, r"beyond/.+\.tsv", keys="seeds"),
    # Tables and reports, which are never shared between runs or seeds
    "levy_tables": Stage(1, r"tables/levy\w*\.tsv"),
    "beyond_tables": Stage(1, r"tables/beyond\w*\.tsv"),
    "sweep_tables": Stage(1, r"tables/sweep\w*\.tsv"),
    "tables": Stage(2, r"tables/\w+\.tsv"),
    "report": Stage(1, r"sections/\w+"),
}


def version(stage: str) -> str:
    """Return a stage's version as a param, such as `count 1`."""
    return f"{stage} {STAGES[stage].version}"


def find_stage(path: str) -> tuple[str, _Wildcards]:
    """Return the stage that writes a path, and the wildcard values in that path."""
    for name, stage in STAGES.items():
        if match := re.fullmatch(stage.outputs, path):
            return name, {group: text for group, text in match.groupdict().items() if text}
    raise KeyError(f"no stage in stages.py writes {path}")


def shared_folder(plan: Plan, path: str) -> str:
    """Return the folder that holds `path` for a run and seed, such as `runs/window-2/seeds/1/`.

    The result omits any swept value that equals the base config's value. It also omits `seeds/`
    for the first seed.
    """
    stage, wildcards = find_stage(path)
    keys = set(_dependency_keys(stage, plan, wildcards))
    folders = [
        swept_value.name
        for swept_value in plan.run
        if keys & {swept_value.key, swept_value.key.partition(".")[0]}
        and plan.sweep.differs_from_base(swept_value)
    ]
    run_folder = f"runs/{'/'.join(folders)}/" if folders else ""
    is_per_seed = "seeds" in keys and plan.seed != plan.config.seed
    return f"{run_folder}seeds/{plan.seed}/" if is_per_seed else run_folder


def _dependency_keys(name: str, plan: Plan, wildcards: _Wildcards) -> Iterator[str]:
    """Yield the config keys that a stage depends on, including those of its upstream stages."""
    if name == "target":
        name = "import" if wildcards["target"] in plan.config.vector_files else wildcards["target"]
    stage = STAGES[name]
    yield from stage.keys.split()
    for keys, condition in stage.conditional_keys.items():
        if condition(plan, wildcards):
            yield from keys.split()
    for upstream in stage.upstream.split():
        yield from _dependency_keys(upstream, plan, wildcards)
