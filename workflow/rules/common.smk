"""From the config to paths, and the helpers that rules share. Every check here precedes all jobs."""

import re
import shlex
import sys
import time
from pathlib import Path

from countbridge._io.sizes import parse_size
from countbridge._text.public_corpora import known_corpus
from countbridge._training.trainers import trainer_of
from countbridge._workflow import snakemake_internals as internals
from countbridge._workflow.code_digest import code_digest, library_file
from countbridge._workflow.config import config_values
from countbridge._workflow.config_file import read_config
from countbridge._workflow.launch import checked, launch, logged_errors
from countbridge._workflow.plan import make_plan
from countbridge._workflow.resources import memory, runtime, sgd_runtime

STARTED = time.time()
CONFIG_FILE = Path("config.yaml") if Path("config.yaml").exists() else PROJECT / "config.yaml"
checked(read_config, CONFIG_FILE)


configfile: CONFIG_FILE


IS_MAIN, IS_DRY_RUN = internals.is_main_process(workflow), internals.is_dry_run(workflow)
PLANS, INPUTS = checked(launch, config, PROJECT, IS_MAIN, IS_DRY_RUN, quiet=not IS_MAIN)
PLAN = PLANS[0]
CONFIG, OUT = PLAN.config, PLAN.root
log_file, timing_file = PLAN.log, PLAN.timing
# `beyond` compares each seed's targets with the next seed's, so a lone seed gets one for training.
TWINS = [*PLANS[1:], PLAN] if PLANS[1:] else [make_plan(CONFIG, CONFIG.seed + 1)]

# Snakemake strips PYTHONPATH from conda jobs.
shell.prefix(f"set -euo pipefail; export PYTHONPATH={shlex.quote(str(PROJECT/ 'src'))}; ")


wildcard_constraints:
    source="|".join(CONFIG.sources),
    target="|".join(map(re.escape, CONFIG.target_names)),
    context="[^/]+",
    weighting="[^/]+",
    shard=r"\d+",


# These limit each cluster job. Otherwise, all running jobs would share `--resources runtime=N`.
resource_scopes:
    runtime="local",
    turns="local",


internals.make_grouped_steps_take_turns(workflow)
internals.trust_our_conda()


def settings(script, *library_files, **values):
    """A script's params. Each value is handed over whole, and may be a function of the wildcards.

    Snakemake notices no change to an object or to the library, so two more params stand for those:
    `settings` is the values as text, and `code` a digest of all that the script reaches.
    """

    def as_function(value):  # or else Snakemake would take braces in a user's text for wildcards
        return value if callable(value) else lambda wildcards: value

    params = {name: as_function(value) for name, value in values.items()}
    script_file = PROJECT / "workflow" / "scripts" / f"{script}.py"
    return params | {
        "code": code_digest(script_file, *map(library_file, library_files)),
        "settings": lambda wildcards: repr({name: get(wildcards) for name, get in params.items()}),
    }


def env(name):
    return str(PROJECT / "envs" / f"{name}.yaml")


def table(name):
    return f"{OUT}/tables/{name}.tsv"


def at(function, *names):
    """The function at these wildcards. Unlike a lambda in a loop over seeds, it keeps its plan."""
    return lambda wildcards: function(*(wildcards[name] for name in names))


def pair_inputs(plan, *variant):
    """What every step of a pair reads. `variant` names the wildcard, if the rule has it."""
    return {
        "source": at(plan.pair_source, "source", *variant),
        "target": at(plan.target, "target"),
        "split": at(plan.split, "target"),
    }


def pair_curve(wildcards):
    return [] if wildcards.variant == "unit" else CONFIG.fit.curve(wildcards.source)


def trained_by(trainer):
    """A pattern for the names of the spaces that are this trainer's."""
    names = [
        re.escape(name)
        for name, spec in PLAN.trainings.items()
        if trainer_of(spec) is trainer and spec.backend != "glove-python"
    ]
    return "|".join(names) or "(?!)"


def environments(targets, nltk=False):
    """The environments of a study that has these targets."""
    glove = (
        "glove" in set(targets) & set(CONFIG.models)
        and PLAN.trainings["glove"].backend == "glove-python"
    )
    return ["compute", "report"] + ["glove"] * glove + ["nltk"] * nltk


onstart:
    internals.drop_idle_rate_limiter(workflow)


onerror:
    for line in logged_errors(Path(OUT), STARTED):
        print(line, file=sys.stderr)
