import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import countbridge as cb
from countbridge._io.decoding import TextDecoder
from countbridge._text.word_lists import read_word_list

MIXED_SCRIPT_TEXT = st.text("aé€ñ—“”😀ßЖ中 \n,1§±", min_size=1, max_size=60)


def decode(content, size, **options):
    blocks = [content[start : start + size] for start in range(0, len(content), size)]
    return "".join(TextDecoder(**options).decode("a.txt", blocks))


@settings(max_examples=300)
@given(MIXED_SCRIPT_TEXT, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_unicode_encodings_are_always_detected(text, encoding):
    assert decode(text.encode(encoding), 1000) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("size", [4, 8, 12])
def test_character_may_span_two_blocks(encoding, size):
    for padding in range(1, 9):
        text = "a" * padding + "😀 abcdefgh\n"
        assert decode(text.encode(encoding), size) == text


def test_cp1252_requires_explicit_encoding():
    content = "ok\r\n“café”\r\n".encode("cp1252")
    assert decode(content, 1000, encoding="cp1252") == "ok\n“café”\n"
    with pytest.raises(cb.CountbridgeError, match="line 2: byte 0x93 is not valid UTF-8"):
        decode(content, 4)


def test_invalid_utf_8_byte_raises_with_line_number(tmp_path):
    with pytest.raises(cb.CountbridgeError, match="line 2: byte 0xff"):
        decode("café au lait\n".encode() + b"\xff", 1000)
    (tmp_path / "words.txt").write_bytes(b"a\n\xff\n" + "café\n".encode())
    with pytest.raises(cb.CountbridgeError, match="line 2: byte 0xff"):
        read_word_list(tmp_path / "words.txt")


@given(
    st.text("abZ1#\t\n ", min_size=2, max_size=3), MIXED_SCRIPT_TEXT, st.sampled_from(["le", "be"])
)
def test_utf_16_starting_with_ascii_needs_no_bom(start, text, order):
    assert decode((start + text).encode(f"utf-16-{order}"), 1000) == start + text
