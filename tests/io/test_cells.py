"""Parsing of number and date columns, checked against Python's own formatting."""

from datetime import datetime, timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from countbridge import CountbridgeError
from countbridge._io.cells import parse_date_column, parse_number_column


def parse(*cells):
    return parse_number_column(cells, "cell {}".format)


@given(st.lists(st.floats(-1e7, 1e7), min_size=1), st.sampled_from([",.", ".,", "\xa0,", "'."]))
def test_numbers_round_trip_in_any_locale(values, separators):
    cells = [f"{value:,.2f}".translate(str.maketrans(",.", separators)) for value in values]
    assert parse(*cells) == pytest.approx(values, abs=0.0051)


def test_one_cell_disambiguates_decimal_separator():
    assert parse("1.200", "500", "0.5") == [1.2, 500, 0.5]
    assert parse("1.200", "500", "0,5") == [1200, 500, 0.5]
    assert parse("1,200", "500", "1,000,000") == [1200, 500, 1e6]
    assert parse("−1e3", "５", "50%") == [-1000, 5, 0.5]


@pytest.mark.parametrize("cells", [("500", "1.200"), ("2", "1,125"), ("0.5", "1,125")])
def test_ambiguous_decimal_separator_raises(cells):
    with pytest.raises(CountbridgeError, match=rf"cell 1: '{cells[1]}' may be 1\.\d+ or 1\d+"):
        parse(*cells)


DATES = [datetime(1999, 1, 31, 12, 41) + timedelta(days=days) for days in (0, 70, 400, 6000)]


@pytest.mark.parametrize(
    "format",
    [
        *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y"),
        *("%d.%m.%Y", "%m/%d/%y %H:%M", "%m/%d/%Y %I:%M %p", "%B %d, %Y", "%d %b %Y", "%d-%b-%y"),
        *("%a %b %d %H:%M:%S +0000 %Y", "%Y%m", "%Y-%m", "%B %Y", "%m/%Y"),
        *("%b-%y", "%d%b%Y", "%Ym%m", "%A, %B %d, %Y", "%Y-%m-%d %H:%M:%S UTC"),
    ],
)
def test_dates_are_parsed_in_each_supported_format(format):
    years = parse_date_column("c", [date.strftime(format) for date in DATES])
    expected = [
        d.year + (d.day_of_year - 1) / (365 + d.is_leap_year) for d in pd.to_datetime(DATES)
    ]
    assert years == pytest.approx(expected, abs=(0.9 if "%d" in format else 31) / 365)


def test_quarters_and_year_ranges_are_parsed():
    assert parse_date_column("c", ["Q4 2019", "2020q1", "2020-Q3"]) == [2019.75, 2020, 2020.5]
    assert parse_date_column("c", ["2012-13", "1999-00", "2001/2002"]) == [2012, 1999, 2001]


@pytest.mark.parametrize(
    "cells",
    [["1999", "2000"], ["D", "R"], ["May", "June"], ["18-24", "25-34"], ["1900-49", "1950-1999"]],
)
def test_non_date_columns_return_none(cells):
    assert parse_date_column("c", cells) is None


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["9/3/16 12:41", "10/4/16 8:00"], "the order of day and month is ambiguous"),
        (["31/01/1999", "30/01/1999", "01/31/1999"], "but also '01/31/1999'"),
        (["1999-01-31", "2000-01-31", "soon"], "but also 'soon'"),
        (["31/01/68", "31/01/99"], "the century of '31/01/68'"),
    ],
)
def test_ambiguous_or_inconsistent_dates_raise(cells, message):
    with pytest.raises(CountbridgeError, match=message):
        parse_date_column("c", cells)
