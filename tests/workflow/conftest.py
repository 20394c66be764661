import numpy as np
import pytest
from projects import Project, building_environments

import countbridge as cb

ONE_PAIR = {"sources": ["ppmi"], "targets": ["sgns"], "benchmarks": ["ws"]}


@pytest.fixture(scope="session")
def study(first_study):
    return first_study


@pytest.fixture
def copy(study, tmp_path):
    return study.copy(tmp_path / "project")


@pytest.fixture(scope="session")
def one_pair(tmp_path_factory):
    """The quick tier's run, from text to the report. Tests that change anything work on a copy."""
    project = Project.create(tmp_path_factory.mktemp("pair") / "project", **ONE_PAIR)
    with building_environments():
        (project.folder / "output.txt").write_text(project.run())
    return project


@pytest.fixture
def tiny(one_pair, tmp_path):
    return one_pair.copy(tmp_path / "project")


@pytest.fixture(scope="session")
def write_vectors(one_pair):
    """Write random vectors for the corpus's words. Every seed gives a file of the same size."""
    words = sorted(set(filter(str.isalpha, one_pair.corpus.read_text().split())))

    def write(path, seed):
        vectors = np.random.default_rng(seed).normal(size=(len(words), 4))
        cb.write_vectors(cb.Space(words, vectors), path, format="binary")

    return write
