# 17 million tokens of Wikipedia on a single line (a 31 MB download).
corpus: text8
text:
  tokenized: true
