# Snakemake reads this on every run, beside any --profile.
software-deployment-method: conda
rerun-incomplete: true
scheduler: greedy # the default solves an integer program before each job
