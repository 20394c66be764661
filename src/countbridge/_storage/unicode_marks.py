"""The encoding that a file's first bytes declare or betray."""

import codecs


def marked_encoding(head: bytes) -> str:
    """A codec that also drops the byte-order mark. UTF-8 unless the bytes say otherwise."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = head[0:8:2], head[1:8:2]
    if len(head) >= 4 and all(even) and not any(odd):
        return "utf-16-le"
    if len(head) >= 4 and all(odd) and not any(even):
        return "utf-16-be"
    return "utf-8-sig"
