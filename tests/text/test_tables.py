"""CSV and TSV corpora: quoting never merges or splits rows."""

import csv
import io
from pathlib import Path

import pytest
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st

from countbridge import CountbridgeError, CountbridgeWarning
from countbridge._text.records import open_csv, sheet_texts
from countbridge._text.spec import TextSpec


def read_texts(content, name="a.tsv"):
    lines = enumerate(content.split("\n"), 1)
    spec = TextSpec(field="text")
    return [text for _, text in sheet_texts(open_csv(name, lines, spec), spec, None)]


@pytest.mark.parametrize("choice", [{"field": "2"}, {"column": 2}])
@pytest.mark.parametrize(
    ("name", "separator"), [("a.tsv", "\t"), ("a.csv", ","), ("a.csv", ";"), ("a.txt", "\t")]
)
def test_column_is_selected_by_number_without_header(read, choice, name, separator):
    content = f"1{separator}the cat sat\n2{separator}the dog ran\n"
    assert read(content, name, **choice) == "the cat sat | the dog ran |"
    with pytest.raises(CountbridgeError, match="`column`"):
        read(content, format="csv")


def test_numeric_header_is_used_as_column_names(read):
    assert read("0,1\n7,the cat\n", "a.csv", field="1") == "the cat |"
    assert read("a,the cat\nb,2\nc,dog\n", "a.csv", field="2") == "the cat | 2 | dog |"


@pytest.mark.parametrize("first", [3, 11_000])
def test_stray_tsv_quotes_do_not_merge_rows(first):
    rows = ["plain"] * 12_000
    rows[first], rows[first + 5] = '"so', 'end"'
    content = "id\ttext\n" + "".join(f"{row_id}\t{text}\n" for row_id, text in enumerate(rows))
    with pytest.warns(CountbridgeWarning, match=f"line {first + 2}: a quote closes only on"):
        assert read_texts(content) == rows


def test_multiline_cell_late_in_file_is_read():
    assert read_texts("id\ttext\n" + "1\ta\n" * 12_000 + '2\t"b\nc"\n3\td')[-2:] == ["b\nc", "d"]


@given(st.lists(st.text('ab,;" \n').map(lambda text: f"x{text}")), st.sampled_from("\t,;"))
def test_csv_module_output_round_trips(rows, separator):
    writer = csv.writer(content := io.StringIO(), delimiter=separator, lineterminator="\n")
    writer.writerows([("id", "text"), *enumerate(rows)])
    assert read_texts(content.getvalue()) == rows


@pytest.mark.filterwarnings("ignore::countbridge.CountbridgeWarning")
@given(st.lists(st.text('a" ').map(lambda text: f"{text}x{text[::-1][:2]}")))
def test_unquoted_tsv_keeps_every_row(rows):
    parsed = read_texts(
        "text\tid\n" + "".join(f"{text}\t{row_id}\n" for row_id, text in enumerate(rows))
    )
    assert [text.replace('"', "").strip() for text in parsed] == [
        text.replace('"', "").strip() for text in rows
    ]


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("first", [0, 3, 11_000])
def test_stray_csv_quote_raises_with_line_number(separator, first):
    rows = ["D,plain"] * 12_000
    rows[first : first + 3] = 'D,"we cut taxes', "R,they raise taxes", 'R,a screen of 12"'
    with pytest.raises(CountbridgeError, match=f"line {first + 2}: a quote opens here"):
        read_texts("\n".join(["party,text", *rows]).replace(",", separator), "a.csv")


@pytest.mark.parametrize("rest", ["well, yes", "5,000 came", "no comma"])
def test_multiline_cell_may_contain_commas(rest):
    assert read_texts(f'party,text\nD,"Hello\n{rest}"\nR,a', "a.csv") == [f"Hello\n{rest}", "a"]


STRAY_QUOTE_ROWS = 'D,4,"we cut taxes\nR,,they raise taxes\nR,NA,a screen of 12"\nR,5,ok'


@pytest.mark.parametrize(
    "rows",
    [
        STRAY_QUOTE_ROWS,
        'D,3,"well, hi"\n' * 20 + STRAY_QUOTE_ROWS,
        f"D,3,hi\n{STRAY_QUOTE_ROWS}".replace(",", ", "),
    ],
)
def test_stray_quote_is_detected_in_irregular_csv(rows):
    with pytest.raises(CountbridgeError, match="a quote opens here"):
        read_texts(f"party,age,text\nR,1,a\nR,2,b\n{rows}", "a.csv")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("position", range(3))
def test_multiline_texts_are_read_from_any_column(quoting, separator, position):
    stories = Path(datapath("lee_background.cor")).read_text().splitlines()
    written = [story.replace(". ", ".\n", i % 3) for i, story in enumerate(stories)]
    written += ["Great film.\nI loved it.", "Prices:\n3,5 percent", "Hello\nwell,yes"]
    rows = [["id", "party"], *([i, "DR"[i % 2]] for i in range(len(written)))]
    for row, text in zip(rows, ["text", *written], strict=True):
        row.insert(position, text)
    csv.writer(
        content := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator="\n"
    ).writerows(rows)
    assert read_texts(content.getvalue(), "a.csv") == written
