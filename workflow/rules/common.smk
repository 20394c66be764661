"""Config loading, wildcard constraints and helpers for all rules.

This file writes nothing to disk while Snakemake parses it.

Paths are built from these parts:

    <results>   results/NAME, the results folder of this corpus
    {run}       the folder of one run, such as `runs/window-2/`. A run is one combination of the
                values listed under the config key `sweep`. Without a sweep, this is empty.
    {seed}      a seed's folder, such as `seeds/1/`. For the first seed it is empty, except in the
                paths of tables when there are several seeds (see pool.smk).
    {source}    the counts that a map starts from: raw, log or ppmi
    {target}    the embedding that a map predicts: sgns, cbow, glove, svd, or an imported file
    {variant}   `in_sample` if the map is also fitted on the benchmark words, otherwise `held_out`
    {context}   the context settings used for counting, such as `win5`
    {weighting} the weighting applied to counts, such as `log` or `ppmi-cds0.75-unit`

Follow these steps to add a rule that writes a table.

1. Copy a rule such as `word_tables` in analysis.smk, and its script in ../scripts/. In the script,
   `with step(snakemake):` redirects all output to the log.
2. Copy each input's path from the output of the rule that produces it. Wrap the path in `shared()`,
   which locates a file that several runs or seeds may share (see inputs.smk). To get one path per
   source-target pair, use `pair_paths()` instead. Files in tables/ need neither function.
3. Use only built-in types as params. When Snakemake looks for changed params, it ignores their
   names and order. If two numeric params swapped values, the rule would therefore not rerun. To
   prevent that, wrap every number except the seed in a dict: `{"columns": 8}`.
4. Keep the param `version("tables")`, which puts the rule in the stage `tables`. A stage is a group
   of rules with one version number, set in src/countbridge/_workflow/stages.py. Incrementing that
   number makes the rules rerun. If another rule passes your output's path to `shared()`, that path
   must match the `outputs` regex of a stage in stages.py.
5. Add the table's name to BOLLEGALA_TABLES, the list of the Bollegala study's tables in
   src/countbridge/_studies/outputs.py. Add the rule to the `ruleorder` in pool.smk. `rule all` then
   builds the table for each seed, and pools those tables into one.
"""

import re
import shlex
import time
from operator import attrgetter
from pathlib import Path

from snakemake.logging import logger

from countbridge._config import redacted_config_values
from countbridge._io.downloads import cache_folder
from countbridge._studies.outputs import FIGURE_CATEGORIES, FIGURE_FORMATS, figure_kind
from countbridge._text.files import DOWNLOADABLE_CORPORA, builtin_corpus_name
from countbridge._workflow.config_file import read_config
from countbridge._workflow.archive import (
    archive_previous_results,
    check_same_corpus,
    record_success,
)
from countbridge._workflow.inputs import find_inputs
from countbridge._workflow.console import (
    add_progress_handler,
    exit_on_user_error,
    format_main_findings,
    print_lines,
    read_logged_errors,
)
from countbridge._workflow.plan import as_param, default_results_name, make_plan
from countbridge._workflow.preflight import mark_alive
from countbridge._workflow.resources import memory, runtime, sgd_runtime
from countbridge._workflow.settings import InputChecksums
from countbridge._workflow.snakemake_internals import add_handlers_in_module
from countbridge._workflow.stages import shared_folder, version
from countbridge._workflow.sweep import Sweep, run_name

START_TIME = time.time()
CONFIG_FILE = Path("config.yaml") if Path("config.yaml").exists() else PROJECT / "config.yaml"
with exit_on_user_error():
    read_config(CONFIG_FILE)


configfile: CONFIG_FILE


with exit_on_user_error():
    SWEEP = Sweep(config)
    PLAN = make_plan(SWEEP)
    CONFIG = PLAN.config  # the validated base config, with no sweep values applied
    RESULTS = Path("results", CONFIG.name or default_results_name(CONFIG.corpus))
    INPUTS, CHECKSUMS = find_inputs(SWEEP, RESULTS), InputChecksums(RESULTS)
    check_same_corpus(RESULTS, CONFIG, INPUTS, CHECKSUMS)

# The values of {run} that `rule all` requests.
RUNS = [f"runs/{run_name(run)}/" for run in SWEEP.runs] or [""]
# The values of {seed} in the paths of the per-seed tables. See pool.smk.
SEED_FOLDERS = [f"seeds/{seed}/" for seed in CONFIG.seeds] if len(CONFIG.seeds) > 1 else [""]

# Set PYTHONPATH in each job's shell, because Snakemake removes it from a conda job's environment.
shell.prefix(f"set -euo pipefail; export PYTHONPATH={shlex.quote(str(PROJECT/ 'src'))}; ")


def regex_any_of(names):
    """Return a regex that matches any of these names. With no names, it never matches."""
    return "|".join(map(re.escape, dict.fromkeys(names))) or "(?!)"


pathvars:
    results=str(RESULTS),
    downloads=str(cache_folder()),


wildcard_constraints:
    run=f"(?:runs/(?:(?:{regex_any_of(SWEEP.choices)})/)+)?",
    seed=r"(?:seeds/\d+/)?",
    source=regex_any_of(name for run_config in SWEEP.configs for name in run_config.sources),
    target=regex_any_of(name for run_config in SWEEP.configs for name in run_config.target_names),
    variant="in_sample|held_out",
    context="[^/]+",
    weighting="[^/]+",
    model="[^/]+",
    shard=r"\d+",


# Make `--resources runtime=N` a limit per cluster job, not a budget shared by all running jobs.
resource_scopes:
    runtime="local",


def get_plan(wildcards):
    """Return the `Plan` for a job's run and seed. Its `config` has the sweep values applied."""
    seed = int(Path(wildcards["seed"]).name) if wildcards.get("seed") else None
    return make_plan(SWEEP, SWEEP.parse_run_folder(wildcards.get("run", "")), seed)


def setting(key):
    """Return a function that looks up a key such as `fit.l2` in the config of a job's run."""
    return lambda wildcards: as_param(attrgetter(key)(get_plan(wildcards).config))


def job_seed(wildcards):
    return get_plan(wildcards).seed


def resource_from_config(make_resource):
    """Define a resource, such as `runtime`, that depends on the config of a job's run.

    `make_resource` takes that config, and returns a callable such as `memory(...)`.
    """

    def resource(wildcards, input, attempt, threads):
        return make_resource(get_plan(wildcards).config)(wildcards, input, attempt, threads)

    return resource


def report_figure(name, suffix):
    """Return a figure's path, marked for Snakemake's `--report`. Captions are in ../report/."""
    return report(
        f"<results>/figures/{name}.{suffix}",
        caption=f"../report/{figure_kind(name)}.rst",
        category=FIGURE_CATEGORIES[figure_kind(name)],
        labels={"figure": name, "format": suffix},
    )


def figure_files(names):
    return [report_figure(name, suffix) for name in names for suffix in FIGURE_FORMATS]


def start_workflow():
    mark_alive()
    add_progress_handler(logger)
    with exit_on_user_error():
        archive_previous_results(RESULTS, SWEEP, INPUTS, CHECKSUMS)


def finish_workflow():
    record_success(RESULTS, SWEEP)
    print_lines(*format_main_findings(RESULTS, START_TIME))


onstart:
    start_workflow()


onsuccess:
    finish_workflow()


onerror:
    print_lines(*read_logged_errors(RESULTS, START_TIME))


add_handlers_in_module(workflow, onstart=start_workflow, onsuccess=finish_workflow)
