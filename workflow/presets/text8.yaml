# 17 million tokens of Wikipedia in one line. A 31 MB download.
corpus: text8
text:
  tokenized: true
