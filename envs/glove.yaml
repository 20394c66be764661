# Only x86-64 Linux uses this: glove-python-binary has no wheel for Arm, macOS or Python 3.9.
channels:
  - conda-forge
dependencies:
  - python=3.8
  - numpy=1.24.4
  - scipy=1.10.1
  - pip
  - pip:
      - glove-python-binary==0.2.0
