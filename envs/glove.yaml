# glove-python-binary has wheels for x86-64 and Python up to 3.8 only.
channels:
  - conda-forge
dependencies:
  - python=3.8
  - numpy=1.24.4
  - scipy=1.10.1
  - pip
  - pip:
      - glove-python-binary==0.2.0
