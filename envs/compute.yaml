# Counting, training, fitting and scoring.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - annotated-types=0.8.0
  - charset-normalizer=3.5.2
  - gensim=4.4.0
  - llvmlite
  - numba=0.68.0
  - numpy=2.4.6
  - pandas=3.0.6
  - pooch=1.9.0
  - pydantic=2.14.1
  - requests
  - scipy=1.17.1
  - threadpoolctl=3.7.0
  - tqdm=4.70.1
  - xopen=2.1.0
