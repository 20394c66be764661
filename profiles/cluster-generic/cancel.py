#!/usr/bin/env python3
"""Cancel jobs that submit.py started."""

import subprocess
import sys

from schedulers import scheduler

jobs = [argument.rpartition("@")[0] for argument in sys.argv[1:]]
sys.exit(subprocess.run([scheduler().cancel, *jobs]).returncode)
