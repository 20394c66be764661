# The manual's site. CONTRIBUTING.md says how to build it.
site_name: countbridge
docs_dir: website/pages # links to docs/ and to the README, so that their own links hold on GitHub too
use_directory_urls: false # so that the site also opens from disk
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # it would be fetched from a third party
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.sections, navigation.tabs]
extra_css: [extra.css]
plugins: [search]
markdown_extensions:
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.highlight
  - pymdownx.superfences

nav:
  - Home:
      - README.md
      - Contents: docs/README.md
      - Changelog: CHANGELOG.md
      - Contributing: CONTRIBUTING.md
  - Tutorials:
      - docs/tutorials/new-words.md
      - docs/tutorials/meaning-by-group.md
      - docs/tutorials/aligning.md
      - docs/tutorials/distill.md
      - docs/tutorials/study.md
      - docs/tutorials/sweep.md
  - How-to guides:
      - docs/how-to/install.md
      - docs/how-to/read-a-corpus.md
      - docs/how-to/use-vectors.md
      - docs/how-to/interpret-a-space.md
      - docs/how-to/choose-features.md
      - docs/how-to/score-vectors.md
      - docs/how-to/design-a-contrast.md
      - docs/how-to/run-the-studies.md
      - docs/how-to/run-on-a-cluster.md
      - docs/how-to/upgrade.md
  - Explanation:
      - docs/explanation/idea.md
      - docs/explanation/new-words.md
      - docs/explanation/contrast.md
      - docs/explanation/aligning.md
      - docs/explanation/components.md
      - docs/explanation/distillation.md
      - docs/explanation/study.md
      - docs/explanation/findings.md
      - docs/explanation/beyond.md
      - docs/explanation/hyperparameters.md
      - docs/explanation/algorithms.md
      - docs/explanation/performance.md
      - docs/explanation/architecture.md
  - Reference:
      - docs/reference/commands.md
      - docs/reference/python.md
      - docs/reference/config.md
      - docs/reference/text.md
      - docs/reference/vectors.md
      - docs/reference/benchmarks.md
      - docs/reference/maps.md
      - docs/reference/contrast.md
      - docs/reference/results.md
      - docs/reference/claims.md
      - docs/reference/stored-formats.md
      - docs/reference/glossary.md
