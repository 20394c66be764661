# 103 million tokens of Wikipedia (a 190 MB download). The token <unk> is read as "unk".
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
