"""The saved map: its documented meaning, older versions, damage, and the workflow's maps."""

import contextlib
import json
import math
import random
import shutil
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import countbridge as cb
from countbridge._bridge.fitted import Features
from countbridge._bridge.stored import MAP, write_map
from countbridge._counting.cooccurrence import count_cooccurrences, weight_scale
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._counting.weighting import column_totals, weigh
from countbridge._io.folders import write_folder
from countbridge._solvers.problem import Problem, Split
from countbridge._solvers.stored import read_fit, write_fit
from countbridge._studies.bollegala.saved_map import pair_map
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import build_vocabulary

# Fitted on make_world(stems=40, dimensions=4, lines=120). Never write it again: add a version.
VERSION_1 = Path(__file__).parents[1] / "released" / "data" / "map_v1"
SAMPLE = json.loads(VERSION_1.with_suffix(".json").read_text())


def by_the_manual(folder, lines, word):
    """The vector as docs/new-words.md defines it, from the files alone."""
    meta = json.loads((folder / "meta.json").read_text())["meta"]
    arrays = {file.stem: np.load(file).astype(float) for file in folder.glob("*.npy")}
    contexts, ngrams = (
        json.loads((folder / f"{n}.json").read_text()) for n in ("contexts", "ngrams")
    )
    counts = Counter()
    for line in lines:
        for at in (at for at, token in enumerate(line) if token == word):
            for other, token in enumerate(line):
                if token != word and token in contexts and abs(at - other) <= 10:
                    counts[contexts.index(token)] += 1 / abs(at - other)
    expected = arrays["totals"] / arrays["totals"].sum() * counts.total()
    context = sum(
        max(0, math.cbrt(count) - math.cbrt(expected[column])) * arrays["weights"][column]
        for column, count in counts.items()
    )
    marked = f"<{word}>"
    grams = {marked[at : at + n] for n in (3, 4, 5) for at in range(len(marked) - n + 1)}
    rows = [ngrams.index(gram) for gram in grams if gram in ngrams]
    idf = arrays["ngram_idf"]
    norm = math.sqrt(np.sum(idf[rows] ** 2) + (len(grams) - len(rows)) * idf.max() ** 2)
    weight = np.interp(
        math.log1p(sum(line.count(word) for line in lines)),
        [math.log1p(band["occurrences"]) for band in meta["bands"]],
        [band["spelling_weight"] for band in meta["bands"]],
    )
    spelling = idf[rows] @ arrays["ngram_weights"][rows] / norm
    direction, centre = context / np.linalg.norm(context) + weight * spelling, arrays["centre"]
    step = np.roots([direction @ direction, 2 * direction @ centre, centre @ centre - 1]).max()
    return meta["map"]["length"] * (centre + step * direction)


def test_the_files_mean_what_the_manual_says(world, files):
    lines = world.lines[:700]
    induced = cb.load(files / "map").induce(lines)
    for word in induced.words[::9]:
        np.testing.assert_allclose(
            induced[word], by_the_manual(files / "map", lines, word), atol=1e-4
        )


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


def test_fuzzed_maps_with_valid_checksums_work_or_give_one_error(tmp_path):
    rng, refused = random.Random(0), 0
    members = sorted(file for file in VERSION_1.iterdir() if file.name != "meta.json")
    for _ in range(200):
        with warnings.catch_warnings(action="ignore"), pytest.MonkeyPatch.context() as patch:
            patch.setattr("os.fsync", lambda _: None)
            with write_folder(tmp_path / "map", MAP) as folder:
                folder.meta = json.loads((VERSION_1 / "meta.json").read_text())["meta"]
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
def test_a_study_map_predicts_along_its_row_times_c(world, tmp_path, context, weight):
    tokens = tokenize_corpus(world.lines)
    vocab = build_vocabulary(tokens, 1)
    counts, scale = count_cooccurrences(tokens, vocab, context), weight_scale(context)
    source = weigh(counts, scale, weight)
    targets = np.array([world.truth[word] for word in vocab.words])
    rows = np.arange(len(vocab))
    train, held_out = rows[rows % 4 > 0], rows[::4]
    weights = cb.solve(source[train], targets[train], l2=0.1, solver="exact")
    write_fit(tmp_path / "fit", [(4, weights)], 0.1, 4)
    problem = Problem(source, targets, Split(train, held_out, rows[:0]))
    features = Features(vocab, column_totals(counts), context, weight)
    write_map(tmp_path / "map", pair_map(problem, read_fit(tmp_path / "fit"), features, TextSpec()))
    assert np.array_equal(np.load(tmp_path / "map/weights.npy"), weights)
    bridge, word = cb.load(tmp_path / "map"), vocab.words[40]
    induced, direct = bridge.induce(world.lines, [word]), (source @ weights)[40]
    length = np.median(np.linalg.norm(targets, axis=1))
    np.testing.assert_allclose(induced[word], length * direct / np.linalg.norm(direct), atol=1e-4)
    np.testing.assert_allclose(bridge.explain(word=word)["vector"].sum(), induced[word], atol=1e-4)
    assert induced.table["expected_cosine"][0] == pytest.approx(world.cosines(induced)[0], abs=0.15)
    once = bridge.induce([[vocab.words[0], "fresh"]], ["fresh"])
    assert once.table["expected_cosine"].isna().all()  # no held-out word was as rare
