"""Decoding of text files. The user must specify any encoding other than UTF-8, UTF-16 or UTF-32."""

import codecs
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from countbridge._errors import CountbridgeError, warn

_BOM_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")  # encodings identified by a byte-order mark

_REPLACE_WITH_NUL = "countbridge-nul"
codecs.register_error(
    _REPLACE_WITH_NUL, lambda error: ("\0" * (error.end - error.start), error.end)
)


@dataclass(frozen=True)
class TextDecoder:
    """An incremental text decoder, whose errors give the line number and a suggested fix."""

    encoding: str | None = None  # a byte-order mark overrides this, so a corpus can mix encodings
    advice: str = "save the file as UTF-8 text"  # the fix that errors suggest
    # The option that turns on `skip_bad_bytes`, if one exists, so that errors can suggest it.
    skip_option: str | None = None
    skip_bad_bytes: bool = False  # replace invalid bytes and NULs with spaces, and warn

    def detect_encoding(self, head: bytes) -> str:
        """Return the encoding of a file, given its first bytes."""
        detected = json.detect_encoding(head)  # works on any text, not only JSON
        return detected if detected in _BOM_ENCODINGS else self.encoding or detected

    def decode(self, name: str, blocks: Iterable[bytes]) -> Iterator[str]:
        """Decode each block, removing byte-order marks and normalising line endings."""
        remaining_blocks = iter(blocks)
        head = next(remaining_blocks, b"")
        encoding = self.detect_encoding(head)
        decoder = codecs.getincrementaldecoder(encoding)(
            _REPLACE_WITH_NUL if self.skip_bad_bytes else "strict"
        )
        newlines, line_number = io.IncrementalNewlineDecoder(None, translate=True), 1
        n_skipped = first_skipped_line = 0
        for block in chain([head], remaining_blocks, [b""]):
            try:
                text = newlines.decode(decoder.decode(block, final=not block), final=not block)
            except UnicodeDecodeError as error:
                text_before = error.object[: error.start].decode(encoding, errors="replace")
                problem = f"byte 0x{error.object[error.start]:02x} is not valid {encoding.upper()}"
                raise self._build_error(name, line_number, text_before, problem) from None
            except UnicodeError as error:
                raise self._build_error(name, line_number, "", str(error)) from None
            if (nul := text.find("\0")) >= 0:
                if not self.skip_bad_bytes:
                    problem = "contains a NUL character, so the file may be binary"
                    raise self._build_error(name, line_number, text[:nul], problem)
                first_skipped_line = first_skipped_line or line_number + text.count("\n", 0, nul)
                n_skipped += text.count("\0")
                text = text.replace("\0", " ")
            line_number += text.count("\n")
            yield text.replace("\ufeff", "")  # concatenated files have byte-order marks mid-text
        if n_skipped:
            subject = "1 bad byte was" if n_skipped == 1 else f"{n_skipped:,} bad bytes were"
            warn(f"{name}: {subject} skipped, starting at line {first_skipped_line}")

    def _build_error(
        self, name: str, line_number: int, text_before: str, problem: str
    ) -> CountbridgeError:
        """Build the error for a problem after `text_before`, which starts on line `line_number`."""
        line_number += text_before.count("\n") + text_before.count("\r") - text_before.count("\r\n")
        advice = self.advice
        if self.skip_option:
            skip_advice = f"skip such bytes with {self.skip_option}"
            # Changing the encoding would not fix a NUL, and would garble any non-ASCII text that
            # has already been decoded. In those cases, suggest only skipping.
            is_encoding_correct = "NUL" in problem or not text_before.isascii()
            advice = skip_advice if is_encoding_correct else f"{advice}, or {skip_advice}"
        return CountbridgeError(f"{name}, line {line_number}: {problem}; {advice}")


def line_batches(name: str, text: Iterable[str], limit: int, advice: str) -> Iterator[list[str]]:
    """Regroup blocks of text into batches of complete lines.

    A line longer than `limit` characters raises an error that ends with `advice`.
    """
    partial_line: list[str] = []  # the pieces of a line that has not yet ended
    line_number = 1
    for block in chain(text, ["\n"]):
        *lines, rest = block.split("\n")
        if lines:
            lines[0], partial_line = "".join([*partial_line, lines[0]]), []
        partial_line.append(rest)
        # If the block is within the limit, only its first complete line can be too long, because
        # that line may have begun in an earlier block.
        lengths = dict(enumerate(map(len, lines if len(block) > limit else lines[:1])))
        lengths[len(lines)] = sum(map(len, partial_line))
        if long_lines := [line_number + i for i, length in lengths.items() if length > limit]:
            raise CountbridgeError(
                f"{name}, line {long_lines[0]}: has over {limit:,} characters, which is the limit "
                f"for one line; {advice}"
            )
        line_number += len(lines)
        yield lines
