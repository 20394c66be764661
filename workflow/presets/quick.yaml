# A first look in a few minutes, on half a million words that ship in gensim.
corpus: quick
min_count: 10
dimensions: 48
wordnet: false
fit:
  curve_passes: 64
