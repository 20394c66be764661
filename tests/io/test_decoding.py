import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import countbridge as cb
from countbridge._io.decoding import Decoding
from countbridge._text.word_lists import read_word_list

ODD_TEXT = st.text("aé€ñ—“”😀ßЖ中 \n,1§±", min_size=1, max_size=60)


def decoded(content, size, **options):
    blocks = [content[start : start + size] for start in range(0, len(content), size)]
    return "".join(Decoding(**options).text("a.txt", blocks))


@settings(max_examples=300)
@given(ODD_TEXT, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_unicode_is_never_taken_for_western_text_however_odd_it_looks(text, encoding):
    assert decoded(text.encode(encoding), 1000) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("size", [4, 8, 12])
def test_a_block_may_end_within_a_character(encoding, size):
    for padding in range(1, 9):
        text = "a" * padding + "😀 abcdefgh\n"
        assert decoded(text.encode(encoding), size) == text


def test_western_text_is_refused_at_its_line_unless_its_encoding_is_named():
    content = "ok\r\n“café”\r\n".encode("cp1252")
    assert decoded(content, 1000, stated="cp1252") == "ok\n“café”\n"
    with pytest.raises(cb.CountbridgeError, match="line 2: byte 0x93 is not valid UTF-8"):
        decoded(content, 4)


def test_utf_8_with_a_stray_byte_is_not_taken_for_western_text(tmp_path):
    with pytest.raises(cb.CountbridgeError, match="line 2: byte 0xff"):
        decoded("café au lait\n".encode() + b"\xff", 1000)
    (tmp_path / "words.txt").write_bytes(b"a\n\xff\n" + "café\n".encode())
    with pytest.raises(cb.CountbridgeError, match="line 2: byte 0xff"):
        read_word_list(tmp_path / "words.txt")


@given(st.text("abZ1#\t\n ", min_size=2, max_size=3), ODD_TEXT, st.sampled_from(["le", "be"]))
def test_utf_16_needs_no_mark_if_it_starts_in_ascii(start, text, order):
    assert decoded((start + text).encode(f"utf-16-{order}"), 1000) == start + text
