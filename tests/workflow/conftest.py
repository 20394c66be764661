import numpy as np
import pytest
from projects import Project, conda_build_lock

import countbridge as cb

ONE_PAIR = {"sources": ["ppmi"], "targets": ["sgns"], "benchmarks": ["ws"]}


@pytest.fixture(scope="session")
def study(first_study):
    return first_study


@pytest.fixture
def study_copy(study, tmp_path):
    return study.copy(tmp_path / "project")


@pytest.fixture(scope="session")
def one_pair(tmp_path_factory):
    """Run the workflow on one pair. Tests that modify the project must use `pair_copy`."""
    project = Project.create(tmp_path_factory.mktemp("pair") / "project", **ONE_PAIR)
    with conda_build_lock():
        (project.folder / "output.txt").write_text(project.run())
    return project


@pytest.fixture
def pair_copy(one_pair, tmp_path):
    return one_pair.copy(tmp_path / "project")


@pytest.fixture(scope="session")
def write_vectors(one_pair):
    """Return a function that writes random vectors. The file size is the same for any seed."""
    words = sorted(set(filter(str.isalpha, one_pair.corpus.read_text().split())))

    def write(path, seed):
        vectors = np.random.default_rng(seed).normal(size=(len(words), 4))
        cb.write_vectors(cb.Space(words, vectors), path, format="binary")

    return write
