import pytest
from bridge.world import write_lines

import countbridge as cb


@pytest.fixture(scope="session")
def bridge(world):
    return cb.fit(world.lines, world.known)


@pytest.fixture(scope="session")
def context_bridge(world):
    """Return a map without a subword model."""
    return cb.fit(world.lines, world.known, spelling=False)


@pytest.fixture(scope="session")
def files(world, bridge, tmp_path_factory):
    """Return a folder with text.txt, vectors.txt and a saved map. Tests must not modify it."""
    folder = tmp_path_factory.mktemp("tasks")
    write_lines(folder / "text.txt", world.lines)
    cb.write_vectors(world.known, folder / "vectors.txt")
    bridge.save(folder / "map")
    return folder
