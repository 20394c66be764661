"""Load word similarity and analogy benchmarks, and score word vectors on them."""
