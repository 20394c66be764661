# Counting, training, fitting and scoring.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - gensim=4.4.0
  - numba=0.68.0
  - numpy=2.4.6
  - pandas=3.0.6
  - scipy=1.17.1
  - threadpoolctl=3.7.0
  - tqdm=4.70.1
