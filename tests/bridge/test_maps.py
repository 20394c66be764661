"""Tests of saved maps: the documented format, old versions, damaged files and workflow maps."""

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
from countbridge._bridge.features import VALUE_LEVELS
from countbridge._bridge.fit import map_from_fit
from countbridge._bridge.model import FeatureSpec
from countbridge._bridge.stored import MAP, _read_rows, _write_rows, write_map
from countbridge._counting.cooccurrence import count_cooccurrences, weight_scale
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._counting.weighting import apply_weighting, column_totals
from countbridge._io.folders import read_folder, write_folder
from countbridge._solvers.linear_map import LinearMap, read_fit, write_fit
from countbridge._studies.bollegala.pair import PairProblem, WordSplit
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import Vocabulary, build_vocabulary

# Fitted on make_world(stems=40, dimensions=4, lines=120). Never regenerate it; add a fixture for a
# new version instead.
VERSION_1 = Path(__file__).parents[1] / "released" / "data" / "map_v1"
SAMPLE = json.loads(VERSION_1.with_suffix(".json").read_text())


def predict_from_files(folder, lines, word):
    """Compute the context and subword predictions from the files, as the manual defines them."""
    arrays = {file.stem: np.load(file).astype(float) for file in folder.glob("*.npy")}
    contexts, ngrams = (
        json.loads((folder / f"{n}.json").read_text()) for n in ("contexts", "ngrams")
    )
    window, before, after = np.zeros((3, len(contexts)))
    occurrences = [(line, i) for line in lines for i, token in enumerate(line) if token == word]
    for line, i in occurrences:
        for j, token in enumerate(line):
            if token != word and token in contexts and abs(i - j) <= 15:
                window[contexts.index(token)] += 1 / abs(i - j)
                before[contexts.index(token)] += j == i - 1
                after[contexts.index(token)] += j == i + 1
    context_probs = arrays["totals"] / arrays["totals"].sum()
    side_norm = 0.3 * min(1, 32 / len(occurrences)) ** 0.25
    row = []
    for counts, norm in ((window, 1), (before, side_norm), (after, side_norm)):
        excess = np.maximum(0, np.cbrt(counts) - np.cbrt(context_probs * counts.sum()))
        row.extend(norm * excess / (np.linalg.norm(excess) or 1))
    padded = f"<{word}>"
    grams = {padded[i : i + n] for n in (3, 4, 5) for i in range(len(padded) - n + 1)}
    known = [ngrams.index(gram) for gram in grams if gram in ngrams]
    rows = arrays["ngram_rows"][known].astype(int)
    spelling = arrays["ngram_idf"][known] * arrays["ngram_weights_scales"][rows]
    return (
        (row * arrays["weights_scales"]) @ arrays["weights"],
        spelling @ arrays["ngram_weights"][rows],
    )


def test_files_match_the_documented_format(world, files):
    lines, folder = world.lines[:2000], files / "map"
    with_subwords, context_only = (
        cb.load(folder).induce(lines, spelling=use_subwords) for use_subwords in (True, False)
    )
    centre = np.load(folder / "centre.npy")
    median_norm = json.loads((folder / "meta.json").read_text())["meta"]["map"]["length"]
    for word in with_subwords.words[::5]:
        context, subword = predict_from_files(folder, lines, word)
        step = np.roots([context @ context, 2 * context @ centre, centre @ centre - 1]).max()
        np.testing.assert_allclose(
            context_only[word] / median_norm, centre + step * context, atol=0.01
        )
        parts = np.column_stack([context, subword])
        mix, [residual], *_ = np.linalg.lstsq(parts, with_subwords[word] / median_norm - centre)
        assert mix.min() > 0
        assert residual < 1e-3


@given(st.integers(1, 700), st.sampled_from([0, 0.001, 0.1, 1]), st.integers(0, 99))
def test_source_rows_round_trip(tmp_path_factory, n_words, density, seed):
    vocab = Vocabulary([f"w{i}" for i in range(n_words)], np.ones(n_words, np.int64))
    feature_spec = FeatureSpec(vocab, np.ones(n_words), ContextSpec(), None, min(n_words, 9))
    rows = sparse.random_array(
        (n_words, len(feature_spec.column_word_ids)), density=density, rng=seed
    )
    rows, path = rows.tocsr(), tmp_path_factory.mktemp("rows") / "map"
    rows.data = VALUE_LEVELS[(rows.data * 256).astype(int)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("countbridge._bridge.stored._BATCH_ENTRIES", 5000)
        with write_folder(path, MAP) as folder:
            _write_rows(folder, rows, feature_spec)
        assert not (_read_rows(read_folder(path, MAP), feature_spec) != rows).nnz


def test_map_round_trips_and_overwrites_itself(world, bridge, tmp_path):
    bridge.save(tmp_path / "map")
    cb.load(tmp_path / "map").save(tmp_path / "map")
    loaded = cb.load(tmp_path / "map")
    assert np.array_equal(loaded.induce(world.lines).vectors, bridge.induce(world.lines).vectors)
    assert loaded.quality.equals(bridge.quality)
    assert {file.suffix for file in (tmp_path / "map").iterdir()} == {".json", ".npy"}


def test_version_1_map_gives_unchanged_vectors():
    induced = cb.load(VERSION_1).induce(SAMPLE["lines"])
    assert induced.words == SAMPLE["words"]
    np.testing.assert_allclose(induced.vectors, SAMPLE["vectors"], atol=1e-4)
    np.testing.assert_allclose(induced.table["expected_cosine"], SAMPLE["cosines"], atol=1e-4)


def test_newer_format_version_asks_for_upgrade(tmp_path):
    manifest = shutil.copytree(VERSION_1, tmp_path / "map") / "meta.json"
    manifest.write_text(manifest.read_text().replace('"version": 1', '"version": 99'))
    with pytest.raises(cb.CountbridgeError, match="upgrade"):
        cb.load(tmp_path / "map")


def test_error_names_any_damaged_file(tmp_path):
    folder, rng = shutil.copytree(VERSION_1, tmp_path / "map"), random.Random(0)
    for file in sorted(folder.iterdir()):
        intact = file.read_bytes()
        position = rng.choice([i for i, byte in enumerate(intact) if not chr(byte).isspace()])
        flipped = intact[:position] + bytes([intact[position] ^ 0x40]) + intact[position + 1 :]
        for damaged in (flipped, intact[:position], b"", None):
            file.unlink() if damaged is None else file.write_bytes(damaged)
            with pytest.raises(cb.CountbridgeError, match=file.name):
                cb.load(folder)
        file.write_bytes(intact)


def mutate_json(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.1:
            del value[key]
        else:
            value[key] = mutate_json(value[key], rng)
        return value
    return rng.choice([None, -1, 0, 3, 0.5, 10**30, math.nan, True, "", "x", "dirty", [], {}, [[]]])


def mutate_array(array, rng):
    changed = array.copy()
    changed.flat[rng.randrange(array.size)] = np.array(rng.choice([-1, 0, 60_000])).astype(
        array.dtype
    )
    options = [array[1:], array[:0], array[None], array[::-1], array * 0, array + np.nan, changed]
    retyped = [array.astype(kind) for kind in ("f8", "f2", ">f4", "i1", "u8", "U3", "c8", "?")]
    return rng.choice(options + retyped)


@pytest.mark.parametrize("version", [1, MAP.version])
@pytest.mark.slow
def test_fuzzed_maps_work_or_raise_countbridge_error(tmp_path, version):
    """The mutated files have valid checksums, so only the content checks can reject them."""
    rng, n_rejected, intact = random.Random(0), 0, VERSION_1
    if version > 1:
        small, intact = make_world(stems=40, dimensions=4, lines=120), tmp_path / "whole"
        cb.fit(small.lines, small.known).save(intact)
    members = sorted(file for file in intact.iterdir() if file.name != "meta.json")
    for _ in range(200):
        with warnings.catch_warnings(action="ignore"), pytest.MonkeyPatch.context() as patch:
            patch.setattr("os.fsync", lambda _: None)
            with write_folder(tmp_path / "map", MAP) as folder:
                folder.meta = json.loads((intact / "meta.json").read_text())["meta"]
                for file in members:
                    shutil.copy(file, folder.path)
                file = rng.choice(members)
                if rng.random() < 0.4:
                    folder.meta = mutate_json(folder.meta, rng)
                elif file.suffix == ".json":
                    folder.json(file.stem, mutate_json(json.loads(file.read_text()), rng))
                else:
                    folder.array(file.stem, mutate_array(np.load(file), rng))
            try:
                bridge = cb.load(tmp_path / "map")
            except cb.CountbridgeError as error:
                n_rejected += str(tmp_path) in str(error)
                continue
            with contextlib.suppress(cb.CountbridgeError):
                assert np.isfinite(bridge.induce(SAMPLE["lines"]).vectors).all()
                bridge.explain(dimension=0)
                bridge.explain(word=SAMPLE["lines"][0][0])
    assert 100 < n_rejected < 200


@pytest.mark.parametrize(
    ("context", "weight"),
    [(ContextSpec(), WeightSpec("log")), (ContextSpec(3, "linear"), WeightSpec("ppmi", cds=0.75))],
)
def test_study_map_applies_intercept_and_bounds(world, tmp_path, context, weight):
    tokens = tokenize_corpus(world.lines)
    vocab = build_vocabulary(tokens, 1)
    counts, scale = count_cooccurrences(tokens, vocab, context), weight_scale(context)
    source = apply_weighting(counts, scale, weight)
    targets = np.array([world.truth[word] for word in vocab.words])
    rows = np.arange(len(vocab))
    train, held_out = rows[rows % 4 > 0], rows[::4]
    weights = cb.solve(source[train], targets[train], l2=0.1, solver="exact")
    intercept = np.full(targets.shape[1], 0.02, np.float32)
    bounds = np.quantile(source @ weights, [0.1, 0.9], axis=0).astype(np.float32)
    write_fit(tmp_path / "fit", [(4, LinearMap(weights, intercept, bounds))], 0.1, 4)
    no_rows = rows[:0]
    problem = PairProblem(
        source, targets, WordSplit(train, held_out, no_rows, no_rows, no_rows, len(rows))
    )
    feature_spec = FeatureSpec(vocab, column_totals(counts), context, weight)
    fitted = map_from_fit(problem, read_fit(tmp_path / "fit"), rows, feature_spec, TextSpec())
    write_map(tmp_path / "map", fitted)
    assert np.array_equal(np.load(tmp_path / "map/weights.npy"), weights)
    bridge, word = cb.load(tmp_path / "map"), vocab.words[40]
    induced, unclipped = bridge.induce(world.lines, [word]), (source @ weights)[40] + intercept
    clipped = unclipped.clip(*bounds)
    assert np.any(clipped != unclipped)
    median_norm = np.median(np.linalg.norm(targets, axis=1))
    np.testing.assert_allclose(
        induced[word], median_norm * clipped / np.linalg.norm(clipped), atol=1e-4
    )
    np.testing.assert_allclose(bridge.explain(word=word)["vector"].sum(), induced[word], atol=1e-4)
    assert induced.table["expected_cosine"][0] == pytest.approx(world.cosines(induced)[0], abs=0.15)
    seen_once = bridge.induce([[vocab.words[0], "fresh"]], ["fresh"])
    assert seen_once.table["expected_cosine"].isna().all()  # rarer than every held-out word
