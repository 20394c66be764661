"""The mapping from tokens to documents, and from documents to files and lines."""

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


def words_by_document(tokens):
    words = np.flatnonzero(tokens.ids != LINE_END)
    result = [[] for _ in tokens.documents]
    for position, document in zip(words, tokens.documents_at(words), strict=True):
        result[document].append(tokens.types[tokens.ids[position]])
    return result


def test_document_index_survives_saving_and_loading(tmp_path):
    (tmp_path / "a.txt").write_text("one two\n\nthree")
    (tmp_path / "b.csv").write_text('A title\nid,text\n1,"four\nfive"\n\n2,\n3,six\n')
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.writestr("d.jsonl", '{"text": null}\n\n{"text": "seven"}\n')
    corpus = [(tmp_path / "a.txt", TextSpec()), (tmp_path / "*.[cz]*", TextSpec(field="text"))]
    plain, records = (tokenize_corpus(*arguments) for arguments in corpus)
    assert words_by_document(plain) == [["one", "two", "three"]]
    write_tokens(tmp_path / "tokens", records)
    stored = read_tokens(tmp_path / "tokens")
    assert words_by_document(stored) == [["four", "five"], [], ["six"], [], ["seven"]]
    assert stored.files == ["b.csv", "d.jsonl"]
    assert stored.documents[["file", "line"]].tolist() == [(0, 3), (0, 6), (0, 7), (1, 1), (1, 3)]


@given(
    st.lists(st.text("ab é\n,", max_size=12), max_size=8),
    st.sampled_from(["csv", "jsonl", "lists"]),
    st.integers(1, 30),
    st.booleans(),
)
def test_document_boundaries_do_not_depend_on_block_size(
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
        assert words_by_document(tokenize_corpus(corpus, spec)) == [text.split() for text in texts]
