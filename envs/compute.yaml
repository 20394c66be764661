# Counting, training, fitting and scoring. The manual's architecture says why these are wheels.
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pip
  - pip:
      - "--only-binary=:all:"
      - annotated-types==0.8.0
      - gensim==4.4.0
      - llvmlite
      - ml-dtypes
      - narwhals
      # numba's wheels for Intel Macs end at 0.62, which needs an older numpy.
      - numba==0.68.0; sys_platform != "darwin" or platform_machine != "x86_64"
      - numba==0.62.1; sys_platform == "darwin" and platform_machine == "x86_64"
      - numpy==2.4.6; sys_platform != "darwin" or platform_machine != "x86_64"
      - numpy==2.3.5; sys_platform == "darwin" and platform_machine == "x86_64"
      - pandas==3.0.6
      - pooch==1.9.0
      - pyarrow==27.0.0
      - pydantic==2.14.1
      - python-calamine==0.12.0
      - requests
      - safetensors==0.8.0
      - scikit-learn==1.10.0
      - scipy==1.17.1
      - threadpoolctl==3.7.0
      - tokenizers==0.23.3
      - tqdm==4.70.1
      - urllib3
      - xopen==2.1.0
