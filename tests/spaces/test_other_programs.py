"""Tests of interoperability with gensim, pandas, R, numpy and Stanford GloVe."""

import io

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors

import countbridge as cb

pytestmark = pytest.mark.filterwarnings("error::countbridge.CountbridgeWarning")

WORDS, VALUES = ["cat", "null", "7"], [[1, 0, 0.5], [0, 1, -2], [0.25, 3, 4]]
FRAME = pd.DataFrame(VALUES, WORDS)
R_ROWS = '"cat",1,0,0.5\n"null",0,1,-2\n"7",0.25,3,4\n'


@pytest.fixture
def read(tmp_path):
    def read_content(content, **options):
        (tmp_path / "v").write_bytes(content.encode() if isinstance(content, str) else content)
        space = cb.read_vectors(tmp_path / "v", **options)
        return space.words, space.vectors.tolist()

    return read_content


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_from_gensim_ignores_unused_rows():
    keyed = KeyedVectors(3, count=1)
    keyed.add_vectors(WORDS, np.array(VALUES))
    space = cb.Space.from_gensim(keyed)
    assert (space.words, space.vectors.tolist()) == (WORDS, [keyed[w].tolist() for w in WORDS])


@pytest.mark.parametrize(
    "content",
    [
        *(FRAME.to_csv(sep=separator) for separator in ",;\t "),
        *(FRAME.to_csv(sep=separator, index_label="word") for separator in ",\t "),
        FRAME.to_csv(header=False),
        FRAME.to_csv(header=False).replace(",", ", "),
        FRAME.to_csv(sep=";", decimal=",", lineterminator="\r\n").encode("utf-16"),
        FRAME.to_csv(index_label="Unnamed: 0"),
        FRAME.add_prefix("dim_").to_csv(),
        FRAME.set_axis(list("xyz"), axis=1).to_csv(index_label="term"),
        FRAME.reset_index(names="word").to_csv(),
        FRAME.assign(word=WORDS).to_csv(index=False),
        f"My vectors\n\n{FRAME.to_csv()},,,\n",
        f'"","V1","V2","V3"\n{R_ROWS}',
        f'"V1","V2","V3"\n{R_ROWS}'.replace(",", " "),
        R_ROWS.replace(",", " "),
    ],
)
def test_table_variants_give_same_space(read, content):
    assert read(content) == (WORDS, VALUES)


def test_pandas_reads_written_csv(tmp_path):
    words = ["new york", 'a,"b"', "nan"]
    cb.write_vectors(cb.Space(words, VALUES), tmp_path / "v.csv")
    frame = pd.read_csv(tmp_path / "v.csv", index_col=0, keep_default_na=False)
    assert (frame.index.tolist(), frame.to_numpy().tolist()) == (words, VALUES)
    assert cb.read_vectors(tmp_path / "v.csv").words == words


def save_to_bytes(save, values, **options):
    save(content := io.BytesIO(), np.array(values), **options)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "1.0\t0\t0.5\n0.0\t1\t-2\n0.25\t3\t4\n",
        save_to_bytes(np.savetxt, VALUES, delimiter=","),
        save_to_bytes(np.save, VALUES),
        save_to_bytes(np.save, np.array(VALUES, ">f2", order="F")),
    ],
    ids=["projector", "savetxt", "npy", "odd npy"],
)
def test_bare_matrix_needs_word_list(read, content, tmp_path):
    with pytest.raises(cb.CountbridgeError, match=r"no words.*`cb.read_vectors` as `words`"):
        read(content)
    for word_list in ("cat\nnull\n7\n", "token\tn\r\ncat\t3\r\nnull\t2\r\n7\t1"):
        (tmp_path / "words.tsv").write_bytes(word_list.encode())
        assert read(content, words=tmp_path / "words.tsv") == (WORDS, VALUES)
    assert read(content, words=WORDS) == (WORDS, VALUES)
    with pytest.raises(cb.CountbridgeError, match="3 rows, but 2 words"):
        read(content, words=WORDS[:2])


def test_integer_ids_are_read_as_words(read):
    assert read("10 0.5 1.5\n20 1.5 2.5\n")[0] == ["10", "20"]


def test_object_array_is_never_unpickled(read):
    with pytest.raises(cb.CountbridgeError, match="not a plain matrix"):
        read(save_to_bytes(np.save, [{}]), words=["a"])


@pytest.mark.parametrize("row_end", [b"", b"\n"], ids=["gensim", "word2vec"])
@pytest.mark.parametrize("width", [10, 50])
def test_binary_words_may_contain_spaces(read, row_end, width):
    """With 20,000 rows, dozens of vectors start with bytes that look like more of the word."""
    tiny = b"1 2\nnew york " + np.array([1, 0], "<f4").tobytes() + row_end
    assert read(tiny) == (["new york"], [[1, 0]])
    templates = ["w{}", "new york{}", "w{}", "{} a b", "são {} paulo", "x{} abc"]
    words = [templates[row % 6].format(row) for row in range(20_000)]
    values = np.random.default_rng(0).normal(size=(len(words), width)).astype("<f4")
    rows = (
        f"{word} ".encode() + row.tobytes() + row_end
        for word, row in zip(words, values, strict=True)
    )
    assert read(b"%d %d\n" % values.shape + b"".join(rows)) == (words, values.tolist())


@pytest.mark.parametrize(
    "content", [b"p\xe4iv\xe4 1 0\nkuu 0 1\n", b",0,1\np\xe4iv\xe4,1,0\nkuu,0,1\n"]
)
def test_latin1_file_needs_encoding(read, content):
    with pytest.raises(cb.CountbridgeError, match=r"`encoding`.*`cb\.read_vectors`"):
        read(content)
    assert read(content, encoding="latin-1") == (["päivä", "kuu"], [[1, 0], [0, 1]])


def test_stanford_glove_header_may_omit_final_unk(read):
    assert read("2 2\na 1 0\nb 0 1\n<unk> 1 1\n")[0] == ["a", "b", "<unk>"]
    with pytest.raises(cb.CountbridgeError, match="expected 1 rows"):
        read("1 2\na 1 0\n<unk> 1 1\nb 0 1\n")


@pytest.mark.parametrize("name", ["v.txt", "v.bin"])
def test_gensim_loads_written_words_with_spaces(tmp_path, name):
    with pytest.warns(cb.CountbridgeWarning, match=r"'\. \. \.' is written as '\._\._\.'"):
        cb.write_vectors(cb.Space([". . .", "a b", "a_b"], VALUES), tmp_path / name)
    loaded = KeyedVectors.load_word2vec_format(tmp_path / name, binary=name == "v.bin")
    assert (loaded.index_to_key, loaded.vectors.tolist()) == (["._._.", "a\xa0b", "a_b"], VALUES)


def test_non_string_words_raise():
    with pytest.raises(cb.CountbridgeError, match="must be strings"):
        cb.Space([1, 2], np.eye(2))
