"""Corpora in CSV and TSV: each row is a row."""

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


def texts(content, name="a.tsv"):
    lines = enumerate(content.split("\n"), 1)
    spec = TextSpec(field="text")
    return [text for _, text in sheet_texts(open_csv(name, lines, spec), spec, None)]


@pytest.mark.parametrize("choice", [{"field": "2"}, {"column": 2}])
@pytest.mark.parametrize(
    ("name", "mark"), [("a.tsv", "\t"), ("a.csv", ","), ("a.csv", ";"), ("a.txt", "\t")]
)
def test_a_column_may_be_picked_where_there_is_no_header(read, choice, name, mark):
    content = f"1{mark}the cat sat\n2{mark}the dog ran\n"
    assert read(content, name, **choice) == "the cat sat | the dog ran |"
    with pytest.raises(CountbridgeError, match="--column"):
        read(content, format="csv")


def test_a_header_of_numbers_still_names_its_columns(read):
    assert read("0,1\n7,the cat\n", "a.csv", field="1") == "the cat |"
    assert read("a,the cat\nb,2\nc,dog\n", "a.csv", field="2") == "the cat | 2 | dog |"


@pytest.mark.parametrize("first", [3, 11_000])
def test_stray_quotes_join_no_rows_wherever_they_stand(first):
    rows = ["plain"] * 12_000
    rows[first], rows[first + 5] = '"so', 'end"'
    content = "id\ttext\n" + "".join(f"{id}\t{text}\n" for id, text in enumerate(rows))
    with pytest.warns(CountbridgeWarning, match=f"line {first + 2}: a quote closes only on"):
        assert texts(content) == rows


def test_a_quoted_cell_may_first_span_lines_far_into_a_file():
    assert texts("id\ttext\n" + "1\ta\n" * 12_000 + '2\t"b\nc"\n3\td')[-2:] == ["b\nc", "d"]


@given(st.lists(st.text('ab,;" \n').map(lambda text: f"x{text}")), st.sampled_from("\t,;"))
def test_what_the_csv_module_writes_is_read_back(rows, mark):
    writer = csv.writer(content := io.StringIO(), delimiter=mark, lineterminator="\n")
    writer.writerows([("id", "text"), *enumerate(rows)])
    assert texts(content.getvalue()) == rows


@pytest.mark.filterwarnings("ignore::countbridge.CountbridgeWarning")
@given(st.lists(st.text('a" ').map(lambda text: f"{text}x{text[::-1][:2]}")))
def test_unquoted_tsv_keeps_every_row(rows):
    found = texts("text\tid\n" + "".join(f"{text}\t{id}\n" for id, text in enumerate(rows)))
    assert [text.replace('"', "").strip() for text in found] == [
        text.replace('"', "").strip() for text in rows
    ]


@pytest.mark.parametrize("mark", ",;")
@pytest.mark.parametrize("first", [0, 3, 11_000])
def test_stray_quotes_in_csv_give_no_rows_text_to_another(mark, first):
    rows = ["D,plain"] * 12_000
    rows[first : first + 3] = 'D,"we cut taxes', "R,they raise taxes", 'R,a screen of 12"'
    with pytest.raises(CountbridgeError, match=f"line {first + 2}: a quote opens here"):
        texts("\n".join(["party,text", *rows]).replace(",", mark), "a.csv")


@pytest.mark.parametrize("rest", ["well, yes", "5,000 came", "no comma"])
def test_a_quoted_text_may_span_lines_that_hold_commas(rest):
    assert texts(f'party,text\nD,"Hello\n{rest}"\nR,a', "a.csv") == [f"Hello\n{rest}", "a"]


STRAY = 'D,4,"we cut taxes\nR,,they raise taxes\nR,NA,a screen of 12"\nR,5,ok'


@pytest.mark.parametrize(
    "rows", [STRAY, 'D,3,"well, hi"\n' * 20 + STRAY, f"D,3,hi\n{STRAY}".replace(",", ", ")]
)
def test_a_stray_quote_is_found_among_sound_quotes_gaps_and_spaces(rows):
    with pytest.raises(CountbridgeError, match="a quote opens here"):
        texts(f"party,age,text\nR,1,a\nR,2,b\n{rows}", "a.csv")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("mark", ",\t")
@pytest.mark.parametrize("place", range(3))
def test_real_texts_that_span_lines_are_read_in_any_column(quoting, mark, place):
    stories = Path(datapath("lee_background.cor")).read_text().splitlines()
    written = [story.replace(". ", ".\n", at % 3) for at, story in enumerate(stories)]
    written += ["Great film.\nI loved it.", "Prices:\n3,5 percent", "Hello\nwell,yes"]
    rows = [["id", "party"], *([at, "DR"[at % 2]] for at in range(len(written)))]
    for row, text in zip(rows, ["text", *written], strict=True):
        row.insert(place, text)
    csv.writer(
        content := io.StringIO(), delimiter=mark, quoting=quoting, lineterminator="\n"
    ).writerows(rows)
    assert texts(content.getvalue(), "a.csv") == written
