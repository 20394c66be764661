# shellcheck shell=bash
# ./run installs this as its own conda's bin/activate, which Snakemake sources twice for each job.
# It does what `conda activate PREFIX` does for our environments, without starting Python.
# This is the only patch on conda. ./run pins conda's version, and tests/workflow/test_internals.py
# fails if the two activations differ, or if Snakemake no longer comes here.
export CONDA_PREFIX="$(cd "$1" && pwd)"
export PATH="$CONDA_PREFIX/bin:$PATH" CONDA_DEFAULT_ENV="$CONDA_PREFIX"
for hook in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
    if [[ -f $hook ]]; then source "$hook"; fi
done
