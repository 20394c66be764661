# Figures and the report.
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pip
  - pip:
      - "--only-binary=:all:"
      - annotated-types==0.8.0
      - jinja2==3.1.6
      - markupsafe
      - matplotlib==3.11.2
      - numpy==2.4.6
      - pandas==3.0.6
      - pydantic==2.14.1
      - scipy==1.17.1
      - seaborn==0.13.2
      - tqdm==4.70.1
