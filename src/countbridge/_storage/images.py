"""Rendered figures on disk."""

from collections.abc import Mapping

from countbridge._storage.atomic import StrPath, atomic_file


def write_image(path: StrPath, content: bytes) -> None:
    with atomic_file(path) as draft:
        draft.write_bytes(content)


def write_images(stem: StrPath, images: Mapping[str, bytes]) -> None:
    """Write STEM.png, STEM.svg and so on, one for each suffix in `images`."""
    for suffix, content in images.items():
        write_image(f"{stem}.{suffix}", content)
