# The linters of .ci/run. They come from the test environment, so pyproject.toml sets their versions.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix
        language: system
        types_or: [python, pyi, jupyter]
      - id: ruff-format
        name: ruff format
        entry: ruff format
        language: system
        types_or: [python, pyi, jupyter]
      - id: pydoclint
        name: pydoclint
        entry: pydoclint
        language: system
        files: ^src/.*\.py$
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^src/
        pass_filenames: false
      - id: import-linter
        name: import-linter
        entry: lint-imports
        language: system
        files: ^src/
        pass_filenames: false
      - id: snakefmt
        name: snakefmt
        entry: snakefmt
        language: system
        files: (Snakefile|\.smk)$
      - id: snakemake-lint
        name: snakemake --lint
        entry: ./run --lint
        language: system
        files: (Snakefile|\.smk)$
        pass_filenames: false
