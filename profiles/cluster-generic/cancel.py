#!/usr/bin/env python3
"""Cancel jobs that were submitted by submit.py."""

import subprocess
import sys

from schedulers import get_scheduler

jobs = [argument.rpartition("@")[0] for argument in sys.argv[1:]]
sys.exit(subprocess.run([get_scheduler().cancel, *jobs]).returncode)
