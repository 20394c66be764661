"""From the config to paths, and the helpers that rules share. Every check here precedes all jobs."""

import shlex
import sys
import time
import warnings
from pathlib import Path

PROJECT = Path(workflow.basedir)
sys.path.insert(0, str(PROJECT / "src"))

from countbridge._errors import CountbridgeError, describe
from countbridge._pipeline.code_digest import code_digest, library_file
from countbridge._pipeline.coerce import plain
from countbridge._pipeline.config_file import read_config
from countbridge._pipeline.corpora import known_corpus
from countbridge._pipeline.launch import launch, logged_errors
from countbridge._pipeline.resources import memory, runtime, sgd_runtime
from countbridge._sizes import parse_size

STARTED = time.time()
CONFIG_FILE = Path("config.yaml") if Path("config.yaml").exists() else PROJECT / "config.yaml"


def checked(function, *arguments):
    """Call it, and end the run with one line if the user has something to mend."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            result = function(*arguments)
    except (CountbridgeError, OSError) as error:
        sys.exit(f"countbridge: error: {describe(error)}")
    for warning in caught if workflow.is_main_process else ():
        logger.warning(f"countbridge: warning: {warning.message}")
    return result


checked(read_config, CONFIG_FILE)


configfile: CONFIG_FILE


IS_DRY_RUN = workflow.output_settings.dryrun  # workflow.dryrun is set only after parsing
PLAN, INPUTS = checked(launch, config, PROJECT, workflow.is_main_process, IS_DRY_RUN)
CONFIG, OUT = PLAN.config, PLAN.root

# Snakemake strips PYTHONPATH from conda jobs.
shell.prefix(f"set -euo pipefail; export PYTHONPATH={shlex.quote(str(PROJECT/ 'src'))}; ")


wildcard_constraints:
    source="|".join(CONFIG.sources),
    target="|".join(CONFIG.targets),
    context="[^/]+",
    weighting="[^/]+",
    shard=r"\d+",


# These limit each cluster job. Otherwise, all running jobs would share `--resources runtime=N`.
resource_scopes:
    runtime="local",
    turns="local",


# On a cluster, the steps of a group take turns. Side by side, they would ask for the sum of their
# cores and memory, which a small node never has.
if workflow.resource_settings.nodes:
    workflow.register_resource("turns", 1)


def code(script, *library_files):
    """A param that changes with the script, or with any library code that it reaches."""
    script_file = PROJECT / "workflow" / "scripts" / f"{script}.py"
    return code_digest(script_file, *map(library_file, library_files))


def env(name):
    return str(PROJECT / "envs" / f"{name}.yaml")


def table(name):
    return f"{OUT}/tables/{name}.tsv"


def log_file(name):
    return f"{OUT}/logs/{name}.log"


def timing_file(name):
    return f"{OUT}/timings/{name}.tsv"


def pair_source(wildcards):
    """The `unit` variant of a fit reads unit-length rows."""
    return PLAN.source(wildcards.source, unit_rows=wildcards.get("variant") == "unit")


def pair_tuning(wildcards):
    name = "unit" if wildcards.variant == "unit" else "in_sample"
    return f"{OUT}/pairs/{wildcards.source}/{wildcards.target}/tuning/{name}.tsv"


def pair_curve(wildcards):
    return [] if wildcards.variant == "unit" else PLAN.curve_passes(wildcards.source)


def environments():
    """The environments that this config needs."""
    backends = {spec.backend for spec in PLAN.trainings.values()}
    needs_nltk = CONFIG.wordnet or known_corpus(CONFIG.corpus) == "nltk"
    optional = {"glove": "glove-python" in backends, "nltk": needs_nltk}
    return ["compute", "report", *(name for name, needed in optional.items() if needed)]


# We never reach the default limit of 100 jobs a second. But under any limit, each finished job
# leaves a timer that plans all waiting jobs again every second, and those soon eat into a core.
onstart:
    limiter = getattr(getattr(workflow, "scheduler", None), "job_rate_limiter", None)
    if limiter and limiter.max_jobs >= 100 * limiter.timespan:
        workflow.scheduler.job_rate_limiter = None


onerror:
    for line in logged_errors(Path(OUT, "logs"), STARTED):
        print(line, file=sys.stderr)
