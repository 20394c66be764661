"""What the Snakefile and its scripts share: config, paths, the step wrapper and provenance."""
