import pytest

import countbridge as cb
from countbridge._text.word_lists import read_word_list


@pytest.fixture
def write_file(tmp_path):
    def write(content):
        (tmp_path / "mine.txt").write_bytes(content.encode())
        return tmp_path / "mine.txt"

    return write


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffCat\r\n\r\n nan \r\n#tag\r\nCat",
        ";;;;;\n; Opinion Lexicon, by A and B\n;\n% more\n// and more\n#\n\nCat\nnan\n#tag\n",
        "# a comment\nCat\nnan\n#tag\n",
        "id;word\n1;Cat\n2;nan\n3;#tag\n;;\n",
        "word,count\nCat,5\nnan,3\n#tag,1\nTotal,9\n",
        "```\nCat\nnan\n#tag\n```\n",
        "1. Cat\n2. nan\n3. #tag\n",
        "Cat\t5\nnan\t3\n#tag\t1\n",
        '"Cat"\n"nan"\n"#tag"\n',
    ],
)
def test_every_layout_gives_the_same_words(write_file, content):
    assert read_word_list(write_file(content)) == ["Cat", "nan", "#tag"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "no words"),
        ("count\n5\n3\n2\n", "followed by numbers"),
        ('word,n\n"a\nb",1\nc,2\n', "line 2.*quote"),
        ("a,b\nc,d\n", "columns"),
    ],
)
def test_invalid_word_list_raises(write_file, content, message):
    with pytest.raises(cb.CountbridgeError, match=message):
        read_word_list(write_file(content))


@pytest.mark.filterwarnings("ignore::countbridge.CountbridgeWarning")
def test_trailing_number_is_never_dropped_silently(write_file):
    with pytest.raises(cb.CountbridgeError, match=r"'covid 19' may be a phrase.*`word count`"):
        read_word_list(write_file("covid 19\nformula 1\n"))
    assert read_word_list(write_file("word\ncovid 19\nformula 1\n")) == ["covid 19", "formula 1"]
    assert read_word_list(write_file("covid 19\nformula 1\ncat\n")) == [
        "covid 19",
        "formula 1",
        "cat",
    ]
    assert read_word_list(write_file("cat\ncovid 19\nformula 1\n")) == [
        "cat",
        "covid 19",
        "formula 1",
    ]
    assert read_word_list(write_file("new york\ncovid 19\n")) == ["new york", "covid 19"]
    assert read_word_list(write_file("word count\ncovid 19\nformula 1\n")) == ["covid", "formula"]
    with pytest.warns(cb.CountbridgeWarning, match="read as a word and a number"):
        assert read_word_list(write_file("a 9\nb 7\nc 7\nd 2\ne 1\n")) == list("abcde")


@pytest.mark.parametrize(
    "entries",
    [
        ["new south wales", "police"],
        ["new york", "word", "police"],
        ["tax", "war", "# a comment", "term", "limit"],
        ["colour|color", "tonne|tonnes"],
        ["cat", "dog", "police"],
        ["zarvin", "5,000"],
        ["washington, d.c.", "5,000", "police", "tax", "vote"],
    ],
)
def test_only_recognised_header_is_dropped(write_file, entries):
    words = [entry for entry in entries if not entry.startswith("# ")]
    assert read_word_list(write_file("\n".join(entries))) == words
    with pytest.warns(cb.CountbridgeWarning, match="'Term' was treated as a header"):
        assert read_word_list(write_file("\n".join(["My words", "", "Term", *entries]))) == words
