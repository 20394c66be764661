"""The second promise: every format opens whole, as each release stored it. Never change data/.

Each test reads a format with today's code, and checks it against the text that it came from, the
raw files, or a table of the same run.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from imports import LIBRARY
from safetensors.numpy import load_file
from scipy import sparse
from scipy.stats import spearmanr

import countbridge as cb
from countbridge._counting.spec import ContextSpec
from countbridge._counting.stored import read_counts, read_explicit
from countbridge._evaluation.benchmarks import read_benchmarks
from countbridge._evaluation.scores import read_scores
from countbridge._evaluation.scoring import maxdiff_accuracy
from countbridge._io import folders
from countbridge._io.checkpoints import Checkpoint
from countbridge._io.checksums import Checksums
from countbridge._io.folders import read_json
from countbridge._io.records import validated
from countbridge._io.tsv import read_table, read_word_table
from countbridge._native.matrices import unit_rows
from countbridge._report.page import render_page
from countbridge._solvers.linear_map import read_fit
from countbridge._studies.bollegala.pair import read_chosen, read_pair
from countbridge._studies.page import making_chapter, stored_sections
from countbridge._text.tokens import read_tokens
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import read_model, read_trained, word_vectors
from countbridge._training.spec import ViewSpec

STATIC_ENCODER = Path(__file__).with_name("data") / "static_encoder_v1"


@pytest.fixture(scope="module", params=["as released", "with fields of a later release"])
def root(request, unpack, release, tmp_path_factory):
    folder = unpack(tmp_path_factory.mktemp("formats"), release)
    if request.param != "as released":
        add_fields(folder)
    return folder


@pytest.fixture(scope="module")
def run(root):
    return root / "results/tiny"


def with_field(value):
    if isinstance(value, dict):
        return {key: with_field(each) for key, each in value.items()} | {"added_later": 1}
    return list(map(with_field, value)) if isinstance(value, list) else value


def add_fields(root):
    """To every record at every depth, and as a last column of the tables that steps read."""
    for file in root.rglob("meta.json"):
        manifest = json.loads(file.read_text())
        for name in {"section.json", "benchmarks.json"} & set(manifest["files"]):
            member = file.with_name(name)
            member.write_text(json.dumps(with_field(json.loads(member.read_text()))))
            manifest["files"][name] = folders._fingerprint(member)
        manifest |= {"meta": with_field(manifest["meta"]), "added_later": 1}
        file.write_text(json.dumps(manifest | {"crc32": folders._manifest_checksum(manifest)}))
    for file in (root / "results/tiny").rglob("*.tsv"):
        header, *rows = file.read_text().splitlines()
        file.write_text(f"{header}\tadded_later\n" + "".join(f"{row}\t1\n" for row in rows))


def plain_counts(root, words, weight=lambda distance: 1):
    index, counts = {word: row for row, word in enumerate(words)}, np.zeros((len(words),) * 2)
    for line in (root / "tiny.txt").read_text().splitlines():
        for (i, word), (j, context) in product(enumerate(line.split()), repeat=2):
            if 0 < abs(i - j) <= 5:
                counts[index[word], index[context]] += weight(abs(i - j))
    return counts


def test_the_archive_has_every_format_that_today_is_written(root):
    source = "".join(file.read_text() for file in LIBRARY.rglob("*.py"))
    manifests = [*root.rglob("meta.json"), STATIC_ENCODER / "meta.json"]
    stored = {json.loads(file.read_text())["format"] for file in manifests}
    assert stored == {f"countbridge.{kind}" for kind in re.findall(r'= Format\("(.+)"', source)}


def test_static_encoder():
    static = cb.load(STATIC_ENCODER)
    ids = json.loads((STATIC_ENCODER / "tokenizer.json").read_text())["model"]["vocab"]
    vectors = load_file(STATIC_ENCODER / "model.safetensors")["embeddings"]
    words = sorted(ids, key=len)[-20:-17]
    total = vectors[[ids[word] for word in words]].sum(axis=0)
    assert static.encode(" ".join(words)) == pytest.approx(total / np.linalg.norm(total))
    assert static.quality["texts"].tolist() == [45, 90]


def test_tokens_and_vocabulary(root, run):
    tokens, text = read_tokens(run / "tokens"), (root / "tiny.txt").read_text()
    words = [*tokens.types, "\n"]
    assert [words[id] for id in tokens.ids] == re.findall(r"\S+|\n", text)
    assert dict(zip(tokens.types, tokens.counts, strict=True)) == Counter(text.split())
    assert not tokens.documents_at(range(len(tokens.ids))).any()  # one document
    vocab = read_vocab(run / "vocab.tsv")
    assert dict(zip(vocab.words, vocab.counts, strict=True)) == Counter(text.split())


def test_counts_and_explicit_matrices(root, run):
    words = read_vocab(run / "vocab.tsv").words
    counts, scale = read_counts(run / "counts/win5-harmonic")
    np.testing.assert_allclose(counts.toarray() / scale, plain_counts(root, words, lambda k: 1 / k))
    plain = plain_counts(root, words)
    log = read_explicit(run / "explicit/win5/log")
    np.testing.assert_allclose(log.toarray(), np.log1p(plain), rtol=1e-6)
    assert np.array_equal(sparse.load_npz(root / "counted/counts.npz").toarray(), plain)
    assert read_vocab(root / "counted/vocab.tsv").words == words


def test_trained_models(run):
    svd, ppmi = read_model(run / "trained/svd"), read_explicit(run / "explicit/win5/ppmi-cds0.75")
    np.testing.assert_allclose(ppmi @ svd.contexts, svd.words * svd.singular_values, atol=1e-2)
    assert np.array_equal(read_trained(run / "trained/svd"), word_vectors(svd, ViewSpec()))
    sgns, glove = read_model(run / "trained/sgns"), read_model(run / "trained/glove")
    assert np.array_equal(sgns.contexts, np.load(run / "trained/sgns/contexts.npy"))
    assert (glove.words.shape, glove.contexts) == (sgns.words.shape, None)


def test_fits_the_split_and_tuning(run):
    pair = run / "pairs/log/glove"
    problem = read_pair(run / "explicit/win5/log", run / "trained/glove", run / "split.tsv")
    errors = read_word_table(pair / "errors.tsv", read_vocab(run / "vocab.tsv").words)
    assert problem.split.labels().tolist() == errors["split"].tolist()
    sgd, exact = read_fit(pair / "fits/in_sample"), read_fit(pair / "fits/exact")
    for method, fit in (("sgd", sgd), ("exact", exact)):
        found = np.linalg.norm(problem.source @ fit.at().weights - problem.targets, axis=1)
        np.testing.assert_allclose(found, errors[method], rtol=1e-3)
        assert (fit.at().intercept, fit.at().bounds) == (None, None)
    assert (sgd.l2, sgd.passes) == read_chosen(pair / "tuning/in_sample.tsv")
    assert (sgd.stops, sgd.at(1).weights.shape, exact.residual < 1e-2) == (
        [1, 2],
        (len(errors), 4),
        True,
    )


def test_a_checkpoint(root):
    saved = Checkpoint(root / "checkpoint", "key").load()
    assert {name: saved[name].tolist() for name in saved} == {
        "state": [[0, 1, 2], [3, 4, 5]],
        "passes": [2],
    }


def test_benchmarks(root, run):
    pairs, analogies = read_benchmarks(run / "benchmarks")
    assert (pairs.pairs[2], pairs.gold.tolist()) == (("w0", "w3"), list(range(11, 0, -1)))
    assert (len(analogies), analogies.questions[1]) == (6, ("w1", "w2", "w5", "w6"))
    [category] = read_benchmarks(root / "relations")[0].categories
    assert (category.prototypes, category.pairs[3]) == ([("w5", "w6")], ("w0", "w4"))
    assert maxdiff_accuracy(category, category.gold) == 1


def test_scores(run):
    tables = run / "seeds/0/tables" if (run / "seeds").is_dir() else run / "tables"
    table = read_table(tables / "benchmarks.tsv").query("source == 'log' and target == 'sgns'")
    scores = [s for each in read_scores(run / "pairs/log/sgns/scores").values() for s in each]
    assert [s.score for s in scores] == pytest.approx(table["score"].tolist(), abs=1e-5)
    assert scores[0].score == pytest.approx(spearmanr(scores[0].values, scores[0].gold).statistic)


def test_a_map_of_the_workflow(root, run):
    """tests/bridge/test_maps.py opens data/map_v1, which `fit` wrote."""
    row = read_vocab(run / "vocab.tsv").index["w7"]
    source, fit = (
        read_explicit(run / "explicit/win5/log"),
        read_fit(run / "pairs/log/sgns/fits/in_sample"),
    )
    induced = cb.load(run / "pairs/log/sgns/map").induce(root / "tiny.txt", ["w7"])
    np.testing.assert_allclose(
        unit_rows(induced.vectors), unit_rows(source[[row]] @ fit.at().weights), atol=1e-5
    )


def test_sections_provenance_and_tables(run, release):
    sections = stored_sections(run, vocabulary=0)
    chapters = {"37a0f90": [7, 4], "82aaa23": [7, 2, 4], "f51143a": [7, 3, 5]}
    assert [len(each.chapters) for each in sections] == chapters[release]
    making = making_chapter({"provenance.json": read_json(run / "provenance.json")})
    page = render_page("tiny", sections, making)
    claims = read_table(run / "tables/claims.tsv")
    assert page.count('class="verdict ') == sum(
        map(len, map(read_table, run.glob("tables/*claims.tsv")))
    )
    assert (claims["id"][0], claims["verdict"][0]) == ("beats_rand", "holds")


def test_checksums_of_tables(stored):
    run = stored / "results/tiny"
    tables = list(map(str, (run / "tables").glob("*.tsv")))
    Checksums(run).verify(tables)
    assert len(list((run / ".checksums/tables").iterdir())) == len(tables)


def test_a_release_that_adds_a_field_with_a_default_opens_an_old_record(stored):
    @dataclass(frozen=True)
    class LaterContext(ContextSpec):
        direction: str = "both"

    meta = read_json(stored / "results/tiny/pairs/log/sgns/map/meta.json")["meta"]
    assert validated(LaterContext, meta["context"]) == LaterContext(window=5)
