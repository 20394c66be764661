"""Backward compatibility of stored formats: every release's files must still load in full.

Each test reads one format with the current code, and checks it against the source text, the raw
files, or a table from the same run. Never modify the archives in data/.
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
from countbridge._io.tsv import read_table, read_word_table
from countbridge._io.validation import validate_record
from countbridge._native.matrices import unit_rows
from countbridge._report.page import render_page
from countbridge._solvers.linear_map import read_fit
from countbridge._studies.bollegala.pair import read_chosen_hyperparameters, read_pair
from countbridge._studies.page import build_provenance_chapter, read_sections
from countbridge._text.tokens import read_tokens
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import read_model, read_trained, word_vectors
from countbridge._training.spec import PostprocessingSpec

STATIC_ENCODER = Path(__file__).with_name("data") / "static_encoder_v1"


@pytest.fixture(scope="module", params=["as released", "with fields of a later release"])
def root(request, unpack, release, tmp_path_factory):
    folder = unpack(tmp_path_factory.mktemp("formats"), release)
    if request.param != "as released":
        add_unknown_fields(folder)
    return folder


@pytest.fixture(scope="module")
def results(root):
    return root / "results/tiny"


def add_unknown_field(value):
    if isinstance(value, dict):
        return {key: add_unknown_field(item) for key, item in value.items()} | {"added_later": 1}
    return list(map(add_unknown_field, value)) if isinstance(value, list) else value


def add_unknown_fields(root):
    """Add an unknown field to every record at every depth, and an unknown column to each table."""
    for file in root.rglob("meta.json"):
        manifest = json.loads(file.read_text())
        for name in {"section.json", "benchmarks.json"} & set(manifest["files"]):
            member = file.with_name(name)
            member.write_text(json.dumps(add_unknown_field(json.loads(member.read_text()))))
            manifest["files"][name] = folders._fingerprint(member)
        manifest |= {"meta": add_unknown_field(manifest["meta"]), "added_later": 1}
        file.write_text(json.dumps(manifest | {"crc32": folders._manifest_checksum(manifest)}))
    for file in (root / "results/tiny").rglob("*.tsv"):
        header, *rows = file.read_text().splitlines()
        file.write_text(f"{header}\tadded_later\n" + "".join(f"{row}\t1\n" for row in rows))


def brute_force_counts(root, words, weight=lambda distance: 1):
    index, counts = {word: row for row, word in enumerate(words)}, np.zeros((len(words),) * 2)
    for line in (root / "tiny.txt").read_text().splitlines():
        for (i, word), (j, context) in product(enumerate(line.split()), repeat=2):
            if 0 < abs(i - j) <= 5:
                counts[index[word], index[context]] += weight(abs(i - j))
    return counts


def test_archive_covers_every_current_format(root):
    source = "".join(file.read_text() for file in LIBRARY.rglob("*.py"))
    manifests = [*root.rglob("meta.json"), STATIC_ENCODER / "meta.json"]
    formats = {json.loads(file.read_text())["format"] for file in manifests}
    assert formats == {f"countbridge.{kind}" for kind in re.findall(r'= Format\("(.+)"', source)}


def test_static_encoder_loads():
    static = cb.load(STATIC_ENCODER)
    ids = json.loads((STATIC_ENCODER / "tokenizer.json").read_text())["model"]["vocab"]
    vectors = load_file(STATIC_ENCODER / "model.safetensors")["embeddings"]
    words = sorted(ids, key=len)[-20:-17]
    total = vectors[[ids[word] for word in words]].sum(axis=0)
    assert static.encode(" ".join(words)) == pytest.approx(total / np.linalg.norm(total))
    assert static.quality["texts"].tolist() == [45, 90]


def test_tokens_and_vocabulary_load(root, results):
    tokens, text = read_tokens(results / "tokens"), (root / "tiny.txt").read_text()
    words = [*tokens.types, "\n"]
    assert [words[id] for id in tokens.ids] == re.findall(r"\S+|\n", text)
    assert dict(zip(tokens.types, tokens.counts, strict=True)) == Counter(text.split())
    assert not tokens.documents_at(range(len(tokens.ids))).any()  # one document
    vocab = read_vocab(results / "vocab.tsv")
    assert dict(zip(vocab.words, vocab.counts, strict=True)) == Counter(text.split())


def test_counts_and_explicit_matrices_load(root, results):
    words = read_vocab(results / "vocab.tsv").words
    counts, scale = read_counts(results / "counts/win5-harmonic")
    np.testing.assert_allclose(
        counts.toarray() / scale, brute_force_counts(root, words, lambda k: 1 / k)
    )
    expected = brute_force_counts(root, words)
    log = read_explicit(results / "explicit/win5/log")
    np.testing.assert_allclose(log.toarray(), np.log1p(expected), rtol=1e-6)
    assert np.array_equal(sparse.load_npz(root / "counted/counts.npz").toarray(), expected)
    assert read_vocab(root / "counted/vocab.tsv").words == words


def test_trained_models_load(results):
    svd, ppmi = (
        read_model(results / "trained/svd"),
        read_explicit(results / "explicit/win5/ppmi-cds0.75"),
    )
    np.testing.assert_allclose(ppmi @ svd.contexts, svd.words * svd.singular_values, atol=1e-2)
    assert np.array_equal(
        read_trained(results / "trained/svd"), word_vectors(svd, PostprocessingSpec())
    )
    sgns, glove = read_model(results / "trained/sgns"), read_model(results / "trained/glove")
    assert np.array_equal(sgns.contexts, np.load(results / "trained/sgns/contexts.npy"))
    assert (glove.words.shape, glove.contexts) == (sgns.words.shape, None)


def test_fits_split_and_tuning_table_load(results):
    pair = results / "pairs/log/glove"
    problem = read_pair(
        results / "explicit/win5/log", results / "trained/glove", results / "split.tsv"
    )
    errors = read_word_table(pair / "errors.tsv", read_vocab(results / "vocab.tsv").words)
    assert problem.split.labels().tolist() == errors["split"].tolist()
    sgd, exact = read_fit(pair / "fits/in_sample"), read_fit(pair / "fits/exact")
    for method, fit in (("sgd", sgd), ("exact", exact)):
        residual_norms = np.linalg.norm(
            problem.source @ fit.map_after().weights - problem.targets, axis=1
        )
        np.testing.assert_allclose(residual_norms, errors[method], rtol=1e-3)
        assert (fit.map_after().intercept, fit.map_after().bounds) == (None, None)
    assert (sgd.l2, sgd.passes) == read_chosen_hyperparameters(pair / "tuning/in_sample.tsv")
    assert (sgd.snapshot_passes, sgd.map_after(1).weights.shape, exact.residual < 1e-2) == (
        [1, 2],
        (len(errors), 4),
        True,
    )


def test_checkpoint_loads(root):
    saved = Checkpoint(root / "checkpoint", "key").load()
    assert {name: saved[name].tolist() for name in saved} == {
        "state": [[0, 1, 2], [3, 4, 5]],
        "passes": [2],
    }


def test_benchmarks_load(root, results):
    pairs, analogies = read_benchmarks(results / "benchmarks")
    assert (pairs.pairs[2], pairs.gold.tolist()) == (("w0", "w3"), list(range(11, 0, -1)))
    assert (len(analogies), analogies.questions[1]) == (6, ("w1", "w2", "w5", "w6"))
    [category] = read_benchmarks(root / "relations")[0].categories
    assert (category.prototypes, category.pairs[3]) == ([("w5", "w6")], ("w0", "w4"))
    assert maxdiff_accuracy(category, category.gold) == 1


def test_scores_load(results):
    tables = results / "seeds/0/tables" if (results / "seeds").is_dir() else results / "tables"
    table = read_table(tables / "benchmarks.tsv").query("source == 'log' and target == 'sgns'")
    scores = [s for group in read_scores(results / "pairs/log/sgns/scores").values() for s in group]
    assert [s.score for s in scores] == pytest.approx(table["score"].tolist(), abs=1e-5)
    assert scores[0].score == pytest.approx(spearmanr(scores[0].values, scores[0].gold).statistic)


def test_workflow_map_loads(root, results):
    """tests/bridge/test_maps.py covers data/map_v1, which was written by `fit`."""
    row = read_vocab(results / "vocab.tsv").index["w7"]
    source, fit = (
        read_explicit(results / "explicit/win5/log"),
        read_fit(results / "pairs/log/sgns/fits/in_sample"),
    )
    induced = cb.load(results / "pairs/log/sgns/map").induce(root / "tiny.txt", ["w7"])
    np.testing.assert_allclose(
        unit_rows(induced.vectors), unit_rows(source[[row]] @ fit.map_after().weights), atol=1e-5
    )


def test_report_renders_from_stored_sections(results, release):
    sections = read_sections(results, vocab_checksum=0)
    chapters = {"37a0f90": [7, 4], "82aaa23": [7, 2, 4], "f51143a": [7, 3, 5]}
    assert [len(section.chapters) for section in sections] == chapters[release]
    provenance_chapter = build_provenance_chapter(
        {"provenance.json": read_json(results / "provenance.json")}
    )
    page = render_page("tiny", sections, provenance_chapter)
    claims = read_table(results / "tables/claims.tsv")
    assert page.count('class="verdict ') == sum(
        map(len, map(read_table, results.glob("tables/*claims.tsv")))
    )
    assert (claims["id"][0], claims["verdict"][0]) == ("beats_rand", "holds")


def test_table_checksums_verify(release_folder):
    results = release_folder / "results/tiny"
    tables = list(map(str, (results / "tables").glob("*.tsv")))
    Checksums(results).verify(tables)
    assert len(list((results / ".checksums/tables").iterdir())) == len(tables)


def test_old_record_loads_after_adding_default_field(release_folder):
    @dataclass(frozen=True)
    class LaterContext(ContextSpec):
        direction: str = "both"

    meta = read_json(release_folder / "results/tiny/pairs/log/sgns/map/meta.json")["meta"]
    assert validate_record(LaterContext, meta["context"]) == LaterContext(window=5)
