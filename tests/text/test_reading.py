"""Reading corpora in different encodings, archives, layouts and in-memory forms."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import random
import re
import tarfile
import textwrap
import zipfile
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st
from text.corpora import token_string

import countbridge as cb
from countbridge import CountbridgeError, CountbridgeWarning
from countbridge._io.compression import write_compressed
from countbridge._text import formats
from countbridge._text.corpus import open_corpus
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus

CLEAN = b"cat sat\ncat ran\n"
VERTICAL = (
    b'<text id="a&b">\n<s>\nCats\tNNS\tcat\nsat\tVVD\tsit\n</text>\n</s>\n<s>\ncaf\xe9\tNN\tbar\n'
)
TEXT_FIELD = {"field": "text"}


def make_zip(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def make_tar(data):
    entry = tarfile.TarInfo("a")
    entry.size = len(data)
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


FORMS = {
    "bom": (b"\xef\xbb\xbfcat sat\r\ncat ran", {}),
    "cr": (b"\r\rcat sat\r\r \rcat ran\r", {}),
    "utf-16": (CLEAN.decode().encode("utf-16"), {}),
    "utf-16 without bom": (CLEAN.decode().encode("utf-16-be"), {}),
    "bom overrides encoding": (CLEAN.decode().encode("utf-32"), {"encoding": "latin-1"}),
    "gz": (gzip.compress(CLEAN, mtime=0), {}),
    "bz2": (bz2.compress(CLEAN), {}),
    "xz": (lzma.compress(CLEAN), {}),
    "zip": (make_zip({"w/b": "cat ran", "w/a": "cat sat", "__MACOSX/._a": b"\0"}), {}),
    "tar.gz": (gzip.compress(make_tar(CLEAN), mtime=0), {}),
    "wrapped": (b"cat\nsat\n \ncat\nran", {"join_lines": True}),
    "jsonl": (b'{"id":"x","text":"cat sat"}\n\n{"text":null}\n{"text":"cat ran"}', TEXT_FIELD),
    "csv": (b'id,text\nx,"cat, ""sat"""\ny,cat ran\n', TEXT_FIELD),
    "titled": (b"My export\n\nid;Text\nx;cat, sat\n;\ny;cat ran\n", TEXT_FIELD),
    "tsv": (b'id\ttext\nx\t"cat" sat\ny\t"cat ran\n', TEXT_FIELD),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_file_form_gives_the_same_tokens(read, form):
    data, settings = FORMS[form]
    assert read(data, **settings) == "cat sat | cat ran |"


def test_files_folders_globs_and_generators_are_equivalent(tmp_path):
    for name, text in {"1.txt": "cat sat", "2.txt": "cat ran", ".hidden": "no"}.items():
        (tmp_path / name).write_text(text)
    tokens = (line.split() for line in CLEAN.decode().split("\n"))
    for source in (tmp_path, tmp_path / "*.txt", [tmp_path / "1.txt", tmp_path / "2.txt"], tokens):
        assert token_string(source) == "cat sat | cat ran |"


def test_vertical_text_yields_selected_column(read):
    assert read(gzip.compress(VERTICAL), encoding="latin-1") == "cats sat | café |"
    assert read(VERTICAL, encoding="latin-1", column=3) == "cat sit | bar |"


def test_late_latin_1_byte_raises_with_line_number(read):
    text = b"<s>\n" + b"a\tDT\n" * 200_000 + b"caf\xe9\x81\tNN\n"
    with pytest.raises(CountbridgeError, match=r"line 200002: .*`encoding`"):
        read(text)
    assert read(text, encoding="latin-1").endswith("a café |")


def test_csv_suffix_is_detected_under_any_compression(read, tmp_path):
    for suffix in ".gz", ".bz2", ".xz", ".zst", ".zip":
        with write_compressed(tmp_path / f"t.csv{suffix}") as file:
            file.write(b"id,text\n1,cat sat\n" * 50)
        assert (tmp_path / f"t.csv{suffix}").stat().st_size < 400
        assert token_string(tmp_path / f"t.csv{suffix}", **TEXT_FIELD) == " ".join(
            ["cat sat |"] * 50
        )
        with pytest.raises(CountbridgeError, match="no text field was specified"):
            token_string(tmp_path / f"t.csv{suffix}")


@pytest.fixture(scope="module")
def stories():
    return Path(datapath("lee_background.cor")).read_text().splitlines()[:40]


@pytest.mark.parametrize("width", [45, 70, 100])
@pytest.mark.parametrize("punctuated", [True, False])
def test_wrapped_lines_are_joined(read, stories, width, punctuated):
    if not punctuated:
        stories = [" ".join(cb.tokenize(story)) for story in stories]
    wrapped = [textwrap.fill(story, width) for story in stories]
    assert read("\n\n".join(wrapped)) == read("\n".join(stories))
    assert token_string(pd.DataFrame({"text": wrapped})) == read("\n".join(stories))
    assert read("\n\n".join(wrapped), join_lines=False) == read("\n".join(wrapped), format="text")


def test_one_sentence_per_line_is_not_joined(read, stories, world):
    sentences = re.split(r"(?<=[.]) ", " ".join(stories))
    similar_length = [sentence for sentence in sentences if 90 < len(sentence) < 110]
    unpunctuated = [
        " ".join(cb.tokenize(sentence)) for sentence in sentences if len(sentence) < 120
    ]
    reviews = ["Great phone. Would buy again. Thanks!", "Bad service. Staff were rude. Avoid"] * 9
    with_abbreviation = [" ".join([*line[:4], "U.S.", *line[4:]]) for line in world.lines[:300]]
    for text in (
        sentences,
        similar_length,
        unpunctuated,
        reviews,
        with_abbreviation,
        ["1 2 3 4", "5 6 7 8"],
        list(map(" ".join, world.lines[:300])),
    ):
        assert read("\n".join(text)) == read("\n".join(text), join_lines=False)
    assert read("\n".join(similar_length), join_lines=True).count("|") == 1


def test_line_end_hyphens_are_removed_from_wrapped_text(read, stories):
    text = " ".join(stories[:20]).replace("-", " ")
    hyphenated = re.sub(r"\n([a-z]{3})([a-z]{4})", r" \1-\n\2", textwrap.fill(text, 60))
    assert hyphenated.count("-") > 20
    assert read(hyphenated) == read(text)


def test_in_memory_records_are_read_by_field():
    records = [{"id": 1, "text": "Cat sat", "a": {"b": "no"}}, {"id": 2, "text": "cat ran"}]
    frame = pd.DataFrame(records)
    for corpus in records, iter(records), frame, frame.itertuples():
        assert token_string(corpus) == "cat sat | cat ran |"
    assert token_string(records[:1], field="a.b") == token_string(frame[:1], field="A.b") == "no |"
    with pytest.raises(CountbridgeError, match=r"no field 'body'.*'id', 'text'"):
        token_string(records, field="body")
    for corpus in frame.to_dict("list"), [["cat"], records[0]], [records[0], ["cat"]]:
        with pytest.raises(CountbridgeError):
            token_string(corpus)


def test_huge_line_is_streamed_in_bounded_blocks(tmp_path):
    (tmp_path / "a.zip").write_bytes(make_zip({"text8": " abc de" * 300_000}))
    opened = open_corpus(tmp_path / "a.zip", TextSpec())
    assert max(len(block.text) for block in opened.blocks) < 2**19
    assert token_string(tmp_path / "a.zip") == "abc de " * 300_000 + "|"


@pytest.mark.parametrize("threads", [1, 2, 4])
@pytest.mark.parametrize("batch_bytes", [1, 40, 10**6])
def test_threads_and_batches_keep_each_file_in_order(tmp_path, monkeypatch, threads, batch_bytes):
    monkeypatch.setattr("countbridge._text.tokenizer._BATCH_BYTES", batch_bytes)
    texts = [[f"w{file}x{word}" for word in range(file % 4 + 1)] for file in range(10, 40)]
    for file, words in enumerate(texts, 10):
        (tmp_path / f"{file}.txt").write_text(" ".join(words))
    tokens = tokenize_corpus(tmp_path, threads=threads)
    starts = [*tokens.documents["start"], len(tokens.ids)]
    assert [
        [tokens.types[token_id] for token_id in tokens.ids[a : b - 1]] for a, b in pairwise(starts)
    ] == texts
    assert tokens.documents["file"].tolist() == list(range(30))


def test_overlong_token_error_names_its_file(tmp_path):
    for name, text in {"a.txt": "fine", "b.txt": "so " + "x" * 100_001, "c.txt": "fine"}.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(CountbridgeError, match=r"b\.txt: the token that starts with 'xxx"):
        tokenize_corpus(tmp_path)


INVALID_INPUTS = {
    r"a.txt, line 2: .*`encoding`": (b"ok\ncaf\xe9", {}),
    "is a safetensors": (b'H\0\0\0\0\0\0\0{"a":{"dtype":"F32"}}', {}),
    "is a pickle": (pickle.dumps(["cat", "sat"], 0), {}),
    "is a pickle, so": (pickle.dumps(["cat", "sat"]), {}),
    "Wikipedia dump.*WikiExtractor": (b'<mediawiki xmlns="x">\n<page><id>12</id>', {}),
    "contains subtitles": (b"1\n00:00:01,000 --> 00:00:02,500\nHello there.\n", {}),
    "a.txt: contains word vectors": (b"2 3\ncat 0.1 -0.2 3e-1\nsat 1 0.5 0.25\n", {}),
    "line 3: ends before the field 'text'": (b"id,text\n1,a\nb\n", TEXT_FIELD),
    "contains word vectors, not": (b"1 2\ncat \0\0\x80?\0\0\0@\n", {}),
    "is a PDF": (b"%PDF-1.7\n", {}),
    "is truncated": (gzip.compress(CLEAN * 99)[:-12], {}),
    "line 2: contains a NUL character.*; skip .*`skip_bad_bytes=True`": (b"cat\nsat\0", {}),
    "line 1: byte 0xff is not valid UTF-8; skip such": (b"caf\xc3\xa9 ok \xff bad", {}),
    "100,000, not 99999999999999999999": (CLEAN, {"column": 99999999999999999999}),
    "fields are 'id', 'text'": (b'{"id":1,"text":"a"}', {}),
    "fields are 'id', 'body'": (b"id,body\n1,a\n", {"format": "csv"}),
    "line 2: invalid CSV": (b"id,text\n1,a, b\n", TEXT_FIELD),
    "nested too deeply": (make_zip({"a.zip": make_zip({"a": "a"})}), {}),
    "limit of 100,000 bytes": (b"a" * 100_001, {}),
    "no whitespace": (b"a," * 2_200_000, {}),
    "not a known encoding": (CLEAN, {"encoding": "zlib"}),
}


@pytest.mark.parametrize("message", INVALID_INPUTS)
def test_invalid_input_error_gives_the_cause(read, message):
    data, settings = INVALID_INPUTS[message]
    with pytest.raises(CountbridgeError, match=message):
        read(data, **settings)


@pytest.mark.parametrize("compress", [gzip.compress, lambda data: make_zip({"a": data})])
def test_decompression_bomb_is_rejected(read, compress, monkeypatch):
    monkeypatch.setattr("countbridge._text.corpus.EXPANSION_ALLOWANCE", 1000)
    with pytest.raises(CountbridgeError, match="200 times its size"):
        read(compress(b"a " * 10**6))


@given(st.text("abB é\u0301’-\xad\n\r", max_size=80), st.integers(1, 7), st.booleans())
def test_tokens_do_not_depend_on_block_size(read, text, size, join_lines):
    whole = read(f"x {text}", join_lines=join_lines)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formats, "BLOCK_BYTES", size)
        patch.setattr("countbridge._text.corpus._BLOCK_CHARACTERS", size)
        assert read(f"x {text}", join_lines=join_lines) == whole


@given(st.lists(st.lists(st.text("abÉ,", max_size=20), max_size=3), min_size=1, max_size=4))
def test_tokens_do_not_depend_on_file_boundaries(read, tmp_path_factory, parts):
    texts = ["x", *map("\n".join, parts)]
    folder = tmp_path_factory.mktemp("parts")
    for number, text in enumerate(texts):
        (folder / str(number)).write_bytes(text.encode())
    assert token_string(folder) == read("\n".join(texts))


@pytest.mark.filterwarnings("ignore::countbridge.CountbridgeWarning")
@pytest.mark.parametrize(
    ("data", "settings"),
    [*FORMS.values(), (VERTICAL, {"encoding": "latin-1"}), (make_tar(CLEAN)[:1024], {})],
    ids=[*FORMS, "vertical", "tar"],
)
def test_corrupt_file_is_parsed_or_named_in_error(read, data, settings):
    rng = random.Random(0)
    for _ in range(60):
        damaged = bytearray(data)
        i = rng.randrange(len(data))
        damaged[i : i + rng.choice([0, 1, 1, 1, 999])] = rng.randbytes(1)
        try:
            outcome = read(bytes(damaged), **settings)
        except CountbridgeError as error:
            outcome = error
        assert "a.txt" in str(outcome) if isinstance(outcome, Exception) else outcome.endswith("|")


@pytest.mark.parametrize(
    ("data", "count"),
    [
        (b"caf\xc3\xa9 ok \xff bad", "1 bad byte was"),
        (b"caf\xc3\xa9\0ok bad\xe2\x82", "3 bad bytes were"),
        (b"caf\xc3\xa9 ok bad\0", "1 bad byte was"),
        ("\ufeffcafé ok \ud800 bad".encode("utf-16-le", "surrogatepass"), "2 bad bytes were"),
    ],
)
def test_bad_bytes_are_skipped_and_counted_on_request(read, data, count):
    with pytest.warns(CountbridgeWarning, match=f"{count} skipped, starting at line 1"):
        assert read(data, skip_bad_bytes=True) == "café ok bad |"


@pytest.mark.parametrize("convert", [lambda rows: rows, lambda rows: rows.tolist()])
def test_frame_rows_are_not_mistaken_for_token_lists(convert):
    frame = pd.DataFrame({"text": ["the cat sat", "a dog"]})
    with pytest.raises(CountbridgeError, match=r"list of (its )?words"):
        token_string(convert(frame.values))
    assert token_string([["new york", "is", "big"]]) == "new york is big |"


def test_line_break_in_cell_counts_as_space(stories):
    mixed = [textwrap.fill(story, 56) if i > 30 else story for i, story in enumerate(stories)]
    assert token_string(pd.DataFrame({"text": mixed})) == token_string(
        pd.DataFrame({"text": stories})
    )
    cell = pd.DataFrame({"text": ["a\nb\n\nc"]})
    assert token_string(cell) == "a b | c |"
    assert (
        token_string(cell, join_lines=False) == token_string(cell, tokenized=True) == "a | b | c |"
    )


def test_dehyphenation_follows_corpus_spelling():
    texts = ["Govern-\nment well-\nknown", "government well-known", "col-\nleagues Anglo-\nSaxon"]
    tokenized = tokenize_corpus(pd.DataFrame({"text": texts}))
    assert dict(zip(tokenized.types, tokenized.counts, strict=True)) == {
        **dict.fromkeys(["government", "well-known"], 2),
        **dict.fromkeys(["colleagues", "anglo-saxon"], 1),
    }
    assert tokenized.ids.tolist() == [0, 1, -1, 0, 1, -1, 2, 3, -1]


@pytest.mark.parametrize("indent", [None, 2])
def test_dotted_field_selects_items_of_nested_list(read, indent):
    page = json.dumps({"data": [{"text": "we vote"}, {"text": "you"}], "n": 2}, indent=indent)
    assert read(page, "a.json", field="data.text") == "we vote | you |"
