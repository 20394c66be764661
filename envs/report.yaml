# Figures and the report.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - jinja2=3.1.6
  - matplotlib-base=3.11.2
  - numpy=2.4.6
  - pandas=3.0.6
  - scipy=1.17.1
  - seaborn-base=0.13.2
  - tqdm=4.70.1
