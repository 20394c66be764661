import pytest
from bridge.world import write_lines

import countbridge as cb


@pytest.fixture(scope="session")
def bridge(world):
    return cb.fit(world.lines, world.known)


@pytest.fixture(scope="session")
def plain_bridge(world):
    return cb.fit(world.lines, world.known, spelling=False)


@pytest.fixture(scope="session")
def files(world, bridge, tmp_path_factory):
    """A folder with text.txt, vectors.txt and map. Tests must not change it."""
    folder = tmp_path_factory.mktemp("tasks")
    write_lines(folder / "text.txt", world.lines)
    cb.write_vectors(world.known, folder / "vectors.txt")
    bridge.save(folder / "map")
    return folder
