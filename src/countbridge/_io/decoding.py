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
_AS_NUL = "countbridge-nul"
codecs.register_error(_AS_NUL, lambda bad: ("\0" * (bad.end - bad.start), bad.end))


@dataclass(frozen=True)
class Decoding:
    """What a kind of file may be written in, besides Unicode."""

    stated: str | None = None  # by the user; a byte-order mark outranks it, so that files may mix
    western: str | None = None  # the 8-bit encoding to take, with a warning, if it is not UTF-8
    remedy: str = "save the file as UTF-8 text"
    skip_option: str | None = None  # how a user turns `skips` on, if that is possible
    skips: bool = False  # read a bad byte or a NUL as a space, and warn

    def encoding_of(self, block: bytes, following: bytes = b"") -> str:
        """The encoding of a block, which `following` continues. "ascii" leaves the rest open."""
        unmarked = _unmarked_utf_16(block[:64] + following[:64])
        if block.isascii() and not unmarked:
            return self.stated or "ascii"
        from charset_normalizer import from_bytes  # slow to import, and ASCII needs none

        matches = from_bytes(
            block + following[: _TO_A_BOUNDARY.match(following).end()],  # type: ignore[union-attr]
            cp_isolation=unmarked or [*_UNICODE, *filter(None, [self.western])],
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
        skipped, first_skipped, is_sound = 0, 0, False
        for block, following in pairwise(chain(blocks, [b"", b""])):
            if encoding == "ascii":
                # The first unusual bytes decide, so a later fault is an error at its own line.
                unusual = None if block.isascii() else _NOT_ASCII.search(block)
                cut = unusual.end() + -unusual.end() % 4 if unusual else 64
                encoding = self.encoding_of(block[:cut], block[cut:] + following[:4096])
                decoder = codecs.getincrementaldecoder(encoding)(
                    _AS_NUL if self.skips else "strict"
                )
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
                is_sound = is_sound or not block.decode(encoding, errors="ignore").isascii()
                raise self._error(name, line, before, fault, is_sound) from None
            except UnicodeError as error:
                raise self._error(name, line, "", str(error), False) from None
            if (nul := text.find("\0")) >= 0:
                if not self.skips:
                    fault = "has the control character NUL, as binary files do"
                    raise self._error(name, line, text[:nul], fault, True)
                first_skipped = first_skipped or line + text.count("\n", 0, nul)
                skipped += text.count("\0")
                text = text.replace("\0", " ")
            line += text.count("\n")
            is_sound = is_sound or not text.isascii()
            yield text.replace("\ufeff", "")  # files joined by `cat` have marks within
        if skipped:
            count = "1 bad byte was" if skipped == 1 else f"{skipped:,} bad bytes were"
            warn(f"{name}: {count} skipped, from line {first_skipped} on")

    def _error(
        self, name: str, line: int, before: str, fault: str, is_sound: bool
    ) -> CountbridgeError:
        """Where the rest of the file is sound, another encoding would only garble it."""
        line += before.count("\n") + before.count("\r") - before.count("\r\n")
        remedy = self.remedy
        if self.skip_option:
            skipping = f"skip such bytes with {self.skip_option}"
            remedy = skipping if is_sound else f"{remedy}, or {skipping}"
        return CountbridgeError(f"{name}, line {line}: {fault}; {remedy}")


def _unmarked_utf_16(start: bytes) -> list[str]:
    """The one candidate for text that opens with an ASCII character in two bytes."""
    if start[:2].count(0) != 1:
        return []
    is_stray_nul = sum(byte < 9 for byte in start) == 1 and b" " in start[2:]
    return [] if is_stray_nul else [_UNMARKED_UTF_16[start.index(0)]]


def line_batches(name: str, text: Iterable[str], limit: int, remedy: str) -> Iterator[list[str]]:
    """Regroup blocks of text as whole lines, of at most `limit` characters each."""
    unfinished: list[str] = []
    number = 1
    for block in chain(text, ["\n"]):
        *lines, rest = block.split("\n")
        if lines:
            lines[0], unfinished = "".join([*unfinished, lines[0]]), []
        unfinished.append(rest)
        # Within a block that is under the limit, only the first line can have grown past it.
        lengths = dict(enumerate(map(len, lines if len(block) > limit else lines[:1])))
        lengths[len(lines)] = sum(map(len, unfinished))
        for at in (at for at, length in lengths.items() if length > limit):
            raise CountbridgeError(
                f"{name}, line {number + at}: has over {limit:,} characters, the limit for a line; "
                + remedy
            )
        number += len(lines)
        yield lines
