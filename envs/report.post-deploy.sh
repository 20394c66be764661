#!/usr/bin/env bash
# The libraries' own test suites take a tenth of the environment's disk.
set -euo pipefail
find "$CONDA_PREFIX"/lib/python3.13/site-packages/{pandas,scipy} -name tests -prune -exec rm -r {} +
