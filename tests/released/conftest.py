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
    """Lay out what 37a0f90 stored, with its times, in a folder."""

    def unpack_into(folder):
        with tarfile.open(HERE / "data" / "37a0f90.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        return folder

    return unpack_into


@pytest.fixture(scope="session")
def stored(unpack, tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("stored"))
