"""Amounts of memory as people write them."""

import re

from countbridge._errors import CountbridgeError

_SIZE = re.compile(r"\s*(\d{1,15}(?:\.\d+)?)\s*([kmgt])(i?)b?\s*", re.IGNORECASE | re.ASCII)


def parse_size(text: str) -> int:
    """The bytes in `2GB` or `500M` (powers of 1000), or in `2GiB` (powers of 1024)."""
    match = _SIZE.fullmatch(text)
    if not match or float(match[1]) == 0:
        raise CountbridgeError(f"{text!r} is not an amount of memory; write it like 2GB or 500MB")
    number, prefix, binary = match.groups()
    power = 1 + "kmgt".index(prefix.lower())
    return round(float(number) * float((1024 if binary else 1000) ** power))
