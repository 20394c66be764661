import gzip
import json

import numpy as np
import pytest

import countbridge as cb
from countbridge._evaluation.benchmark_files import load_benchmark

PAIRS = "cat,dog,7.5\nnull,nan,2\ncar,sun,0.25\n"
SIMLEX = "word1\tword2\tPOS\tSimLex999\tconc(w1)\n" + "".join(
    "{}\t{}\tN\t{}\t4.1\n".format(*line.split(",")) for line in PAIRS.split()
)


@pytest.fixture
def write_file(tmp_path):
    def write(content):
        path = tmp_path / "mine.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize(
    "content",
    [
        *(PAIRS.replace(",", delimiter) for delimiter in (",", "\t", " ", ", ", "  ")),
        PAIRS.replace(",", ";").replace(".", ","),
        PAIRS.replace("7.5", '"7,5"').upper(),
        "Word 1,Word 2,Human (mean)\n" + PAIRS,
        "# a comment\nMy pairs\n\n" + PAIRS.replace("\n", "\r\n,,\r\n"),
        "Rated in 2024,,\nword1,word2,score\n" + PAIRS,
        ",word1,word2,sim\n0,cat,dog,7.5\n1,null,nan,2\n2,car,sun,0.25",
        "1 cat dog 7.5\n2 null nan 2\n3 car sun 0.25",
        SIMLEX,
        "cat\tdog\tN\t7.5\tSYNONYMS\nnull\tnan\tV\t2\tNONE\ncar\tsun\tN\t0.25\tHYPER/HYPONYMS\n",
        "Word 1,Word 2,Human (mean),1,2\n" + PAIRS.replace("\n", ",8,7\n"),
        ",word1,word2,similarity\n0,cat,dog,7.5\n1,null,nan,2\n2,car,sun,0.25\n3,,,\n",
        "#rated in 2024 by us\n#word1,word2,score\n" + PAIRS + "#end",
        PAIRS.encode("utf-16"),
        gzip.compress(PAIRS.encode("utf-8-sig"), mtime=0),
    ],
)
def test_word_pairs_load_from_many_formats(write_file, content):
    benchmark = load_benchmark(write_file(content))
    assert benchmark.pairs == [("cat", "dog"), ("null", "nan"), ("car", "sun")]
    assert list(benchmark.gold) == [7.5, 2, 0.25]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PAIRS + "sea,sky\n", "line 4: the score is missing"),
        ("sea,sky\n" + PAIRS, "line 1: the score is missing"),
        (PAIRS + "sea,sky,NA\n", "line 4: the score 'NA'"),
        (PAIRS + "sea,sky,3,5\n", "line 4: expected two words"),
        (PAIRS + 'sea,sky,"1,234"\n', "line 4: .*thousands"),
        (SIMLEX.split("\n", 1)[1], "columns 4, 5"),
        ("man woman king queen\nboy girl son\n", "line 2: expected four words"),
        (": family\nman woman\nboy girl son daughter\n", "line 2: expected four words"),
        (PAIRS + "a\0", "line 4: contains a NUL character"),
        ("", "no benchmark items"),
        (b"\x80\x04\x00\x01", "is a pickle"),
        (b"caf\xe9,tea,1", "line 1: byte 0xe9.*save the file as UTF-8"),
        pytest.param("a" * 200_000, "100,000 characters", id="long"),
    ],
)
def test_malformed_file_error_names_line_and_cause(write_file, content, message):
    with pytest.raises(cb.CountbridgeError, match=f"mine.txt.*{message}"):
        load_benchmark(write_file(content))


@pytest.mark.parametrize("header", ["", ": family\n", "a,b,c,d\n", "word1,word2,word3,word4\n"])
def test_analogies_load_with_or_without_header(write_file, header):
    benchmark = load_benchmark(write_file(header + "Man,woman,king,queen\nboy,girl,son,daughter\n"))
    assert [question[0] for question in benchmark.questions] == ["man", "boy"]


@pytest.mark.slow
def test_cli_reports_scores_and_unavailable_benchmarks(cli, write_file, tmp_path):
    space = cb.Space(["cat", "dog", "null", "nan"], [[1, 0], [1, 1], [1, 0], [0, 1]])
    cb.write_vectors(space, tmp_path / "v.bin")
    command = ["evaluate", tmp_path / "v.bin", "--data-dir", tmp_path, "--json", "--benchmarks"]
    env = {"COUNTBRIDGE_HOME": str(tmp_path)}
    mine, ws, men = json.loads(cli(*command, write_file(PAIRS), "ws", "men", env=env).stdout)
    assert mine == {"benchmark": "mine", "metric": "spearman", "score": 1, "covered": 2, "total": 3}
    assert (ws["score"], ws["covered"], men["score"]) == (None, 0, None)
    assert "as men.txt in the data folder" in men["note"]
    assert str(tmp_path) not in men["note"]
    all_unavailable = cli(*command, "men", env=env)
    assert (
        all_unavailable.returncode,
        all_unavailable.stdout,
        all_unavailable.stderr.count("\n"),
    ) == (1, "", 1)
    assert list(cb.evaluate(space.to_gensim(), write_file(PAIRS)).score) == [1]


@pytest.mark.parametrize("others", ["", PAIRS])
def test_hashtag_is_not_treated_as_comment(write_file, others):
    content = "# a\tcomment\t1\n#tag\tcat\t3.5\n" + others.replace(",", "\t")
    assert load_benchmark(write_file(content)).pairs[0] == ("#tag", "cat")


def test_long_malformed_section_header_is_rejected_quickly(write_file):
    with pytest.raises(cb.CountbridgeError, match="line 2"):
        load_benchmark(write_file("man,woman,king,queen\n:" + " " * 90_000 + "x,y\n"))


def test_coverage_includes_phrases_and_excludes_zero_vectors(write_file):
    space = cb.Space(["ice_cream", "milk", "tea", "Sun", "sun"], np.eye(5, 3)[[0, 1, 3, 4, 2]])
    pairs = write_file("ice cream\tmilk\t9\ntea\tmilk\t5\nsun\tmilk\t1\n")
    assert cb.evaluate(space, pairs)["covered"].tolist() == [2]


def test_zero_coverage_note_shows_example_words(write_file):
    space = cb.Space(["sun_NOUN", "sunlight_NOUN"], np.eye(2))
    [note] = cb.evaluate(space, write_file("sun-n sunlight-n 50\n"))["note"]
    assert note.startswith("no item is covered")
    assert "'sun-n'" in note
    assert "'sun_NOUN'" in note


def test_published_benchmark_with_wrong_size_raises(tmp_path):
    (tmp_path / "men.txt").write_text(PAIRS)
    with pytest.raises(cb.CountbridgeError, match="has 3 items, but MEN has 3,000"):
        load_benchmark("men", tmp_path)


@pytest.mark.parametrize("title", ["My pairs", "Our list of pairs", "Our pairs\nrated by us all"])
def test_title_above_space_aligned_pairs_is_skipped(tmp_path, title):
    (tmp_path / "a.txt").write_text(f"{title}\n\ncat    dog   7.5\ntiger  cat   6\nbook   pen   3")
    assert load_benchmark(tmp_path / "a.txt").gold.tolist() == [7.5, 6, 3]
