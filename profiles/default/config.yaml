# Snakemake reads this on every run, in addition to any --profile.
software-deployment-method: conda
rerun-incomplete: true
scheduler: greedy # the default solves an integer program before each job
# `code` and `software-env` are omitted, because each rule has a version param instead.
rerun-triggers: [mtime, params, input]
