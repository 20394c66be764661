"""Support code for the Snakefile and its scripts: config, paths, job set-up and provenance."""
