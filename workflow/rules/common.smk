"""The config, the wildcards, and the helpers that rules share. Every check here precedes all jobs.

The wildcard `seed` is a folder such as `seeds/1/`, and is empty for the first seed. So a path that
starts with SEED stands for every seed, and `plan(wildcards)` gives that seed's settings and paths.
"""

import re
import shlex
import sys
import time
from functools import cache
from pathlib import Path

from countbridge._config import public_values
from countbridge._text.files import known_corpus
from countbridge._workflow import snakemake_internals as internals
from countbridge._workflow.code_digest import code_digest, library_file
from countbridge._workflow.config_file import read_config
from countbridge._workflow.findings import keep_earlier_findings
from countbridge._workflow.launch import checked, launch, logged_errors
from countbridge._workflow.plan import make_plan
from countbridge._workflow.resources import memory, runtime, sgd_runtime

STARTED = time.time()
CONFIG_FILE = Path("config.yaml") if Path("config.yaml").exists() else PROJECT / "config.yaml"
checked(read_config, CONFIG_FILE)


configfile: CONFIG_FILE


IS_MAIN, IS_DRY_RUN = internals.is_main_process(workflow), internals.is_dry_run(workflow)
PLAN, INPUTS = checked(launch, config, PROJECT, IS_MAIN, IS_DRY_RUN, quiet=not IS_MAIN)
CONFIG, OUT = PLAN.config, PLAN.root
SEED = f"{OUT}/{{seed}}"
PAIR = f"{SEED}pairs/{{source}}/{{target}}"

# Snakemake strips PYTHONPATH from conda jobs.
shell.prefix(f"set -euo pipefail; export PYTHONPATH={shlex.quote(str(PROJECT/ 'src'))}; ")


wildcard_constraints:
    seed=r"(seeds/\d+/)?",
    source="|".join(CONFIG.sources),
    target="|".join(map(re.escape, CONFIG.target_names)),
    variant="in_sample|held_out|unit",
    context="[^/]+",
    weighting="[^/]+",
    model="[^/]+",
    shard=r"\d+",


# This limits each cluster job. Otherwise, all running jobs would share `--resources runtime=N`.
resource_scopes:
    runtime="local",


@cache
def plan_for(seed):
    return make_plan(CONFIG, seed)


def seed_of(wildcards):
    return int(wildcards.seed.split("/")[1]) if wildcards.seed else CONFIG.seed


def plan(wildcards):
    return plan_for(seed_of(wildcards))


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


def final_tables(*names):
    """The tables that users read. With several seeds, pool.smk makes them."""
    return [f"{OUT}/tables/{name}.tsv" for name in names]


def seed_tables(*names):
    """One seed's own tables. With only one seed, they are the final ones."""
    return [f"{SEED}tables/{name}.tsv" for name in names]


def environments(targets, nltk=False):
    """The names of the environments that a study with these targets needs."""
    names = ["compute", "report"]
    if "glove" in targets and PLAN.trainings["glove"].backend == "glove-python":
        names.append("glove")
    if nltk:
        names.append("nltk")
    return names


onstart:
    checked(keep_earlier_findings, PLAN, INPUTS)


onerror:
    for line in logged_errors(Path(OUT), STARTED):
        print(line, file=sys.stderr)


# Snakemake calls no `onstart` of a module's.
if internals.is_module(workflow) and IS_MAIN and not IS_DRY_RUN and not internals.is_locked(OUT):
    checked(keep_earlier_findings, PLAN, INPUTS)
