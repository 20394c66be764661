"""Checksums of whole files."""

import hashlib
import zlib
from pathlib import Path


def sha256_of(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    with path.open("rb") as handle:
        return hashlib.file_digest(handle, "sha256").hexdigest()


def crc32_of(*files: Path) -> int:
    """The CRC-32 of these files, end to end."""
    checksum = 0
    for file in files:
        with file.open("rb") as handle:
            while block := handle.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
    return checksum
