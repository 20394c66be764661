import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from distill.topics import WIDTH, Teacher, word_tokenizer

import countbridge as cb


@pytest.fixture
def frame(texts, embeddings):
    return pd.DataFrame({"id": range(len(texts)), "Text": texts, "Vector": embeddings.tolist()})


def assert_same(found, static):
    assert found.tokens == static.tokens
    assert np.array_equal(found.vectors, static.vectors)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.parquet", pd.DataFrame.to_parquet),
        ("a.arrow", pd.DataFrame.to_feather),
        ("a.json", lambda frame, path: path.write_text(json.dumps(frame.to_dict("records")))),
        ("a.csv.gz", pd.DataFrame.to_csv),
        ("a.xlsx", pd.DataFrame.to_excel),
    ],
)
def test_a_column_of_a_file_gives_the_arrays_result(frame, static, tmp_path, name, write):
    write(frame, tmp_path / name)
    assert_same(cb.distill(tmp_path / name, embeddings="vector"), static)


@pytest.mark.parametrize("convert", [lambda same: same, pl.from_pandas])
def test_a_column_of_a_frame_gives_the_arrays_result(frame, static, convert):
    assert_same(cb.distill(convert(frame), embeddings="Vector"), static)


def test_texts_in_memory_may_take_any_form(frame, texts, embeddings, static):
    for corpus in frame, frame["Text"], np.array(texts), iter(texts), map(str.split, texts):
        assert_same(cb.distill(corpus, embeddings=frame["Vector"]), static)


@pytest.mark.filterwarnings("ignore:.*line 8. . . has no known token")
@pytest.mark.parametrize("has_rows", [True, False])
def test_blank_lines_may_or_may_not_have_rows(texts, embeddings, static, tmp_path, has_rows):
    (tmp_path / "a.txt").write_text("\n".join([*texts[:7], " ", *texts[7:]]) + "\n")
    np.save(tmp_path / "a.npy", np.insert(embeddings, 7, 0, 0) if has_rows else embeddings)
    assert_same(cb.distill(tmp_path / "a.txt", embeddings=tmp_path / "a.npy"), static)


def test_a_folder_may_have_a_row_for_each_file(texts, embeddings, static, tmp_path):
    for at, text in enumerate(texts):
        (tmp_path / f"{at:03}.txt").write_text(text.replace(" ", "\n", 1))
    assert_same(cb.distill(sorted(map(str, tmp_path.iterdir())), embeddings=embeddings), static)


def test_missing_files_are_not_taken_for_texts(embeddings):
    with pytest.raises(cb.CountbridgeError, match="no such file"):
        cb.distill([f"my notes {at}.txt" for at in range(600)], embeddings=embeddings)


def test_a_cell_reaches_the_encoder_unchanged(texts):
    odd, teacher = "a <b>bold</b> &amp; bro-\nken _text_", Teacher()
    cb.distill(pd.DataFrame({"text": [*texts, odd]}), teacher)
    assert odd in teacher.seen


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([1.0] * (WIDTH - 1), f"has {WIDTH - 1} values, and the first one has {WIDTH}"),
        ([np.nan] * WIDTH, "nan or inf"),
        ([1e300] * WIDTH, "nan or inf"),
        ([0.0] * WIDTH, "all zeros"),
        (None, "not a list of numbers"),
        ("error 429", "not a list of numbers"),
    ],
)
def test_a_bad_embedding_is_named_by_its_row(frame, bad, message):
    frame.at[41, "Vector"] = bad
    for given in "Vector", frame["Vector"], frame["Vector"].tolist():
        with pytest.raises(cb.CountbridgeError, match=rf"(row|line) 42\b.*{message}"):
            cb.distill(frame, embeddings=given)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:-2], r"598 rows, but the corpus has 600 texts, so text 599 \("),
        (lambda rows: np.tile(rows, (2, 1)), "1,200 rows.*row 601 has no text"),
        (lambda rows: rows[:, 0], "must be a matrix"),
        (lambda rows: "absent", "has no column 'absent'"),
    ],
)
def test_embeddings_must_match_the_texts(texts, embeddings, change, message):
    with pytest.raises(cb.CountbridgeError, match=message):
        cb.distill(texts, embeddings=change(embeddings))


def test_a_pickled_array_is_refused(texts, tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1], [1, 2]], object))
    with pytest.raises(cb.CountbridgeError, match="Python objects"):
        cb.distill(texts, embeddings=tmp_path / "a.npy")


@pytest.mark.parametrize("size", [0, 1, 99])
def test_too_few_texts_are_refused_before_any_is_encoded(texts, size):
    with pytest.raises(cb.CountbridgeError, match="at least 100"):
        cb.distill(texts[:size] * 3, teacher := Teacher())
    assert teacher.seen == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either an encoder or embeddings"),
        ({"encoder": Teacher(), "embeddings": [[1]]}, "not both"),
        ({"encoder": np.ones((600, 2))}, "give vectors as embeddings="),
        ({"encoder": "all-MiniLM-L6-v2"}, r"countbridge\[encoders\]"),
        ({"encoder": Teacher(), "dim": WIDTH + 1}, "too many"),
        ({"encoder": Teacher(), "tokenizer": "absent"}, "no such file"),
    ],
)
def test_bad_arguments_raise(texts, options, message):
    with pytest.raises(cb.CountbridgeError, match=message):
        cb.distill(texts, **options)


def test_an_encoders_nan_is_named_by_its_text(texts):
    class Failing(Teacher):
        def encode(self, batch):
            return np.where([[text == texts[555]] for text in batch], np.nan, super().encode(batch))

    with pytest.raises(cb.CountbridgeError, match="line 556: the embedding holds nan"):
        cb.distill(texts, Failing())


def test_a_training_text_with_no_known_token_is_named(texts):
    with pytest.warns(cb.CountbridgeWarning, match="line 601: 'zzz' has no known token"):
        cb.distill([*texts, "zzz"], Teacher(), tokenizer=word_tokenizer())
