import bz2
import gzip
import lzma
import pickle
import random
import tracemalloc

import numpy as np
import pytest
from gensim.models import KeyedVectors, Word2Vec
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import countbridge as cb
from countbridge._io import compression

WORDS, VALUES = ["a", "café", "3"], [[1, 0], [0.5, -2], [0.25, 8]]
GLOVE = "a 1 0\ncafé 0.5 -2\n3 2.5e-1 8\n".encode()
TEXT = b"3 2\n" + GLOVE


def binary_file(words=WORDS, end=b"\n"):
    names = [word if isinstance(word, bytes) else word.encode() for word in words]
    rows = zip(names, np.array(VALUES, "<f4"), strict=True)
    return b"3 2\n" + b"".join(name + b" " + row.tobytes() + end for name, row in rows)


@pytest.fixture
def read(tmp_path):
    def read_content(content, **options):
        (tmp_path / "v").write_bytes(content)
        space = cb.read_vectors(tmp_path / "v", **options)
        return space.words, space.vectors.tolist()

    return read_content


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_format_variants_give_same_space(read, compress):
    for content in [
        *(TEXT, GLOVE, binary_file(), binary_file(end=b""), TEXT + b"\n", TEXT.strip()),
        *(TEXT.replace(b"\n", end) for end in (b" \n", b"\r\n", b"\r", b"\t\r\n\r\n")),
        *(TEXT.decode().encode(encoding) for encoding in ("utf-8-sig", "utf-16")),
        *(GLOVE.replace(b" ", b"\t"), TEXT.replace(b".", b",")),
    ]:
        assert read(compress(content)) == (WORDS, VALUES), content


@pytest.mark.parametrize("size", range(21, 30))
def test_rows_may_straddle_blocks(read, monkeypatch, size):
    monkeypatch.setattr(compression, "BLOCK_BYTES", size)
    assert read(TEXT) == read(binary_file()) == read(binary_file(end=b"")) == (WORDS, VALUES)


def test_word_may_contain_spaces_and_numbers(read):
    words, values = read("a 1 0\n.\xa0. 0 1\nb c 1 1\n\xa0 2 2".encode())
    assert (words, values) == (["a", ".\xa0.", "b c", "\xa0"], [[1, 0], [0, 1], [1, 1], [2, 2]])
    with pytest.warns(cb.CountbridgeWarning, match="route 66"):
        assert read(b"a 1 0\nb 0 1\nroute 66 1 1")[0][2] == "route 66"


def test_duplicate_word_keeps_first_vector(read):
    with pytest.warns(cb.CountbridgeWarning, match="row 2"):
        assert read(b"3 2\na 1 0\na 2 2\nb 0 1\n") == (["a", "b"], [[1, 0], [0, 1]])


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.replace(b"0.5", bad) for bad in (b"nan", b"-inf", b"1e99", b"-1.#IND")),
        binary_file(["a", b"caf\xc3", "3"]),
    ],
)
def test_bad_row_raises_unless_skipped(read, content):
    with pytest.raises(cb.CountbridgeError, match=r"row 2.*read_vectors.*skip_bad_rows=True"):
        read(content)
    with pytest.warns(cb.CountbridgeWarning, match="1 row was skipped"):
        assert read(content, skip_bad_rows=True) == (WORDS[::2], VALUES[::2])


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        (TEXT.replace(b"0.5", b"nan"), "--skip-bad-rows"),
        (b"caf\xe9 1 0\ntea 0 1\n", "--vectors-encoding"),
        (b",0,1\ncaf\xe9,1,0\ntea,0,1\n", "--vectors-encoding"),
        (b"0.123 0.456\n-0.5 0.125\n", "--vectors-words"),
    ],
)
def test_command_line_error_names_flag(command, tmp_path, content, flag):
    (tmp_path / "v").write_bytes(content)
    status, _, stderr = command("neighbours", tmp_path / "v", "--word", "a")
    assert (status, flag in stderr, "read_vectors" in stderr) == (1, True, False)


MALFORMED_FILES = {
    "expected 3 rows.*found 2": b"3 2\na 1 0\nb 0 1\n",
    "row 3.*expected 2 rows": b"2 2\n" + GLOVE,
    "row 3: expected 2 rows": b"2" + binary_file()[1:],
    "row 2.*expected 2 values.*found 1": b"a 1 0\nb 1\n",
    "row 2.*expected 2 values.*found 3": b"2 2\na 0.1 0.2\nb 0.1 0.2 0.3\n",
    "row 3.*expected 2 values.*found 1": binary_file()[:-3],
    "row 2.*found 0": b"a 1 0\nb \x1c\n",
    "every row has more": b"2 1\na 1 0\nb 0 1\n",
    "'x' is not a number": b"2 2\na 1 0\nb x 1\n",
    "expected 1000000000 rows": b"1000000000 2\na 1 0\n",
    "exceeds the limits": b"1 1000000000\na 1 0\n",
    "header .* exceeds": b"9" * 5000 + b" 2\n",
    "10,000 bytes": b"a" * 20_000 + b" 1 0\n",
    "4 MiB": b"a 1 0\n" + b"b" * 9_000_000,
    "expands to over": gzip.compress(b"a 1 0\n" + (b" " * 999 + b"\n") * 30_000),
    "truncated or damaged": gzip.compress(TEXT)[:-9],
    "is a pickle": pickle.dumps({"a": [1.0]}),
    "gensim model": pickle.dumps(KeyedVectors(2)),
    "Parquet files are not supported here": b"PAR1\x15\0",
    "no words": b"0.123 0.456\n-0.5 0.125\n",
    "is empty": b"",
    "first line is ','": b",\n",
    "first line is 'word,freq,V1,V2'": b"word,freq,V1,V2\ncat,55,1,0\n",
    "line is 'word,vector'": b"word,vector\ncat,1.0 0.1 2\ndog,0.5 0.2 3\n",
    "the line is '4'; the supported formats": b"4\ncat 1 0\ndog 0 1\n",
    "line is 'cat 1,0.1'; the supported formats": b"cat 1,0.1\n",
    "line is 'cat 1,0.1,2'; the supported formats": b"cat 1,0.1,2\ndog 2,0.5,1\n",
    r"line is .*; the supported formats": b"cat [ 1.0 0.1\n 0.3]\ndog [ 0.0 1.0\n 0.2]\n",
    r"row 2 \(line 3\): 'x' is not a number": b",0,1\na,1,0\nb,x,1\nc,1,1\n",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("message", MALFORMED_FILES)
def test_malformed_file_raises_in_bounded_memory(read, message):
    tracemalloc.start()
    try:
        with pytest.raises(cb.CountbridgeError, match=message):
            read(MALFORMED_FILES[message])
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("header", ["", "30 4\n", "word,0,1,2,3\n"])
@pytest.mark.parametrize("number_format", ["{:.6f}", "{!s}"])
def test_file_truncated_in_last_number_raises(read, header, number_format):
    values, separator = (
        np.random.default_rng(0).normal(size=(30, 4)).astype("f4"),
        "," if "," in header else " ",
    )
    rows = (
        separator.join([f"w{i}", *map(number_format.format, row)]) for i, row in enumerate(values)
    )
    content = (header + "\n".join(rows)).encode()
    assert np.allclose(read(content)[1], values, atol=1e-6)
    for n_kept in range(4):
        with pytest.raises(cb.CountbridgeError, match="truncated in its last number"):
            read(content[: content.rindex(b".") + n_kept])


@pytest.mark.parametrize("kind", ["vectors", "model"])
def test_export_advice_for_gensim_pickle_works(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    model = Word2Vec([["a", "b"]], vector_size=2, min_count=1)
    (model.wv if kind == "vectors" else model).save("saved")
    with pytest.raises(cb.CountbridgeError, match="never unpickled") as error:
        cb.read_vectors("saved")
    eval(
        str(error.value).split()[-1],
        {"KeyedVectors": KeyedVectors, "path": "saved", "model": model},
    )
    assert cb.read_vectors("vectors.txt").words == model.wv.index_to_key


@given(
    words=st.lists(
        st.text(st.characters(codec="utf-8", min_codepoint=33), min_size=1), unique=True
    ),
    name=st.sampled_from(
        ["v.txt", "v.bin", "v.vec.gz", "v.bin.xz", "v.txt.zip", "v.zst", "v.bz2", "v.csv"]
    ),
    data=st.data(),
)
def test_written_vectors_round_trip_exactly(tmp_path_factory, words, name, data):
    floats = st.floats(width=32, allow_nan=False, allow_infinity=False)
    values = data.draw(arrays("f4", (len(words), data.draw(st.integers(1, 4))), elements=floats))
    path = tmp_path_factory.mktemp("vectors") / name
    cb.write_vectors(cb.Space(words, values), path)
    space = cb.read_vectors(path)
    assert (space.words, space.vectors.tobytes()) == (words, values.tobytes())


@pytest.mark.parametrize("format", ["text", "binary", "glove"])
def test_all_floats_round_trip_through_gensim(tmp_path, format):
    values = np.random.default_rng(0).integers(2**32, size=(3, 3000), dtype="u4").view("f4")
    values[~np.isfinite(values)] = 0
    cb.write_vectors(cb.Space(WORDS, values), tmp_path / "v.gz", format=format)
    loaded = KeyedVectors.load_word2vec_format(
        str(tmp_path / "v.gz"), binary=format == "binary", no_header=format == "glove"
    )
    converted = cb.Space.from_gensim(cb.read_vectors(tmp_path / "v.gz").to_gensim())
    for space in (cb.Space.from_gensim(loaded), converted):
        assert (space.words, space.vectors.tobytes()) == (WORDS, values.tobytes())


@pytest.mark.parametrize(("word", "value"), [("new\nyork", 1), ("", 1), ("a", np.nan)])
def test_unwritable_space_raises_and_writes_nothing(tmp_path, word, value):
    with pytest.raises(cb.CountbridgeError):
        cb.write_vectors(cb.Space([word], [[value]]), tmp_path / "v.txt")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("error", "ignore::countbridge.CountbridgeWarning")
@pytest.mark.slow
def test_fuzzed_file_gives_valid_space_or_user_error(read, tmp_path):
    cb.write_vectors(cb.Space(WORDS, VALUES), tmp_path / "v.zip")
    valid_files = [TEXT, GLOVE, binary_file(), binary_file(end=b""), lzma.compress(TEXT)]
    valid_files += [(tmp_path / "v.zip").read_bytes(), TEXT.decode().encode("utf-16")]
    mutations = [
        b"",
        b"nan",
        b"1e99",
        *(bytes([byte]) for byte in b" \t\n\r\x0b\x1c\x00\xff-.,09e"),
    ]
    rng = random.Random(0)
    for _ in range(3000):
        content = bytearray(rng.choice(valid_files))
        for _ in range(rng.randint(1, 4)):
            position = rng.randrange(len(content))
            content[position : position + rng.randint(0, 2)] = rng.choice(mutations)
        try:
            words, values = read(bytes(content), skip_bad_rows=rng.random() < 0.5)
        except cb.CountbridgeError:
            continue
        assert all(words), content
        assert np.isfinite(values).all(), content
