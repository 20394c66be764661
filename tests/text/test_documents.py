"""Each token knows its document, and each document its file and line."""

import csv
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.tokens import LINE_END, read_tokens, write_tokens


def documents(tokens):
    words = np.flatnonzero(tokens.ids != LINE_END)
    found = [[] for _ in tokens.documents]
    for position, document in zip(words, tokens.documents_at(words), strict=True):
        found[document].append(tokens.types[tokens.ids[position]])
    return found


def test_files_rows_and_records_are_documents_and_are_stored(tmp_path):
    (tmp_path / "a.txt").write_text("one two\n\nthree")
    (tmp_path / "b.csv").write_text('A title\nid,text\n1,"four\nfive"\n\n2,\n3,six\n')
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.writestr("d.jsonl", '{"text": null}\n\n{"text": "seven"}\n')
    corpus = [(tmp_path / "a.txt", TextSpec()), (tmp_path / "*.[cz]*", TextSpec(field="text"))]
    plain, records = (tokenize_corpus(*each) for each in corpus)
    assert documents(plain) == [["one", "two", "three"]]
    write_tokens(tmp_path / "tokens", records)
    stored = read_tokens(tmp_path / "tokens")
    assert documents(stored) == [["four", "five"], [], ["six"], [], ["seven"]]
    assert stored.files == ["b.csv", "d.jsonl"]
    assert stored.documents[["file", "line"]].tolist() == [(0, 3), (0, 6), (0, 7), (1, 1), (1, 3)]


@given(
    st.lists(st.text("ab é\n,", max_size=12), max_size=8),
    st.sampled_from(["csv", "jsonl", "lists"]),
    st.integers(1, 30),
    st.booleans(),
)
def test_each_document_has_its_own_words_at_any_block_size(
    tmp_path_factory, texts, form, size, join_lines
):
    texts = [*texts, "last"]
    corpus = tmp_path_factory.mktemp("documents") / f"a.{form}"
    with corpus.open("w", encoding="utf-8", newline="") as file:
        if form == "csv":
            csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
        else:
            file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
    if form == "lists":
        corpus = [text.split() for text in texts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("countbridge._text.corpus._BLOCK_CHARACTERS", size)
        spec = TextSpec(field="text", tokenized=True, join_lines=join_lines)
        assert documents(tokenize_corpus(corpus, spec)) == [text.split() for text in texts]
