"""Bytes to text, in blocks, with every kind of line end made a newline."""

import codecs
import io
from collections.abc import Iterator

from countbridge._errors import CountbridgeError, warn
from countbridge._storage.corpus_archives import Member

BLOCK_BYTES = 1 << 18
_OPTION = "--encoding (`encoding` in Python and in the config)"
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


class DecodedText:
    """A member's text. A byte-order mark outranks `encoding`, so that files may be mixed."""

    def __init__(self, member: Member, encoding: str | None) -> None:
        marked = (name for mark, name in _BYTE_ORDER_MARKS if member.head.startswith(mark))
        stated = next(marked, encoding)
        self._member = member
        self._encoding = stated or "utf-8"
        self._decoder = _decoder(self._encoding)
        self._undecided = stated is None  # nothing was stated, and all so far was ASCII
        self._first = member.read(BLOCK_BYTES)
        self._lines = 0

    def preview(self) -> str:
        """The start of the text, good enough to tell its format."""
        try:
            text = self._first[: 1 << 16].decode(self._encoding, errors="replace")
        except UnicodeError:
            return ""
        return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

    def blocks(self, *, may_be_latin_1: bool = False) -> Iterator[str]:
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        data = self._first
        while True:
            text = newlines.decode(self._decode(data, may_be_latin_1), final=not data)
            if (nul := text.find("\0")) >= 0:
                raise CountbridgeError(
                    f"{self._place(text[:nul])}: has a NUL byte, so this is a binary file; if it "
                    f"is UTF-16 with no byte-order mark, give utf-16-le as {_OPTION}"
                )
            self._lines += text.count("\n")
            yield text.replace("\ufeff", "")  # files joined by `cat` have marks within
            if not data:
                return
            data = self._member.read(BLOCK_BYTES)

    def _decode(self, data: bytes, may_be_latin_1: bool) -> str:
        pending, _ = self._decoder.getstate()
        try:
            text = self._decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(self._encoding, errors="replace")
            if not (may_be_latin_1 and self._undecided and before.isascii()):
                raise CountbridgeError(
                    f"{self._place(before)}: byte 0x{error.object[error.start]:02x} is not valid "
                    f"{self._encoding}; name the file's encoding, such as cp1252 or latin-1, "
                    f"with {_OPTION}"
                ) from None
            warn(f"{self._member.name}: is not UTF-8, and is read as Latin-1, as ukWaC is written")
            self._encoding = "latin-1"
            self._decoder = _decoder(self._encoding)
            text = self._decoder.decode(pending + data)
        except UnicodeError as error:
            raise CountbridgeError(f"{self._member.name}: {error}; check {_OPTION}") from None
        self._undecided = self._undecided and text.isascii()
        return text

    def _place(self, before: str) -> str:
        lines = before.count("\n") + before.count("\r") - before.count("\r\n")
        return f"{self._member.name}, line {self._lines + lines + 1}"


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)  # refuses codecs that are not for text, such as zlib
        return codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise CountbridgeError(
            f"{encoding!r} is not a known encoding; try utf-8, cp1252, latin-1 or utf-16"
        ) from None
