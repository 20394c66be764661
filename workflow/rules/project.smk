"""Set PROJECT to the folder that holds this workflow's library, scripts and environments.

When another Snakefile loads the workflow as a `module`, PROJECT is not the working directory. A
module hosted on GitHub or GitLab has no local folder. In that case, its files are extracted from
Snakemake's clone of the repository into .snakemake/countbridge/, and PROJECT points to that copy.
"""

import io
import os
import sys
import tarfile
import tempfile
from pathlib import Path

if sys.platform == "win32":
    sys.exit("countbridge: error: on Windows, run the workflow inside WSL (see: wsl --install)")


def find_project_folder(rules_folder):
    if not hasattr(rules_folder, "hosted_repo"):
        return Path(os.path.abspath(rules_folder)).parents[1]
    repository = rules_folder.hosted_repo.repo
    commit = repository.commit(rules_folder.ref).hexsha
    folder = Path(".snakemake", "countbridge", commit).absolute()
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        tar_bytes, temporary_folder = io.BytesIO(), tempfile.mkdtemp(dir=folder.parent)
        repository.archive(tar_bytes, commit)
        tar_bytes.seek(0)
        with tarfile.open(fileobj=tar_bytes) as archive:
            archive.extractall(temporary_folder, filter="data")
        os.rename(temporary_folder, folder)
    return folder


PROJECT = find_project_folder(workflow.current_basedir)
sys.path.insert(0, str(PROJECT / "src"))
