import pytest
from text.corpora import token_string


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Return a function that writes data to a file, and returns the file's `token_string`."""
    folder = tmp_path_factory.mktemp("corpus")

    def write_and_read(data, name="a.txt", **settings):
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return token_string(folder / name, **settings)

    return write_and_read
