"""Bytes to text, by one policy for every file that a user gives: Unicode, unless they say else."""

import codecs
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from countbridge._errors import CountbridgeError, warn

MARKED = ("utf-8-sig", "utf-16", "utf-32")  # the encodings that a byte-order mark shows

_AS_NUL = "countbridge-nul"
codecs.register_error(_AS_NUL, lambda bad: ("\0" * (bad.end - bad.start), bad.end))


@dataclass(frozen=True)
class Decoding:
    """The user's options, and what to advise if a byte is not valid."""

    stated: str | None = None  # a byte-order mark outranks it, so that files may mix
    remedy: str = "save the file as UTF-8 text"
    skip_option: str | None = None  # how a user turns `skips` on, if that is possible
    skips: bool = False  # read a bad byte or a NUL as a space, and warn

    def encoding_of(self, start: bytes) -> str:
        """The encoding of a file that starts so."""
        found = json.detect_encoding(start)  # it tells UTF-8, UTF-16 and UTF-32 apart, in any text
        return found if found in MARKED else self.stated or found

    def text(self, name: str, blocks: Iterable[bytes]) -> Iterator[str]:
        """The text of each block, without byte-order marks, and with a newline at each line end."""
        rest = iter(blocks)
        first = next(rest, b"")
        encoding = self.encoding_of(first)
        decoder = codecs.getincrementaldecoder(encoding)(_AS_NUL if self.skips else "strict")
        newlines, line = io.IncrementalNewlineDecoder(None, translate=True), 1
        skipped = first_skipped = 0
        for block in chain([first], rest, [b""]):
            try:
                text = newlines.decode(decoder.decode(block, final=not block), final=not block)
            except UnicodeDecodeError as error:
                before = error.object[: error.start].decode(encoding, errors="replace")
                fault = f"byte 0x{error.object[error.start]:02x} is not valid {encoding.upper()}"
                raise self._error(name, line, before, fault) from None
            except UnicodeError as error:
                raise self._error(name, line, "", str(error)) from None
            if (nul := text.find("\0")) >= 0:
                if not self.skips:
                    fault = "has the control character NUL, as binary files do"
                    raise self._error(name, line, text[:nul], fault)
                first_skipped = first_skipped or line + text.count("\n", 0, nul)
                skipped += text.count("\0")
                text = text.replace("\0", " ")
            line += text.count("\n")
            yield text.replace("\ufeff", "")  # files joined by `cat` have marks within
        if skipped:
            count = "1 bad byte was" if skipped == 1 else f"{skipped:,} bad bytes were"
            warn(f"{name}: {count} skipped, from line {first_skipped} on")

    def _error(self, name: str, line: int, before: str, fault: str) -> CountbridgeError:
        line += before.count("\n") + before.count("\r") - before.count("\r\n")
        remedy = self.remedy
        if self.skip_option:
            skipping = f"skip such bytes with {self.skip_option}"
            # Where the text so far is sound, another encoding would only garble it.
            is_sound = "NUL" in fault or not before.isascii()
            remedy = skipping if is_sound else f"{remedy}, or {skipping}"
        return CountbridgeError(f"{name}, line {line}: {fault}; {remedy}")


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
        if too_long := [number + at for at, length in lengths.items() if length > limit]:
            raise CountbridgeError(
                f"{name}, line {too_long[0]}: has over {limit:,} characters, the limit for a line; "
                + remedy
            )
        number += len(lines)
        yield lines
