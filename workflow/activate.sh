# shellcheck shell=bash
# ./run installs this as its own conda's bin/activate, which Snakemake sources twice for each job.
# It does what `conda activate PREFIX` does for our environments, without starting Python.
export CONDA_PREFIX="$(cd "$1" && pwd)"
export PATH="$CONDA_PREFIX/bin:$PATH" CONDA_DEFAULT_ENV="$CONDA_PREFIX"
for hook in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
    if [[ -f $hook ]]; then source "$hook"; fi
done
