import pytest
from text.corpora import lines


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")

    def write_and_read(data, name="a.txt", **settings):
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return lines(folder / name, **settings)

    return write_and_read
