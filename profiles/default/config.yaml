# Snakemake reads this on every run, beside any --profile.
software-deployment-method: conda
rerun-incomplete: true
scheduler: greedy # the default solves an integer program before each job
# Not `code` or `software-env`: each rule has a version among its params instead.
rerun-triggers: [mtime, params, input]
