import pickle
import shutil
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from bridge.test_maps import SAMPLE, VERSION_1
from bridge.world import make_world, write_lines
from gensim.models import KeyedVectors

import countbridge as cb


def test_induce_defaults_to_all_oov_words(world, bridge):
    induced = bridge.induce(world.lines)
    counts = {word: sum(line.count(word) for line in world.lines) for word in world.oov_words}
    assert dict(zip(induced.words, induced.table["occurrences"], strict=True)) == counts
    frequent = {word for word, count in counts.items() if count >= 80}
    assert set(bridge.induce(world.lines, min_count=80).words) == frequent


def test_induced_vectors_match_pretrained_norm_and_centre(world, bridge):
    pretrained, induced = world.known.vectors, bridge.induce(world.lines).vectors
    median_norm = np.median(np.linalg.norm(pretrained, axis=1))
    np.testing.assert_allclose(np.linalg.norm(induced, axis=1), median_norm, rtol=1e-4)
    centre = pretrained.mean(axis=0)
    assert np.mean(induced @ centre) == pytest.approx(np.mean(pretrained @ centre), rel=0.25)


def test_expected_cosine_is_calibrated():
    world = make_world(stems=900, lines=6000)
    bridge, oov_words = cb.fit(world.lines, world.known, spelling=False), set(world.oov_words)
    lines_by_word = {
        word: [line for line in world.lines if word in line] for word in world.oov_words
    }
    for occurrences in (1, 3, 8):
        words = [word for word, lines in lines_by_word.items() if len(lines) >= occurrences]
        text = [
            [token if token == word or token not in oov_words else "?" for token in line]
            for word in words
            for line in lines_by_word[word][:occurrences]
        ]
        induced = bridge.induce(text, words)
        expected = induced.table["expected_cosine"].mean()
        assert world.cosines(induced).mean() == pytest.approx(expected, abs=0.05)


def test_word_without_evidence_warns_and_has_no_vector(world, bridge):
    seen, alone, absent = world.oov_words[:3]
    text = [[world.known.words[0], seen, "λόγος"], [alone], ["ξένος", "άλλος"]]
    with pytest.warns(cb.CountbridgeWarning, match=f"no vector for '{absent}', 'ξένος'"):
        induced = bridge.induce(text, [seen, "λόγος", alone, absent, "ξένος", seen])
    assert induced.words == [seen, "λόγος", alone]
    evidence = ["context+spelling", "context", "spelling", "none", "none"]
    assert induced.table["evidence"].tolist() == evidence
    assert induced.table["expected_cosine"].isna().tolist() == [False] * 3 + [True] * 2


def test_listed_words_match_any_case(world, bridge):
    word, context = world.oov_words[0], world.known.words[0]
    induced = bridge.induce([[context.upper(), word.title()], [context, word]], [word.upper()])
    assert induced.table["occurrences"].tolist() == [2]
    lowercase = bridge.induce([[context, word]] * 2, [word])
    assert np.array_equal(induced[word.upper()], lowercase[word])


def test_tokenized_map_keeps_case_and_punctuation(world, tmp_path):
    def add_tag(word):
        return f"{word.title()}/N"

    text = write_lines(tmp_path / "text.txt", [list(map(add_tag, line)) for line in world.lines])
    vectors = cb.Space(map(add_tag, world.known.words), world.known.vectors)
    bridge = cb.fit(text, vectors, tokenized=True, spelling=False)
    assert set(bridge.induce(text).words) == set(map(add_tag, world.oov_words))


def test_vector_is_independent_of_batching_and_other_words(world, bridge, monkeypatch):
    all_words = bridge.induce(world.lines)
    monkeypatch.setattr("countbridge._bridge.phrases._CHUNK_TOKENS", 9000)
    monkeypatch.setattr("countbridge._bridge.phrases.IN_MEMORY_CHUNK_SIZE", 9000)
    monkeypatch.setattr("countbridge._counting.kernels.BLOCK_ENTRIES", 5000)
    monkeypatch.setattr("countbridge._bridge.induce._BATCH_SIZE", 2)
    subset = bridge.induce(world.lines, all_words.words[4::-1])
    assert np.array_equal(subset.vectors, all_words.vectors[4::-1])


def test_subwords_can_be_disabled_for_any_map(world, bridge):
    legacy = cb.load(VERSION_1)
    for model, lines in ((bridge, world.lines), (legacy, SAMPLE["lines"])):
        word = model.induce(lines).words[0]
        renamed = [["λόγος" if token == word else token for token in line] for line in lines]
        context_only = model.induce(lines, [word], spelling=False)
        assert context_only.table["evidence"].tolist() == ["context"]
        np.testing.assert_allclose(context_only[word], model.induce(renamed)["λόγος"], atol=1e-5)


def test_subword_gate_suppresses_random_spellings(world, bridge, monkeypatch):
    rng, letters = np.random.default_rng(0), list("bcdfghjklmnpqrstvwxz")
    codes = {word: "".join(rng.choice(letters, 4)) for word in world.oov_words}
    lines = [[codes.get(word, word) for word in line] for line in world.lines[:400]]
    words = {code: word for word, code in codes.items()}
    regular, respelt = bridge.induce(world.lines[:400]), bridge.induce(lines)
    assert set(regular.table["evidence"]) == {"context+spelling"}
    assert (respelt.table["evidence"] == "context").mean() > 0.5
    monkeypatch.setattr("countbridge._bridge.calibration.subword_gate", lambda *_: 1)
    gated, ungated = (
        world.cosines(cb.Space(map(words.get, induced.words), induced.vectors)).mean()
        for induced in (respelt, bridge.induce(lines))
    )
    assert gated > ungated + 0.005


def test_min_expected_cosine_drops_vector_but_keeps_row(world, files, command, tmp_path):
    text = write_lines(tmp_path / "text.txt", world.lines[:200])
    expected = cb.load(files / "map").induce(text, spelling=False).table.set_index("word")
    threshold = expected["expected_cosine"].mean()
    arguments = "induce", files / "map", "--corpus", text, "--new-words", "--no-spelling"
    arguments += "--out", tmp_path / "new.txt", "--min-expected-cosine"
    table = pd.read_table(StringIO(command(*arguments, threshold)[1]))
    kept = expected.index[expected["expected_cosine"] >= threshold].tolist()
    assert table["word"].tolist() == expected.index.tolist()
    assert table["word"][table["kept"]].tolist() == kept
    for bad, message in ((1, "no word reaches"), (40, "from -1 to 1"), ("nan", "from -1 to 1")):
        assert message in command(*arguments, bad)[2]
    assert cb.read_vectors(tmp_path / "new.txt").words == kept


def test_nearest_known_words_match_gensim(world, bridge):
    keyed_vectors, induced = world.known.to_gensim(), bridge.induce(world.lines, extend=world.known)
    for word, nearest in zip(induced.table["word"], induced.table["nearest"], strict=True):
        assert nearest.split(", ") == [
            w for w, _ in keyed_vectors.similar_by_vector(induced[word], topn=3)
        ]
    nearest_in_map = bridge.induce(world.lines).table["nearest"]
    # The map's copy of the vectors is quantised, so a few lists differ.
    assert (nearest_in_map == induced.table["nearest"]).mean() > 0.8


def test_phrase_is_induced_like_a_single_word(world, bridge):
    word = world.oov_words[0]
    lines = [" ".join(line).replace(word, "new york").split() for line in world.lines]
    phrase = bridge.induce([*lines, ["york", "new"], ["new"], ["york"]], ["New York"])
    single = bridge.induce(world.lines, [word], spelling=False)
    assert phrase.table["occurrences"].tolist() == single.table["occurrences"].tolist()
    np.testing.assert_allclose(phrase["New York"], single[word], atol=1e-5)


def test_variants_are_induced_like_a_single_word(world, bridge):
    word = world.oov_words[0]
    lines = [
        ["λόγος" if token == word and i % 4 == 0 else token for token in line]
        for i, line in enumerate(world.lines)
    ]
    entry = f"λόγος | {word}|absent"
    pooled, single = bridge.induce(lines, [entry]), bridge.induce(world.lines, [word])
    assert pooled.table["occurrences"].tolist() == single.table["occurrences"].tolist()
    np.testing.assert_allclose(pooled[entry], single[word], atol=1e-5)


def test_extending_cased_vectors_covers_every_token(world, files, command, tmp_path):
    cased = [word.title() if row % 3 else word for row, word in enumerate(world.known.words)]
    cb.write_vectors(cb.Space(cased, world.known.vectors), tmp_path / "cased.txt")
    status, _, stderr = command(
        *("induce", files / "map", "--corpus", files / "text.txt", "--new-words"),
        *("--extend", tmp_path / "cased.txt", "--out", tmp_path / "all.txt"),
    )
    loaded = KeyedVectors.load_word2vec_format(tmp_path / "all.txt")
    tokens = [word for line in world.lines for word in line]
    assert status == 0
    assert all(word in loaded for word in tokens)
    assert np.array_equal(loaded[cased[1].lower()], loaded[cased[1]])
    for unit, items in (("tokens", tokens), ("distinct words", list(set(tokens)))):
        before = np.isin(items, cased).mean()
        assert f"{len(items):,} {unit}: {before:.1%} had a vector before, and 100.0%" in stderr


def test_data_frame_is_accepted_but_raw_strings_raise(world, bridge):
    texts = [" ".join(line).title() + "." for line in world.lines[:300]]
    frame, expected = pd.DataFrame({"Body": [*texts, None]}), bridge.induce(world.lines[:300])
    assert np.array_equal(bridge.induce(frame, field="Body").vectors, expected.vectors)
    assert np.array_equal(
        bridge.induce(pd.Series(texts).map(cb.tokenize)).vectors, expected.vectors
    )
    for sentences in (texts, pd.Series(texts), np.array(texts), frame["Body"]):
        with pytest.raises(cb.CountbridgeError, match="DataFrame"):
            bridge.induce(sentences)
    with pytest.raises(cb.CountbridgeError, match="Body"):
        bridge.induce(frame, field="speech")


def test_bridge_and_induced_survive_pickling(world, bridge):
    induced = bridge.induce(world.lines, extend=world.known)
    bridge_copy, copy = pickle.loads(pickle.dumps((bridge, induced)))
    assert np.array_equal(bridge_copy.induce(world.lines, extend=world.known).vectors, copy.vectors)
    assert copy.table.equals(induced.table)
    assert copy.coverage.equals(induced.coverage)


def test_words_must_be_a_list_of_strings(world, bridge):
    for words in ("word", [1]):
        with pytest.raises(cb.CountbridgeError, match="list of strings"):
            bridge.induce(world.lines, words)
    assert len(bridge.induce(world.lines, [])) == 0


@pytest.mark.parametrize("name", ["all.txt", "all.bin"])
def test_extended_file_keeps_values_and_loads_in_gensim(world, files, command, tmp_path, name):
    known_word = world.known.words[0]
    words = write_lines(
        tmp_path / "words.txt", [[known_word], *([word] for word in world.oov_words)]
    )
    status, out, error = command(
        *("induce", files / "map", "--corpus", files / "text.txt", "--words", words),
        *("--extend", files / "vectors.txt", "--out", tmp_path / name),
    )
    assert status == 0
    assert f"kept the existing vectors for '{known_word}'" in error
    assert out.splitlines()[0] == "word\toccurrences\tevidence\texpected_cosine\tnearest\tkept"
    loaded = KeyedVectors.load_word2vec_format(tmp_path / name, binary=name.endswith("bin"))
    assert loaded.index_to_key == world.known.words + world.oov_words
    assert np.array_equal(loaded.vectors[: len(world.known)], world.known.vectors)


def test_extending_a_different_space_raises(world, bridge):
    words, vectors = world.known.words, world.known.vectors
    with pytest.raises(cb.CountbridgeError, match="has 5 dimensions"):
        bridge.induce(world.lines, extend=cb.Space(words, vectors[:, :5]))
    non_anchors = [word for word in words if word not in bridge.fitted.anchors]
    others = {"differs from": (words, vectors[:, ::-1]), "the map's copy": (words, 2 * vectors)}
    others |= {
        "vector for": (non_anchors, vectors[: len(non_anchors)]),
        "no words in common": (["a"], vectors[:1]),
    }
    for message, other in others.items():
        with pytest.raises(cb.CountbridgeError, match=message):
            bridge.induce("never read.txt", extend=cb.Space(*other))
    subset = cb.Space(
        non_anchors, np.array([world.known[word] for word in non_anchors], np.float16)
    )
    assert len(bridge.induce(world.lines, extend=subset)) == len(world.truth)


@pytest.mark.parametrize("written", ["U.S.", "R&D", "9/11", "bank_nn"])
def test_listed_word_is_tokenised_like_the_corpus(world, context_bridge, written):
    word = world.oov_words[0]
    texts = [{"text": " ".join(line).replace(word, written)} for line in world.lines]
    induced, expected = (
        context_bridge.induce(texts, [written]),
        context_bridge.induce(world.lines, [word]),
    )
    assert induced.table["occurrences"][0] == expected.table["occurrences"][0]
    np.testing.assert_allclose(induced[written], expected[word], atol=1e-4)


def test_nothing_is_written_without_evidence(files, command, tmp_path):
    words = write_lines(tmp_path / "words.txt", [["absent"]])
    status, out, error = command(
        *("induce", files / "map", "--corpus", files / "text.txt", "--words", words),
        *("--out", tmp_path / "new.txt"),
    )
    assert (status, out) == (1, "")
    assert "'absent'" in error
    assert not (tmp_path / "new.txt").exists()


def test_output_never_overwrites_the_corpus(files, command, tmp_path):
    text = shutil.copy(files / "text.txt", tmp_path)
    status, _, error = command(
        "induce", files / "map", "--corpus", text, "--new-words", "--out", text
    )
    assert status == 1
    assert "would be overwritten" in error
    assert (tmp_path / "text.txt").read_bytes() == (files / "text.txt").read_bytes()
