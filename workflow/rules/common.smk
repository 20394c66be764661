"""The config, the wildcards, and the helpers that all rules use. Reading this writes nothing.

Paths are made of:

    <results>   results/NAME, the folder of this corpus
    {run}       a sweep's folder, such as `runs/window-2/`; empty outside a sweep
    {seed}      a seed's folder, such as `seeds/1/`; empty for the first seed, except that with
                several seeds its tables/ also lie in a folder (see pool.smk)
    {source}    raw, log or ppmi
    {target}    sgns, cbow, glove, svd, or the name of a file of vectors
    {context}   what is counted, such as `win5`
    {weighting} how counts are weighted, such as `log` or `ppmi-cds0.75-unit`

To add a rule that makes a table, take these steps.

1. Copy a rule such as `word_tables` in analysis.smk, and its script in ../scripts/. There,
   `with step(snakemake):` sends all output to the log.
2. Name each input by the path that another rule has as its output. Wrap it in `shared()`, or in
   `of_each_pair()` for all pairs (see inputs.smk). Files in tables/ need neither.
3. Give it params of built-in types. Snakemake ignores their names and order, so it would not notice
   two numbers that swap. Wrap any number but the seed, as in `{"columns": 8}`.
4. Keep `version("tables")`. Raising a stage's version in src/countbridge/_workflow/stages.py reruns
   its rules. An output that other rules name in `shared()` needs a stage there.
5. Add the table's name to MAPPING_TABLES in src/countbridge/_studies/outputs.py, and the rule to
   the `ruleorder` in pool.smk. A plain run then makes it, and a run with several seeds pools it.
"""

import re
import shlex
import time
from operator import attrgetter
from pathlib import Path

from snakemake.logging import logger

from countbridge._config import public_values
from countbridge._io.downloads import cache_folder
from countbridge._studies.outputs import FIGURE_CATEGORIES, FIGURE_FORMATS, figure_kind
from countbridge._text.files import DOWNLOADS, known_corpus
from countbridge._workflow import outcome
from countbridge._workflow.config_file import read_config
from countbridge._workflow.findings import (
    keep_earlier_findings,
    record_success,
    refuse_another_corpus,
)
from countbridge._workflow.inputs import find_inputs
from countbridge._workflow.plan import as_param, make_plan, results_name
from countbridge._workflow.preflight import mark_alive
from countbridge._workflow.resources import memory, runtime, sgd_runtime
from countbridge._workflow.settings import InputChecksums
from countbridge._workflow.snakemake_internals import add_handlers_in_module
from countbridge._workflow.stages import shared_folder, version
from countbridge._workflow.sweep import Sweep, run_name

STARTED = time.time()
CONFIG_FILE = Path("config.yaml") if Path("config.yaml").exists() else PROJECT / "config.yaml"
with outcome.one_line_errors():
    read_config(CONFIG_FILE)


configfile: CONFIG_FILE


with outcome.one_line_errors():
    SWEEP = Sweep(config)
    PLAN = make_plan(SWEEP)
    CONFIG = PLAN.config  # the checked config, whatever a sweep changes
    RESULTS = Path("results", CONFIG.name or results_name(CONFIG.corpus))
    INPUTS, CHECKSUMS = find_inputs(SWEEP, RESULTS), InputChecksums(RESULTS)
    refuse_another_corpus(RESULTS, CONFIG, INPUTS, CHECKSUMS)

# The values of {run} that `all` asks for
RUNS = [f"runs/{run_name(run)}/" for run in SWEEP.runs] or [""]
# The values of {seed} in the paths of each seed's own tables. See pool.smk.
SEED_FOLDERS = [f"seeds/{seed}/" for seed in CONFIG.seeds] if len(CONFIG.seeds) > 1 else [""]

# Snakemake strips PYTHONPATH from conda jobs.
shell.prefix(f"set -euo pipefail; export PYTHONPATH={shlex.quote(str(PROJECT/ 'src'))}; ")


def any_of(names):
    """Return a regex that matches these names, and nothing if there is none."""
    return "|".join(map(re.escape, dict.fromkeys(names))) or "(?!)"


pathvars:
    results=str(RESULTS),
    downloads=str(cache_folder()),


wildcard_constraints:
    run=f"(?:runs/(?:(?:{any_of(SWEEP.choices)})/)+)?",
    seed=r"(?:seeds/\d+/)?",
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
    """Return the settings of a job's run and seed. `plan(wildcards).config` is its config."""
    seed = int(Path(wildcards["seed"]).name) if wildcards.get("seed") else None
    return make_plan(SWEEP, SWEEP.run_at(wildcards.get("run", "")), seed)


def setting(key):
    """Look up a key such as `fit.l2` in the job's own config, since a sweep may change it."""
    return lambda wildcards: as_param(attrgetter(key)(plan(wildcards).config))


def job_seed(wildcards):
    return plan(wildcards).seed


def by_config(request_for):
    """Make a request for memory or time from the job's own config."""

    def request(wildcards, input, attempt, threads):
        return request_for(plan(wildcards).config)(wildcards, input, attempt, threads)

    return request


def for_report(name, suffix):
    """Mark a figure for Snakemake's `--report`. Each kind of figure has a caption in ../report/."""
    return report(
        f"<results>/figures/{name}.{suffix}",
        caption=f"../report/{figure_kind(name)}.rst",
        category=FIGURE_CATEGORIES[figure_kind(name)],
        labels={"figure": name, "format": suffix},
    )


def figure_files(names):
    return [for_report(name, suffix) for name in names for suffix in FIGURE_FORMATS]


def start_run():
    mark_alive()
    outcome.show_progress(logger)
    with outcome.one_line_errors():
        keep_earlier_findings(RESULTS, SWEEP, INPUTS, CHECKSUMS)


def finish_run():
    record_success(RESULTS, SWEEP)
    outcome.show(*outcome.main_findings(RESULTS, STARTED))


onstart:
    start_run()


onsuccess:
    finish_run()


onerror:
    outcome.show(*outcome.logged_errors(RESULTS, STARTED))


add_handlers_in_module(workflow, onstart=start_run, onsuccess=finish_run)
