import tarfile
from pathlib import Path

import pytest
import yaml

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def surface():
    return yaml.safe_load((HERE / "surface.yaml").read_text())


@pytest.fixture(scope="session")
def unpack():
    """Return a function that extracts a release's archive into a folder, keeping its timestamps."""

    def unpack_into(folder, release):
        with tarfile.open(HERE / "data" / f"{release}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        return folder

    return unpack_into


@pytest.fixture(scope="session", params=["37a0f90", "82aaa23", "f51143a"])
def release(request):
    return request.param


@pytest.fixture(scope="session")
def release_folder(unpack, release, tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("stored"), release)
