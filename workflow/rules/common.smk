"""The config, the wildcards, and the helpers that rules share. Every check here precedes all jobs.

The wildcard `run` is a folder such as `runs/window-2/`, and is empty outside a sweep. The wildcard
`seed` is one such as `seeds/1/`, and is empty for the first seed. `plan(wildcards)` gives the
settings and paths that the two stand for.
"""

import re
import shlex
import sys
import time
from operator import attrgetter
from pathlib import Path

from countbridge._config import public_values
from countbridge._studies.outputs import (
    FIGURE_CATEGORIES,
    FIGURE_FORMATS,
    METHODS,
    Setup,
    SweptRun,
    figure_kind,
)
from countbridge._text.files import known_corpus
from countbridge._workflow import snakemake_internals as internals
from countbridge._workflow.code_digest import code_digest, library_file
from countbridge._workflow.config_file import read_config
from countbridge._workflow.estimate import announcement
from countbridge._workflow.findings import keep_earlier_findings
from countbridge._workflow.launch import checked, launch
from countbridge._workflow.outcome import logged_errors, main_findings
from countbridge._workflow.plan import make_plan
from countbridge._workflow.resources import memory, runtime, sgd_runtime
from countbridge._workflow.sweep import run_name

STARTED = time.time()
CONFIG_FILE = Path("config.yaml") if Path("config.yaml").exists() else PROJECT / "config.yaml"
checked(read_config, CONFIG_FILE)


configfile: CONFIG_FILE


IS_MAIN, IS_DRY_RUN = internals.is_main_process(workflow), internals.is_dry_run(workflow)
OPTIONS = {argument.partition("=")[0] for argument in sys.argv}
ONLY_REPORTS = "--report" in OPTIONS and "--report-after-run" not in OPTIONS
SWEEP, INPUTS = checked(launch, config, PROJECT, IS_MAIN, IS_DRY_RUN, quiet=not IS_MAIN)
PLAN = make_plan(SWEEP)  # of the config as it is, whatever a sweep changes
SWEPT_PLANS = [make_plan(SWEEP, run) for run in SWEEP.runs]
CONFIG, OUT = PLAN.config, PLAN.root
RUN = f"{OUT}/{{run}}"
SEED = f"{RUN}{{seed}}"
PAIR = f"{SEED}pairs/{{source}}/{{target}}"
UNSWEPT_SEED = f"{OUT}/{{seed}}"
METHODS_FILE = f"{OUT}/{METHODS}"


def any_of(names):
    """A pattern for these names. It matches nothing if there is none."""
    return "|".join(map(re.escape, dict.fromkeys(names))) or "(?!)"


SWEPT_RUN = f"runs/(?:(?:{any_of(SWEEP.choices)})/)+"
ANY_RUN, ANY_SEED = f"(?:{SWEPT_RUN})?", r"(?:seeds/\d+/)?"

# Snakemake strips PYTHONPATH from conda jobs.
shell.prefix(f"set -euo pipefail; export PYTHONPATH={shlex.quote(str(PROJECT/ 'src'))}; ")


wildcard_constraints:
    run=ANY_RUN,
    seed=ANY_SEED,
    source=any_of(name for each in SWEEP.configs for name in each.sources),
    target=any_of(name for each in SWEEP.configs for name in each.target_names),
    variant="in_sample|held_out",
    context="[^/]+",
    weighting="[^/]+",
    model="[^/]+",
    shard=r"\d+",


# This limits each cluster job. Otherwise, all running jobs would share `--resources runtime=N`.
resource_scopes:
    runtime="local",


def plan(wildcards):
    seed = int(Path(wildcards.seed).name) if wildcards.get("seed") else None
    return make_plan(SWEEP, SWEEP.run_at(wildcards.get("run", "")), seed)


def planned(name):
    """A function of the wildcards that gives this part of a job's plan, such as `vocab`."""
    return lambda wildcards: attrgetter(name)(plan(wildcards))


def configured(key):
    """The same for a key of its config. A sweep may change any key that affects a result."""
    return planned(f"config.{key}")


def by_config(request_for):
    """A request for memory or time that is made from the config of the job's own run."""

    def request(wildcards, input, attempt, threads):
        return request_for(plan(wildcards).config)(wildcards, input, attempt, threads)

    return request


def settings(script, **values):
    """A script's params. Each value is handed over whole, and may be a function of the wildcards.

    Snakemake notices no change to an object or to the library, so two more params stand for those:
    `settings` is the values as text, and `code` a digest of all that the script reaches.
    """

    def as_function(value):  # or else Snakemake would take braces in a user's text for wildcards
        return value if callable(value) else lambda wildcards: value

    params = {name: as_function(value) for name, value in values.items()}
    return params | {
        "code": code_digest(PROJECT / "workflow" / "scripts" / f"{script}.py"),
        "settings": lambda wildcards: repr({name: get(wildcards) for name, get in params.items()}),
    }


def env(name):
    return str(PROJECT / "envs" / f"{name}.yaml")


def final_tables(*names, of=f"{OUT}/"):
    """The tables that users read. With several seeds, pool.smk makes them."""
    return [f"{of}tables/{name}.tsv" for name in names]


def seed_tables(*names, of=SEED):
    """One seed's own tables. With only one seed, they are the final ones."""
    return [f"{of}tables/{name}.tsv" for name in names]


def for_snakemakes_report(path):
    """Mark a figure for `--report`. Each kind of figure has a caption in workflow/report/."""
    if ONLY_REPORTS and not os.path.exists(path):  # such as the PDF of an older release's figure
        return path
    name, suffix = Path(path).name.rsplit(".", 1)
    kind = figure_kind(name)
    return report(
        path,
        caption=str(PROJECT / "workflow" / "report" / f"{kind}.rst"),
        category=FIGURE_CATEGORIES[kind],
        labels={"figure": name, "format": suffix},
    )


def figure_files(names):
    files = (f"{OUT}/figures/{name}.{suffix}" for name in names for suffix in FIGURE_FORMATS)
    return list(map(for_snakemakes_report, files))


def figures_so_far():
    """`--report` sees only what its target needs, so there `all` needs every study's figures."""
    if not ONLY_REPORTS:
        return []
    files = sorted(Path(OUT).glob("figures/[!.]*.*"))
    return [for_snakemakes_report(str(file)) for file in files if figure_kind(file.stem)]


onstart:
    checked(keep_earlier_findings, SWEEP, INPUTS)
    jobs = [
        (rule, wildcards, plan(wildcards))
        for rule, wildcards in internals.jobs_to_run(workflow)
    ]
    print(announcement(jobs, INPUTS, internals.local_cores(workflow)), file=sys.stderr)


onsuccess:
    for line in main_findings(Path(OUT), STARTED):
        print(line, file=sys.stderr)


onerror:
    for line in logged_errors(Path(OUT), STARTED):
        print(line, file=sys.stderr)


# Snakemake calls no `onstart` of a module's.
if internals.is_module(workflow) and IS_MAIN and not IS_DRY_RUN and not internals.is_locked(OUT):
    checked(keep_earlier_findings, SWEEP, INPUTS)
