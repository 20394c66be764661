import pytest
from projects import Project


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A finished run of all nine pairs. Tests that change anything work on a copy."""
    project = Project.create(tmp_path_factory.mktemp("study") / "project")
    project.run()
    return project


@pytest.fixture
def copy(study, tmp_path):
    return study.copy(tmp_path / "project")
