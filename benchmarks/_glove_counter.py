"""glove-python's counter, from tokenised text to a saved matrix. Runs on Python 3.8.

Usage: TEXT OUT WINDOW [VOCAB_TSV]. With no vocabulary it keeps every word, which is its default.
"""

import sys

from glove import Corpus

text, out, window, *vocab = sys.argv[1:]
dictionary = None
if vocab:
    with open(vocab[0], encoding="utf-8") as rows:
        next(rows)
        dictionary = {row.split("\t")[0]: number for number, row in enumerate(rows)}
corpus = Corpus(dictionary)
with open(text, encoding="utf-8") as lines:
    corpus.fit((line.split() for line in lines), window=int(window), ignore_missing=bool(vocab))
corpus.save(out)
