"""Markup, labels and annotation columns are removed without losing the surrounding text."""

import html
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from countbridge import CountbridgeError, tokenize
from countbridge._text.markup import remove_markup_streaming, strip_gutenberg_boilerplate

pytestmark = pytest.mark.filterwarnings("error")

CONLLU = (
    "# text = Cats sat\n1\tCats\tcat\tNOUN\t_\t_\t2\tnsubj\t_\t_\n"
    "2\tsat\tsit\tVERB\t_\t_\t0\troot\t_\t_\n"
)


def conllu_row(number, form):
    return f"{number}\t{form}" + "\t_" * 8 + "\n"


def test_conllu_yields_each_syntactic_word_once(read):
    assert read(CONLLU) == read(CONLLU, "a.conllu", column=2) == "cats sat |"
    assert read(CONLLU, column=3) == "cat sit |"
    more = (
        conllu_row("1-2", "del")
        + conllu_row(1, "de")
        + conllu_row(2, "el")
        + conllu_row("2.1", "ghost")
        + conllu_row(3, "#mar")
    )
    assert read(f"{CONLLU}\n# sent_id = 2\n{more}") == "cats sat | de el mar |"


@pytest.mark.parametrize(
    "text",
    [
        "<s> the cat sat </s>\nyak\n",
        "<s> the cat sat\n<s> yak\n",
        "<TEI>\n<p>The cat sat.</p>\n<p>Yak</p>\n</TEI>\n",
        '<doc id="1" url="x" title="Cat > Dog">\nthe cat sat\nyak\n</doc>\n',
        "<html><style>p {}</style><!-- no --><p class=a>the <b>c</b>at &amp; sat<br>y&#97;k</html>",
        '<?xml version="1.0"?><t><s><w>the</w><w>cat</w><w>sat</w></s><![CDATA[yak]]></t>',
        "__label__pos the cat sat\n__label__neg __label__x yak\n",
        "<text>\n<s>\nthe\tDT\ncat\tNN\nsat\tVBD\n</s>\n<head>yak</head>\n" + "<s>\n</s>\n",
        '<doc>\n<text>the cat "sat"</text>\n<text>yak</text>\n</doc>',
        '<doc id="1" title="The "best" cat">\nthe cat sat\nyak\n</doc>\n',
        "<s>\nThe DT\ncat NN\nsat VBD\n</s>\n<s>\nyak NN\n</s>\n",
    ],
)
def test_text_is_extracted_from_marked_up_file(read, text):
    name = "a.vert" if "<head>" in text else "a.txt"
    assert read(text, name) == "the cat sat | yak |"


@pytest.mark.parametrize(
    "text",
    [
        "cats <i>sleep</i>",
        "\x1b[1;31mcats\x1b[0m sleep",
        "cats&nbsp;sleep&lt;br /&gt;",
        "cats &amp;amp; sleep __label__a",
        "cats <img src='a.png' alt hidden>  <animal>sleep</animal><br />",
    ],
)
def test_markup_is_removed_anywhere(read, text):
    assert read(text) == read(f"id,text\n1,{text}", "a.csv", field="text") == "cats sleep |"
    assert tokenize(text) == ["cats", "sleep"]
    assert read("a b.\n" * 80_000 + text).endswith("a b | cats sleep |")


def test_pretokenised_text_keeps_markup_by_default(read):
    assert read("<s> cats </s>", tokenized=True) == "<s> cats </s> |"
    assert read("<s> cats </s>", tokenized=True, strip_markup=True) == "cats |"


@pytest.mark.parametrize(
    ("text", "option", "settings"),
    [
        ("cats\tNNS\nsleep\tVBP\n\n", "`format='vertical'`", {"format": "vertical"}),
        ("cats\tnoun\nsleep\tverb\n", "`format='vertical'`", {"format": "vertical"}),
        ("Cats NNS\nsleep VBP\n", "`format='vertical'`", {"format": "vertical"}),
        ("Cats NNS B-NP O\nsleep VBP B-VP O\n", "`format='vertical'`", {"column": 1}),
        ("1\tpos\tcats sleep\n2\tneg\t! ?\n", "`column`", {"column": 3}),
        ("1,pos,cats sleep\n2,neg,! ?\n3,neg,! ?\n", "`column`", {"column": 3}),
    ],
)
def test_annotation_columns_error_names_the_right_option(read, text, option, settings):
    with pytest.raises(CountbridgeError, match=option):
        read(text)
    assert read(text, **settings) == "cats sleep |"


@pytest.mark.parametrize(
    "text", ["cats/NNS sleep/VBP ./.", "The/at jury/nn", "cats_NNS nap_VBP", "a#DT cat#NN"]
)
def test_pos_tagged_words_are_rejected(read, text):
    for name, content, options in ("a.txt", text, {}), ("a.csv", f"t\n{text}", {"field": "t"}):
        with pytest.raises(CountbridgeError, match=f"{text.split()[0]}.*`tokenized=True`"):
            read(content, name, **options)
    assert read(text, tokenized=True) == f"{text} |"


@pytest.mark.parametrize(
    "line",
    [
        *("John Smith,D,we cut taxes", "2020-01-01 12:00,pos,the cat sat", "the cat sat,pos"),
        *("1, pos, the cat sat", "1 ||| pos ||| the cat sat", "101,200,the cat sat"),
        "(S (NP (DT The) (NN cat)) (VP (VBD sat)))",
    ],
)
def test_delimited_rows_and_parse_trees_are_rejected(read, line):
    with pytest.raises(CountbridgeError, match=r"has columns|parse trees"):
        read(f"{line}\n" * 5)
    assert read("Well, 1,000 cats sat, he said.\n" * 5).startswith("well 1,000 cats sat he said |")


@pytest.mark.parametrize(
    "prose",
    [
        "if a <b and c = d then these words stay, until x > y",
        'if a <b and c = "d" then these words stay until x > y',
        "the <script> tag runs code, and </script> ends it",
        "a &notice; from <Alice> and/or bob_smith, who met NATO",
    ],
)
def test_prose_between_angle_brackets_is_kept(read, prose):
    words = [word for word in read(prose, format="text").split() if word != "script"]
    assert [word for word in read(prose).split() if word != "script"] == words
    assert set(words) - {"alice"} <= set(read(f"<p>{prose}</p>").split())


def test_text_resembling_markup_is_kept(read):
    assert read("<unk> a <b and c> d & e; R&D") == "unk a b and c d e r d |"
    assert read("<p>a <b and c> d <!-- e <i>f</i>", strip_markup=True) == "a b and c d e f |"
    assert read("<p>a</p>", format="text") == "p a p |"
    assert read("<s>\nNew York\nis\nbig\n", "a.vert") == "new york is big |"


MARKUP = [
    "<p>",
    "</p>",
    '<a href="x>y" n=1>',
    "<!-- <p> -->",
    "<script>a<b</script>",
    "__label__a ",
]


@given(st.lists(st.tuples(st.sampled_from(MARKUP), st.text("ab<>& \n;"))), st.integers(1, 9))
def test_streaming_removal_preserves_text_at_any_piece_size(parts, size):
    marked = "".join(tag + html.escape(text) for tag, text in parts)
    pieces = (marked[start : start + size] for start in range(0, len(marked), size))
    assert (
        "".join(remove_markup_streaming(pieces, True)).split()
        == " ".join(text for _, text in parts).split()
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.vert", "<s>\nhe\nmet\n<name>\nCabinet\n</name>\ncolleagues\n</s>\n<s>\nyak\n"),
        ("a.vert", "<s>\nhe\n<x a='1'>\nmet\n</x>\n<seg>\nCabinet\ncolleagues\n<doc>\nyak\n"),
        ("a.vrt", "<post>\nhe\nmet\n<ne>\nCabinet\n</ne>\ncolleagues\n</post>\n<post>\nyak"),
        ("a.vrt", "<teiHeader>\nby\n<p>me</p>\n</teiHeader>\nhe\nmet\nCabinet\ncolleagues\n\nyak"),
        ("a.vrt", "-DOCSTART- O\n\nhe O\nmet O\nCabinet B\ncolleagues O\n\n-DOCSTART- O\nyak O"),
        (
            "a.xml",
            "<s>\n<w>he</w>\n<w>met</w>\n<w>Cabinet</w>\n<w>colleagues</w>\n</s>\n<w>yak</w>",
        ),
        (
            "a.html",
            "<div>\n  <p>\n    he <a href='x'>met</a>\n\n    Cabinet col-\n    leagues<p>yak",
        ),
        ("a.html", "<html><body>he met\nCabinet\ncolleagues<br>\nyak"),
        ("a.html", "<html><pre>he met Cabinet colleagues\nyak</pre>"),
        (
            "a.xml",
            "<TEI><teiHeader\ntype='text'><title>A book</title><p>by me</p></teiHeader>\n"
            "<text><p>he met<lb/>\nCabinet colleagues</p><p>yak</p></text></TEI>",
        ),
    ],
)
def test_only_block_elements_end_a_context(read, name, text):
    assert read(text, name) == "he met cabinet colleagues | yak |"


def test_join_lines_false_keeps_breaks_inside_elements(read):
    assert read("<p>he\nmet</p>", join_lines=False) == "he | met |"


BOOK = (
    "The Project Gutenberg eBook of Cats\n\n*** START OF THE PROJECT GUTENBERG EBOOK CATS, AND\n"
    "DOGS ***\n\ncat sat\n\n*** END OF THE PROJECT GUTENBERG EBOOK CATS ***\n\nThe licence\n"
)


def test_gutenberg_header_and_licence_are_removed(read):
    assert read(BOOK) == read(json.dumps({"text": BOOK}), field="text") == "cat sat |"
    assert read(BOOK * 2) == "cat sat | cat sat |"
    assert read(BOOK, format="text").endswith("the licence |")
    for size in 1, 7, 450:
        pieces = [(BOOK * 9)[start : start + size] for start in range(0, 9 * len(BOOK), size)]
        assert "".join(strip_gutenberg_boilerplate(pieces)).split() == ["cat", "sat"] * 9


@pytest.mark.parametrize("text", ["<s>\ncats\tNNS\nsleep\tVBP\n</s>", "cats\tNNS\nsleep\tVBP\n"])
@pytest.mark.parametrize("column", [None, 1])
def test_vertical_text_named_tsv_suggests_vertical_format(read, text, column):
    with pytest.raises(CountbridgeError, match="`format='vertical'`"):
        read(text, "a.tsv", column=column)
    assert read(text, "a.tsv", format="vertical") == "cats sleep |"
