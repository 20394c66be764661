import pytest


@pytest.fixture(scope="session")
def study(first_study):
    return first_study


@pytest.fixture
def copy(study, tmp_path):
    return study.copy(tmp_path / "project")
