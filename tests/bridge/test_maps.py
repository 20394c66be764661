"""The saved map: its documented meaning, older versions, damage, and the workflow's maps."""

import contextlib
import json
import math
import random
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from bridge.world import make_world
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import countbridge as cb
from countbridge._bridge.features import LEVELS
from countbridge._bridge.fit import map_from_fit
from countbridge._bridge.model import Features
from countbridge._bridge.stored import MAP, _read_rows, _write_rows, write_map
from countbridge._counting.cooccurrence import count_cooccurrences, weight_scale
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._counting.weighting import column_totals, weigh
from countbridge._io.folders import read_folder, write_folder
from countbridge._solvers.linear_map import LinearMap, read_fit, write_fit
from countbridge._studies.bollegala.pair import PairProblem, WordSplit
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import Vocabulary, build_vocabulary

# Fitted on make_world(stems=40, dimensions=4, lines=120). Never write it again: add a version.
VERSION_1 = Path(__file__).parents[1] / "released" / "data" / "map_v1"
SAMPLE = json.loads(VERSION_1.with_suffix(".json").read_text())


def by_the_manual(folder, lines, word):
    """The context's and the spelling's predictions as the manual defines them, from the files."""
    arrays = {file.stem: np.load(file).astype(float) for file in folder.glob("*.npy")}
    contexts, ngrams = (
        json.loads((folder / f"{n}.json").read_text()) for n in ("contexts", "ngrams")
    )
    window, before, after = np.zeros((3, len(contexts)))
    places = [(line, at) for line in lines for at, token in enumerate(line) if token == word]
    for line, at in places:
        for other, token in enumerate(line):
            if token != word and token in contexts and abs(at - other) <= 15:
                window[contexts.index(token)] += 1 / abs(at - other)
                before[contexts.index(token)] += other == at - 1
                after[contexts.index(token)] += other == at + 1
    shares, side = arrays["totals"] / arrays["totals"].sum(), 0.3 * min(1, 32 / len(places)) ** 0.25
    row = []
    for counts, length in ((window, 1), (before, side), (after, side)):
        excess = np.maximum(0, np.cbrt(counts) - np.cbrt(shares * counts.sum()))
        row.extend(length * excess / (np.linalg.norm(excess) or 1))
    marked = f"<{word}>"
    grams = {marked[at : at + n] for n in (3, 4, 5) for at in range(len(marked) - n + 1)}
    known = [ngrams.index(gram) for gram in grams if gram in ngrams]
    rows = arrays["ngram_rows"][known].astype(int)
    spelling = arrays["ngram_idf"][known] * arrays["ngram_weights_scales"][rows]
    return (
        (row * arrays["weights_scales"]) @ arrays["weights"],
        spelling @ arrays["ngram_weights"][rows],
    )


def test_the_files_mean_what_the_manual_says(world, files):
    lines, folder = world.lines[:2000], files / "map"
    full, plain = (cb.load(folder).induce(lines, spelling=spelt) for spelt in (True, False))
    centre = np.load(folder / "centre.npy")
    length = json.loads((folder / "meta.json").read_text())["meta"]["map"]["length"]
    for word in full.words[::5]:
        context, spelling = by_the_manual(folder, lines, word)
        step = np.roots([context @ context, 2 * context @ centre, centre @ centre - 1]).max()
        np.testing.assert_allclose(plain[word] / length, centre + step * context, atol=0.01)
        parts = np.column_stack([context, spelling])
        mix, [left_over], *_ = np.linalg.lstsq(parts, full[word] / length - centre)
        assert mix.min() > 0
        assert left_over < 1e-3


@given(st.integers(1, 700), st.sampled_from([0, 0.001, 0.1, 1]), st.integers(0, 99))
def test_rows_read_back_as_they_were_written(tmp_path_factory, words, density, seed):
    vocab = Vocabulary([f"w{number}" for number in range(words)], np.ones(words, np.int64))
    features = Features(vocab, np.ones(words), ContextSpec(), None, min(words, 9))
    rows = sparse.random_array((words, len(features.column_words)), density=density, rng=seed)
    rows, path = rows.tocsr(), tmp_path_factory.mktemp("rows") / "map"
    rows.data = LEVELS[(rows.data * 256).astype(int)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("countbridge._bridge.stored._ENTRIES_AT_ONCE", 5000)
        with write_folder(path, MAP) as folder:
            _write_rows(folder, rows, features)
        assert not (_read_rows(read_folder(path, MAP), features) != rows).nnz


def test_a_loaded_map_is_the_saved_one_and_can_be_saved_over_itself(world, bridge, tmp_path):
    bridge.save(tmp_path / "map")
    cb.load(tmp_path / "map").save(tmp_path / "map")
    loaded = cb.load(tmp_path / "map")
    assert np.array_equal(loaded.induce(world.lines).vectors, bridge.induce(world.lines).vectors)
    assert loaded.quality.equals(bridge.quality)
    assert {file.suffix for file in (tmp_path / "map").iterdir()} == {".json", ".npy"}


def test_version_1_still_gives_the_same_vectors():
    induced = cb.load(VERSION_1).induce(SAMPLE["lines"])
    assert induced.words == SAMPLE["words"]
    np.testing.assert_allclose(induced.vectors, SAMPLE["vectors"], atol=1e-4)
    np.testing.assert_allclose(induced.table["expected_cosine"], SAMPLE["cosines"], atol=1e-4)


def test_a_later_version_asks_for_an_upgrade(tmp_path):
    manifest = shutil.copytree(VERSION_1, tmp_path / "map") / "meta.json"
    manifest.write_text(manifest.read_text().replace('"version": 1', '"version": 99'))
    with pytest.raises(cb.CountbridgeError, match="upgrade"):
        cb.load(tmp_path / "map")


def test_any_damaged_file_is_named(tmp_path):
    folder, rng = shutil.copytree(VERSION_1, tmp_path / "map"), random.Random(0)
    for file in sorted(folder.iterdir()):
        whole = file.read_bytes()
        at = rng.choice([at for at, byte in enumerate(whole) if not chr(byte).isspace()])
        flipped = whole[:at] + bytes([whole[at] ^ 0x40]) + whole[at + 1 :]
        for damaged in (flipped, whole[:at], b"", None):
            file.unlink() if damaged is None else file.write_bytes(damaged)
            with pytest.raises(cb.CountbridgeError, match=file.name):
                cb.load(folder)
        file.write_bytes(whole)


def mutated_json(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.1:
            del value[key]
        else:
            value[key] = mutated_json(value[key], rng)
        return value
    return rng.choice([None, -1, 0, 3, 0.5, 10**30, math.nan, True, "", "x", "dirty", [], {}, [[]]])


def mutated_array(array, rng):
    changed = array.copy()
    changed.flat[rng.randrange(array.size)] = np.array(rng.choice([-1, 0, 60_000])).astype(
        array.dtype
    )
    options = [array[1:], array[:0], array[None], array[::-1], array * 0, array + np.nan, changed]
    retyped = [array.astype(kind) for kind in ("f8", "f2", ">f4", "i1", "u8", "U3", "c8", "?")]
    return rng.choice(options + retyped)


@pytest.mark.parametrize("version", [1, MAP.version])
@pytest.mark.slow
def test_fuzzed_maps_with_valid_checksums_work_or_give_one_error(tmp_path, version):
    rng, refused, whole = random.Random(0), 0, VERSION_1
    if version > 1:
        small, whole = make_world(stems=40, dimensions=4, lines=120), tmp_path / "whole"
        cb.fit(small.lines, small.known).save(whole)
    members = sorted(file for file in whole.iterdir() if file.name != "meta.json")
    for _ in range(200):
        with warnings.catch_warnings(action="ignore"), pytest.MonkeyPatch.context() as patch:
            patch.setattr("os.fsync", lambda _: None)
            with write_folder(tmp_path / "map", MAP) as folder:
                folder.meta = json.loads((whole / "meta.json").read_text())["meta"]
                for file in members:
                    shutil.copy(file, folder.path)
                file = rng.choice(members)
                if rng.random() < 0.4:
                    folder.meta = mutated_json(folder.meta, rng)
                elif file.suffix == ".json":
                    folder.json(file.stem, mutated_json(json.loads(file.read_text()), rng))
                else:
                    folder.array(file.stem, mutated_array(np.load(file), rng))
            try:
                bridge = cb.load(tmp_path / "map")
            except cb.CountbridgeError as error:
                refused += str(tmp_path) in str(error)
                continue
            with contextlib.suppress(cb.CountbridgeError):
                assert np.isfinite(bridge.induce(SAMPLE["lines"]).vectors).all()
                bridge.explain(dimension=0)
                bridge.explain(word=SAMPLE["lines"][0][0])
    assert 100 < refused < 200


@pytest.mark.parametrize(
    ("context", "weight"),
    [(ContextSpec(), WeightSpec("log")), (ContextSpec(3, "linear"), WeightSpec("ppmi", cds=0.75))],
)
def test_a_study_map_predicts_with_its_intercept_and_bounds(world, tmp_path, context, weight):
    tokens = tokenize_corpus(world.lines)
    vocab = build_vocabulary(tokens, 1)
    counts, scale = count_cooccurrences(tokens, vocab, context), weight_scale(context)
    source = weigh(counts, scale, weight)
    targets = np.array([world.truth[word] for word in vocab.words])
    rows = np.arange(len(vocab))
    train, held_out = rows[rows % 4 > 0], rows[::4]
    weights = cb.solve(source[train], targets[train], l2=0.1, solver="exact")
    intercept = np.full(targets.shape[1], 0.02, np.float32)
    bounds = np.quantile(source @ weights, [0.1, 0.9], axis=0).astype(np.float32)
    write_fit(tmp_path / "fit", [(4, LinearMap(weights, intercept, bounds))], 0.1, 4)
    none = rows[:0]
    problem = PairProblem(source, targets, WordSplit(train, held_out, none, none, none, len(rows)))
    features = Features(vocab, column_totals(counts), context, weight)
    fitted = map_from_fit(problem, read_fit(tmp_path / "fit"), rows, features, TextSpec())
    write_map(tmp_path / "map", fitted)
    assert np.array_equal(np.load(tmp_path / "map/weights.npy"), weights)
    bridge, word = cb.load(tmp_path / "map"), vocab.words[40]
    induced, unclipped = bridge.induce(world.lines, [word]), (source @ weights)[40] + intercept
    direct = unclipped.clip(*bounds)
    assert np.any(direct != unclipped)
    length = np.median(np.linalg.norm(targets, axis=1))
    np.testing.assert_allclose(induced[word], length * direct / np.linalg.norm(direct), atol=1e-4)
    np.testing.assert_allclose(bridge.explain(word=word)["vector"].sum(), induced[word], atol=1e-4)
    assert induced.table["expected_cosine"][0] == pytest.approx(world.cosines(induced)[0], abs=0.15)
    once = bridge.induce([[vocab.words[0], "fresh"]], ["fresh"])
    assert once.table["expected_cosine"].isna().all()  # no held-out word was as rare
