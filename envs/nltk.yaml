# The default corpus and WordNet 3.0: a 500 MB download, 3.7 GB unpacked.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - charset-normalizer=3.5.2
  - nltk=3.10.3
  - nltk_data=2022.05.27
  - numpy=2.4.6
  - pandas=3.0.6
  - tqdm=4.70.1
