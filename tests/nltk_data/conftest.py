import pytest
from projects import Project, conda_build_lock


@pytest.fixture(scope="session")
def nltk_project(tmp_path_factory):
    """Build the nltk environment. It takes minutes, so its tests are not in the serial group."""
    project = Project.create(tmp_path_factory.mktemp("nltk") / "project")
    project.configure(corpus="nltk")
    with conda_build_lock():
        project.run("--conda-create-envs-only", "results/nltk/corpus.txt", "results/nltk/vocab.tsv")
    return project


@pytest.fixture(scope="session")
def nltk_data(nltk_project):
    return nltk_project.environment("nltk", "results/nltk/corpus.txt") / "lib" / "nltk_data"
