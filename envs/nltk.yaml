# The default corpus and WordNet 3.0. nltk.post-deploy.sh adds the data.
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pip
  - pip:
      - "--only-binary=:all:"
      - nltk==3.10.3
      - numpy==2.4.6
      - pandas==3.0.6
      - tqdm==4.70.1
