"""Parquet, Arrow, Excel, Stata and JSON corpora, including corrupt and oversized files."""

import gzip
import json
import os
import resource
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import countbridge as cb
from countbridge._io import frames
from countbridge._text.records import json_array

FRAME = pd.DataFrame({"id": range(50), "text": [f"cat {i} sat" for i in range(50)]})
WRITERS = {
    "a.parquet": FRAME.to_parquet,
    "a.feather": FRAME.to_feather,
    "a.xlsx": lambda file: FRAME.to_excel(file, index=False),
    "a.dta": lambda file: FRAME.to_stata(file, version=118, write_index=False),
    "a.json": lambda file: FRAME.to_json(file, orient="records"),
}


def count_words(corpus, **options):
    space = cb.count(corpus, min_count=1, **{"field": "text"} | options)
    return space.words, space.vectors.toarray().tolist()


@pytest.fixture(params=WRITERS)
def file(request, tmp_path):
    WRITERS[request.param](tmp_path / request.param)
    return tmp_path / request.param


def test_text_column_is_selected_by_name_or_number(file):
    assert count_words(file, field="TEXT") == count_words(FRAME)
    if file.suffix != ".json":
        assert count_words(file, field=None, column=2) == count_words(FRAME)


def test_missing_field_error_lists_columns(file):
    with pytest.raises(cb.CountbridgeError, match="fields are 'id', 'text'"):
        count_words(file, field=None)


def test_size_limit_ignores_formatted_empty_cells(tmp_path):
    FRAME.to_excel(tmp_path / "a.xlsx", index=False)
    workbook = openpyxl.load_workbook(tmp_path / "a.xlsx")
    workbook.active["Z1048576"].number_format = "0.00"
    workbook.save(tmp_path / "a.xlsx")
    assert count_words(tmp_path / "a.xlsx") == count_words(FRAME)


@pytest.mark.parametrize("fraction", [0.02, 0.3, 0.6, 0.9])
def test_truncated_file_raises(file, fraction):
    content = file.read_bytes()
    file.write_bytes(content[: int(fraction * len(content))])
    with pytest.raises(cb.CountbridgeError, match=f"{file.name}.* is truncated"):
        count_words(file)


def test_corrupt_file_is_parsed_or_cleanly_rejected(file):
    content, rng, errors = np.frombuffer(file.read_bytes(), np.uint8), np.random.default_rng(0), []
    for _ in range(40):
        damaged = content.copy()
        damaged[rng.integers(len(content), size=3)] = rng.integers(256, size=3)
        file.write_bytes(damaged.tobytes())
        try:
            count_words(file)
        except cb.CountbridgeError as error:
            errors.append(str(error))
    assert errors
    assert all(file.name in error and "\n" not in error for error in errors)


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.xlsx", "a.dta"])
def test_html_with_table_suffix_raises(tmp_path, name):
    (tmp_path / name).write_text("<html>Not found</html>")
    with pytest.raises(
        cb.CountbridgeError, match=r"suffix indicates \w+, but it starts with b'<html>"
    ):
        count_words(tmp_path / name)


def test_parquet_is_read_from_gzip_and_zip(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.gz").write_bytes(gzip.compress((tmp_path / "a.parquet").read_bytes()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "a.parquet", "a.parquet")
    assert count_words(tmp_path / "a.gz") == count_words(tmp_path / "a.zip") == count_words(FRAME)


@pytest.mark.parametrize("name", ["a.parquet", "a.feather", "a.xlsx"])
def test_missing_extra_error_gives_install_command(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name)
    for module in "pyarrow", "python_calamine":
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(cb.CountbridgeError, match=r"pip install 'countbridge\[tables\]'"):
        count_words(tmp_path / name)


@given(
    st.lists(st.dictionaries(st.text(max_size=3), st.text() | st.integers(), max_size=3)),
    st.sampled_from([None, 1]),
    st.integers(1, 30),
)
def test_json_array_streams_at_any_block_size(records, indent, size):
    text = json.dumps(records, indent=indent)
    blocks = [text[i : i + size] for i in range(0, len(text), size)]
    assert list(json_array("a", blocks)) == list(enumerate(records, 1))


@pytest.mark.parametrize("text", ['[{"a": 1}, "b"]', '[{"a": 1} {"a": 2}]', '[{"a": 1}][]'])
def test_json_array_error_names_invalid_item(text):
    with pytest.raises(cb.CountbridgeError, match="a, item 2"):
        list(json_array("a", [text]))


def repeated_value_table(size, rows):
    codes = pa.array(np.zeros(rows, np.int32))
    return pa.table({"text": pa.DictionaryArray.from_arrays(codes, ["a " * (size // 2)])})


def write_distant_cell(file):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["CA1000000"] = "text", "a"
    workbook.save(file)


def write_repeated_shared_string(file):
    with xlsxwriter.Workbook(file) as workbook:
        workbook.add_worksheet().write_column(0, 0, ["text", *["a " * 16_000] * 100_000])


def write_huge_buffer(file):
    text = pa.py_buffer(np.zeros(2**31, np.uint8))
    array = pa.LargeStringArray.from_buffers(1, pa.py_buffer(np.array([0, 2**31])), text)
    pyarrow.feather.write_feather(pa.table({"text": array}), file, compression="zstd")


BOMB_WRITERS = {
    "value.parquet": lambda file: pyarrow.parquet.write_table(
        repeated_value_table(20_000_000, 5000),
        file,
        compression="zstd",
        store_schema=False,
        dictionary_pagesize_limit=2**30,
    ),
    "value.feather": lambda file: pyarrow.feather.write_feather(
        repeated_value_table(10**7, 10**5), file
    ),
    "buffer.feather": write_huge_buffer,
    "far.xlsx": write_distant_cell,
    "shared.xlsx": write_repeated_shared_string,
    "item.json.gz": lambda file: file.write_bytes(gzip.compress(b'[{"text": "' + b"a " * 10**8, 1)),
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory limit")
@pytest.mark.parametrize("name", BOMB_WRITERS)
def test_decompression_bomb_is_rejected_within_memory_limit(tmp_path, name, pytestconfig):
    BOMB_WRITERS[name](tmp_path / name)
    assert (tmp_path / name).stat().st_size < 2e6
    process = subprocess.run(
        [sys.executable, "-m", "countbridge", "count", "--corpus", name, "--field=text", "--out=o"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(pytestconfig.rootpath / "src")},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2),
        capture_output=True,
        text=True,
    )
    assert (process.returncode, process.stderr.count("\n")) == (1, 1), process.stderr
    assert "expands to over" in process.stderr or "50,000,000 characters" in process.stderr


@pytest.mark.parametrize(("word", "encoding"), [("cœur", "cp1252"), ("мир", "cp1251")])
def test_pre_unicode_stata_file_uses_given_encoding(tmp_path, word, encoding):
    stored = word.encode(encoding).decode("latin-1")
    pd.DataFrame({"text": [f"{stored} a"]}).to_stata(tmp_path / "a.dta", version=117)
    assert set(count_words(tmp_path / "a.dta", encoding=encoding)[0]) == {word, "a"}


def test_large_dictionary_is_converted_once(tmp_path, monkeypatch):
    labels = pd.Categorical([f"word{i // 3} a" for i in range(30_000)])
    pd.DataFrame({"text": labels}).to_parquet(tmp_path / "a.parquet")
    sizes, convert = [], frames._to_list
    monkeypatch.setattr(
        frames, "_to_list", lambda array: sizes.append(len(array)) or convert(array)
    )
    assert len(cb.count(tmp_path / "a.parquet", field="text", min_count=1)) == 10_001
    assert sum(sizes) == 40_000
