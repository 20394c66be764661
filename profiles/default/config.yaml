# Snakemake reads this on every run, beside any --profile.
software-deployment-method: conda
rerun-incomplete: true
scheduler: greedy # the default solves an integer program before each job
# Not `code`, which goes by a script's date. Each rule's param `code` ignores comments instead.
rerun-triggers: [mtime, params, input, software-env]
