# A trial run that takes a few minutes, on half a million tokens that ship with gensim.
corpus: quick
min_count: 10
dimensions: 48
wordnet: false
fit:
  curve_passes: 64
