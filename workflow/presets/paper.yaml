# The settings of Bollegala et al. (2017). Pass the path to your copy of ukWaC:
#   ./run --profile profiles/slurm --configfile workflow/presets/paper.yaml --config 'corpus=ukwac/*.gz'
corpus: []
name: ukwac
text:
  format: vertical
  encoding: latin-1
min_count: 20
window: 5
dimensions: 300
threads: 32
counts:
  shards: 16
  memory: 8GB
training:
  backend: native
fit:
  l2: [1.0e-2, 1.0e-3, 1.0e-4, 1.0e-5, 1.0e-6]
  passes: [1, 2, 4, 8, 16, 32, 64]
  curve_passes: 512
  tuning_columns: 300
  validation_words: 300
  test_words: 300
require_benchmarks: true
wordnet: true
