"""Bytes to text, by one policy for every file that a user gives."""

import codecs
import io
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

from countbridge._errors import CountbridgeError, warn

_UNICODE = ["utf_8", "utf_16", "utf_32"]  # the last two by their byte-order marks
_UNMARKED_UTF_16 = ["utf_16_be", "utf_16_le"]  # by where the NUL of an ASCII character stands
_WESTERN_NAMES = {"cp1252": "Windows-1252", "latin_1": "Latin-1"}
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
# Bytes up to a place where no encoding can be within a character, since a cut one fails detection.
_TO_A_BOUNDARY = re.compile(rb"(?s)(?:....)*?(?=[\0-\x7f][^\xdc-\xdf])|.*")


@dataclass(frozen=True)
class Decoding:
    """What a kind of file may be written in, besides Unicode."""

    stated: str | None = None  # by the user; a byte-order mark outranks it, so that files may mix
    western: str | None = None  # the 8-bit encoding to take, with a warning, if it is not UTF-8
    remedy: str = "save the file as UTF-8 text"

    def encoding_of(self, block: bytes, following: bytes = b"") -> str:
        """The encoding of a block, which `following` continues. "ascii" leaves the rest open."""
        if block.isascii() and b"\0" not in block[:2]:
            return self.stated or "ascii"
        from charset_normalizer import from_bytes  # slow to import, and ASCII needs none

        matches = from_bytes(
            block + following[: _TO_A_BOUNDARY.match(following).end()],  # type: ignore[union-attr]
            cp_isolation=self._candidates(block[:2]),
            threshold=math.inf,  # whatever decodes is a match, however odd its words look
        )
        if self.stated and not any(match.bom for match in matches):
            return self.stated
        found = (name for match in matches for name in match.could_be_from_charset)
        return min(found, key=lambda name: name == self.western, default="utf_8")

    def preview(self, block: bytes) -> str:
        """The start of a file's text, good enough to tell its format. It never fails."""
        encoding = self.encoding_of(block[:64], block[64:]).replace("ascii", "utf_8")
        try:
            text = block[: 1 << 16].decode(encoding, errors="replace")
        except UnicodeError:
            return ""
        return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

    def text(self, name: str, blocks: Iterable[bytes]) -> Iterator[str]:
        """The text of each block, without byte-order marks, and with a newline at each line end."""
        encoding, decoder = "ascii", codecs.getincrementaldecoder("ascii")()
        newlines, line = io.IncrementalNewlineDecoder(None, translate=True), 1
        for block, following in pairwise(chain(blocks, [b"", b""])):
            if encoding == "ascii":
                # The first unusual bytes decide, so a later fault is an error at its own line.
                unusual = None if block.isascii() else _NOT_ASCII.search(block)
                cut = unusual.end() + -unusual.end() % 4 if unusual else 64
                encoding = self.encoding_of(block[:cut], block[cut:] + following[:4096])
                decoder = codecs.getincrementaldecoder(encoding)()
                if encoding == self.western and not self.stated:
                    warn(
                        f"{name}: is not UTF-8, and is read as {_WESTERN_NAMES[encoding]}; "
                        f"if that is wrong, {self.remedy}"
                    )
            try:
                text = newlines.decode(decoder.decode(block, final=not block), final=not block)
            except UnicodeDecodeError as error:
                before = error.object[: error.start].decode(encoding, errors="replace")
                fault = f"byte 0x{error.object[error.start]:02x} is not valid"
                fault += f" {codecs.lookup(encoding).name.upper()}"
                raise self._error(name, line, before, fault) from None
            except UnicodeError as error:
                raise self._error(name, line, "", str(error)) from None
            if (nul := text.find("\0")) >= 0:
                fault = "has the control character NUL, as binary files do"
                raise self._error(name, line, text[:nul], fault)
            line += text.count("\n")
            yield text.replace("\ufeff", "")  # files joined by `cat` have marks within

    def _candidates(self, start: bytes) -> list[str]:
        if start.count(0) == 1:
            return [_UNMARKED_UTF_16[start.index(0)]]
        return [*_UNICODE, self.western] if self.western else _UNICODE

    def _error(self, name: str, line: int, before: str, fault: str) -> CountbridgeError:
        line += before.count("\n") + before.count("\r") - before.count("\r\n")
        return CountbridgeError(f"{name}, line {line}: {fault}; {self.remedy}")


def line_batches(name: str, text: Iterable[str], limit: int, remedy: str) -> Iterator[list[str]]:
    """Regroup blocks of text as whole lines, of at most `limit` characters each."""
    unfinished: list[str] = []
    number = 1
    for block in chain(text, ["\n"]):
        *lines, rest = block.split("\n")
        if lines:
            lines[0], unfinished = "".join([*unfinished, lines[0]]), []
        unfinished.append(rest)
        lengths = [*map(len, lines), sum(map(len, unfinished))]
        if max(lengths) > limit:
            raise CountbridgeError(
                f"{name}, line {number + lengths.index(max(lengths))}: has over {limit:,} "
                f"characters, the limit for a line; {remedy}"
            )
        number += len(lines)
        yield lines
