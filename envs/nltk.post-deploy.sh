#!/usr/bin/env bash
# The package's files are group-writable, and NLTK refuses data that others could change.
chmod -R go-w "$CONDA_PREFIX/lib/nltk_data"
