# 103 million tokens of Wikipedia. A 190 MB download. Its <unk> becomes the word unk.
corpus: wikitext103
min_count: 20
dimensions: 300
threads: 32
counts:
  shards: 4
training:
  backend: native
fit:
  shards: 5
