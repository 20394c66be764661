"""Finds the folder with this workflow's library, scripts and environments, and sets PROJECT.

Under `module`, that is not the user's folder. A module from GitHub or GitLab has no folder at all,
so its commit is unpacked from Snakemake's own clone.
"""

import io
import os
import sys
import tarfile
import tempfile
from pathlib import Path

if sys.platform == "win32":
    sys.exit("countbridge: error: on Windows, run the workflow inside WSL (see: wsl --install)")


def project_folder(rules):
    if not hasattr(rules, "hosted_repo"):
        return Path(os.path.abspath(rules)).parents[1]
    repository = rules.hosted_repo.repo
    commit = repository.commit(rules.ref).hexsha
    folder = Path(".snakemake", "countbridge", commit).absolute()
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        packed, draft = io.BytesIO(), tempfile.mkdtemp(dir=folder.parent)
        repository.archive(packed, commit)
        packed.seek(0)
        with tarfile.open(fileobj=packed) as archive:
            archive.extractall(draft, filter="data")
        os.rename(draft, folder)
    return folder


PROJECT = project_folder(workflow.current_basedir)
sys.path.insert(0, str(PROJECT / "src"))
