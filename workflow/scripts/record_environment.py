"""Record the package versions of the active conda environment. This must run on Python 3.8."""

import json
import sys
from importlib import metadata
from pathlib import Path

packages = {}
for record in Path(sys.prefix, "conda-meta").glob("*.json"):
    name, version, build = record.stem.rsplit("-", 2)
    packages[name] = f"{version} {build}"
for distribution in metadata.distributions():
    if (distribution.read_text("INSTALLER") or "").strip() == "pip":
        packages.setdefault(distribution.metadata["Name"], f"{distribution.version} pip")

partial = Path(f"{sys.argv[1]}.partial")
partial.write_text(json.dumps(packages, indent=1, sort_keys=True) + "\n")
partial.replace(sys.argv[1])
