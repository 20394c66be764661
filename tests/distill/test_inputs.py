import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from distill.topics import N_DIMS, Teacher, word_tokenizer

import countbridge as cb


@pytest.fixture
def frame(texts, embeddings):
    return pd.DataFrame({"id": range(len(texts)), "Text": texts, "Vector": embeddings.tolist()})


def assert_same_encoder(actual, expected):
    assert actual.tokens == expected.tokens
    assert np.array_equal(actual.vectors, expected.vectors)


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
def test_embedding_column_of_file_matches_array(frame, static, tmp_path, name, write):
    write(frame, tmp_path / name)
    assert_same_encoder(cb.distill(tmp_path / name, embeddings="vector"), static)


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas])
def test_embedding_column_of_frame_matches_array(frame, static, convert):
    assert_same_encoder(cb.distill(convert(frame), embeddings="Vector"), static)


def test_in_memory_corpus_types_give_same_encoder(frame, texts, embeddings, static):
    for corpus in frame, frame["Text"], np.array(texts), iter(texts), map(str.split, texts):
        assert_same_encoder(cb.distill(corpus, embeddings=frame["Vector"]), static)


@pytest.mark.filterwarnings("ignore:.*line 8. . . has no known token")
@pytest.mark.parametrize("has_rows", [True, False])
def test_embeddings_for_blank_lines_are_optional(texts, embeddings, static, tmp_path, has_rows):
    (tmp_path / "a.txt").write_text("\n".join([*texts[:7], " ", *texts[7:]]) + "\n")
    np.save(tmp_path / "a.npy", np.insert(embeddings, 7, 0, 0) if has_rows else embeddings)
    assert_same_encoder(cb.distill(tmp_path / "a.txt", embeddings=tmp_path / "a.npy"), static)


def test_embeddings_may_have_one_row_per_file(texts, embeddings, static, tmp_path):
    for i, text in enumerate(texts):
        (tmp_path / f"{i:03}.txt").write_text(text.replace(" ", "\n", 1))
    assert_same_encoder(
        cb.distill(sorted(map(str, tmp_path.iterdir())), embeddings=embeddings), static
    )


def test_missing_paths_are_not_treated_as_texts(embeddings):
    with pytest.raises(cb.CountbridgeError, match="no such file"):
        cb.distill([f"my notes {i}.txt" for i in range(600)], embeddings=embeddings)


def test_encoder_receives_raw_cell_text(texts):
    raw_text, teacher = "a <b>bold</b> &amp; bro-\nken _text_", Teacher()
    cb.distill(pd.DataFrame({"text": [*texts, raw_text]}), teacher)
    assert raw_text in teacher.seen


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (
            [1.0] * (N_DIMS - 1),
            f"has {N_DIMS - 1} values, but the first text's embedding has {N_DIMS}",
        ),
        ([np.nan] * N_DIMS, "NaN or infinity"),
        ([1e300] * N_DIMS, "NaN or infinity"),
        ([0.0] * N_DIMS, "all zeros"),
        (None, "not a list of numbers"),
        ("error 429", "not a list of numbers"),
    ],
)
def test_invalid_embedding_error_names_its_row(frame, bad, message):
    frame.at[41, "Vector"] = bad
    for embeddings in "Vector", frame["Vector"], frame["Vector"].tolist():
        with pytest.raises(cb.CountbridgeError, match=rf"(row|line) 42\b.*{message}"):
            cb.distill(frame, embeddings=embeddings)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:-2], r"598 rows, but the corpus has 600 texts, so text 599 \("),
        (lambda rows: np.tile(rows, (2, 1)), "1,200 rows.*embedding 601 has no text"),
        (lambda rows: rows[:, 0], "must be a matrix"),
        (lambda rows: "absent", "has no column 'absent'"),
    ],
)
def test_embeddings_that_mismatch_texts_raise(texts, embeddings, change, message):
    with pytest.raises(cb.CountbridgeError, match=message):
        cb.distill(texts, embeddings=change(embeddings))


def test_pickled_array_is_rejected(texts, tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1], [1, 2]], object))
    with pytest.raises(cb.CountbridgeError, match="Python objects"):
        cb.distill(texts, embeddings=tmp_path / "a.npy")


@pytest.mark.parametrize("size", [0, 1, 99])
def test_too_few_texts_raise_before_encoding(texts, size):
    with pytest.raises(cb.CountbridgeError, match="at least 100"):
        cb.distill(texts[:size] * 3, teacher := Teacher())
    assert teacher.seen == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either `encoder` or `embeddings`"),
        ({"encoder": Teacher(), "embeddings": [[1]]}, "not both"),
        ({"encoder": np.ones((600, 2))}, "have the vectors, give them as `embeddings`"),
        ({"encoder": "all-MiniLM-L6-v2"}, r"countbridge\[encoders\]"),
        ({"encoder": Teacher(), "dim": N_DIMS + 1}, f"`dim={N_DIMS + 1}` is too large"),
        ({"encoder": Teacher(), "tokenizer": "absent"}, "no such file"),
    ],
)
def test_invalid_arguments_raise(texts, options, message):
    with pytest.raises(cb.CountbridgeError, match=message):
        cb.distill(texts, **options)


def test_encoder_nan_error_names_the_text(texts):
    class NanTeacher(Teacher):
        def encode(self, batch):
            return np.where([[text == texts[555]] for text in batch], np.nan, super().encode(batch))

    with pytest.raises(cb.CountbridgeError, match="line 556: the embedding contains NaN"):
        cb.distill(texts, NanTeacher())


def test_training_text_without_known_tokens_warns(texts):
    with pytest.warns(cb.CountbridgeWarning, match="line 601: 'zzz' has no known token"):
        cb.distill([*texts, "zzz"], Teacher(), tokenizer=word_tokenizer())
