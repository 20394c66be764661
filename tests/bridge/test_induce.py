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


def test_new_words_are_those_without_a_vector(world, bridge):
    induced = bridge.induce(world.lines)
    counts = {word: sum(line.count(word) for line in world.lines) for word in world.new_words}
    assert dict(zip(induced.words, induced.table["occurrences"], strict=True)) == counts
    frequent = {word for word, count in counts.items() if count >= 80}
    assert set(bridge.induce(world.lines, min_count=80).words) == frequent


def test_vectors_mix_with_the_old_ones(world, bridge):
    old, new = world.known.vectors, bridge.induce(world.lines).vectors
    typical = np.median(np.linalg.norm(old, axis=1))
    np.testing.assert_allclose(np.linalg.norm(new, axis=1), typical, rtol=1e-4)
    centre = old.mean(axis=0)
    assert np.mean(new @ centre) == pytest.approx(np.mean(old @ centre), rel=0.25)


def test_expected_cosines_come_true():
    world = make_world(stems=900, lines=6000)
    bridge, new = cb.fit(world.lines, world.known, spelling=False), set(world.new_words)
    seen = {word: [line for line in world.lines if word in line] for word in world.new_words}
    for occurrences in (1, 3, 8):
        words = [word for word, lines in seen.items() if len(lines) >= occurrences]
        text = [
            [token if token == word or token not in new else "?" for token in line]
            for word in words
            for line in seen[word][:occurrences]
        ]
        induced = bridge.induce(text, words)
        expected = induced.table["expected_cosine"].mean()
        assert world.cosines(induced).mean() == pytest.approx(expected, abs=0.05)


def test_a_word_without_evidence_is_reported_and_has_no_vector(world, bridge):
    seen, alone, absent = world.new_words[:3]
    text = [[world.known.words[0], seen, "λόγος"], [alone], ["ξένος", "άλλος"]]
    with pytest.warns(cb.CountbridgeWarning, match=f"no vector for '{absent}', 'ξένος'"):
        induced = bridge.induce(text, [seen, "λόγος", alone, absent, "ξένος", seen])
    assert induced.words == [seen, "λόγος", alone]
    evidence = ["context+spelling", "context", "spelling", "none", "none"]
    assert induced.table["evidence"].tolist() == evidence
    assert induced.table["expected_cosine"].isna().tolist() == [False] * 3 + [True] * 2


def test_listed_words_keep_their_spelling_and_match_any_case(world, bridge):
    word, context = world.new_words[0], world.known.words[0]
    induced = bridge.induce([[context.upper(), word.title()], [context, word]], [word.upper()])
    assert induced.table["occurrences"].tolist() == [2]
    same = bridge.induce([[context, word]] * 2, [word])
    assert np.array_equal(induced[word.upper()], same[word])


def test_a_map_of_tokenised_text_keeps_case_and_punctuation(world, tmp_path):
    def marked(word):
        return f"{word.title()}/N"

    text = write_lines(tmp_path / "text.txt", [list(map(marked, line)) for line in world.lines])
    vectors = cb.Space(map(marked, world.known.words), world.known.vectors)
    bridge = cb.fit(text, vectors, tokenized=True, spelling=False)
    assert set(bridge.induce(text).words) == set(map(marked, world.new_words))


def test_a_vector_does_not_depend_on_chunks_or_other_words(world, bridge, monkeypatch):
    whole = bridge.induce(world.lines)
    monkeypatch.setattr("countbridge._bridge.phrases._CHUNK_TOKENS", 9000)
    monkeypatch.setattr("countbridge._bridge.phrases.CHUNK_IN_MEMORY", 9000)
    monkeypatch.setattr("countbridge._counting.kernels.BLOCK_ENTRIES", 5000)
    monkeypatch.setattr("countbridge._bridge.induce._WORDS_AT_ONCE", 2)
    some = bridge.induce(world.lines, whole.words[4::-1])
    assert np.array_equal(some.vectors, whole.vectors[4::-1])


def test_spelling_can_be_left_out_of_any_map(world, bridge):
    old = cb.load(VERSION_1)
    for each, lines in ((bridge, world.lines), (old, SAMPLE["lines"])):
        word = each.induce(lines).words[0]
        renamed = [["λόγος" if token == word else token for token in line] for line in lines]
        plain = each.induce(lines, [word], spelling=False)
        assert plain.table["evidence"].tolist() == ["context"]
        np.testing.assert_allclose(plain[word], each.induce(renamed)["λόγος"], atol=1e-5)


def test_kin_are_trusted_and_chance_letters_less_so(world, bridge, monkeypatch):
    rng, letters = np.random.default_rng(0), list("bcdfghjklmnpqrstvwxz")
    codes = {word: "".join(rng.choice(letters, 4)) for word in world.new_words}
    lines = [[codes.get(word, word) for word in line] for line in world.lines[:400]]
    words = {code: word for word, code in codes.items()}
    kin, wary = bridge.induce(world.lines[:400]), bridge.induce(lines)
    assert set(kin.table["evidence"]) == {"context+spelling"}
    assert (wary.table["evidence"] == "context").mean() > 0.5
    monkeypatch.setattr("countbridge._bridge.calibration.spelling_trust", lambda *_: 1)
    with_trust, without = (
        world.cosines(cb.Space(map(words.get, found.words), found.vectors)).mean()
        for found in (wary, bridge.induce(lines))
    )
    assert with_trust > without + 0.005


def test_a_minimum_keeps_the_row_and_drops_the_vector(world, files, command, tmp_path):
    text = write_lines(tmp_path / "text.txt", world.lines[:200])
    expected = cb.load(files / "map").induce(text, spelling=False).table.set_index("word")
    least = expected["expected_cosine"].mean()
    arguments = "induce", files / "map", "--corpus", text, "--new-words", "--no-spelling"
    arguments += "--out", tmp_path / "new.txt", "--min-expected-cosine"
    table = pd.read_table(StringIO(command(*arguments, least)[1]))
    good = expected.index[expected["expected_cosine"] >= least].tolist()
    assert table["word"].tolist() == expected.index.tolist()
    assert table["word"][table["kept"]].tolist() == good
    for bad, message in ((1, "no word reaches"), (40, "from -1 to 1"), ("nan", "from -1 to 1")):
        assert message in command(*arguments, bad)[2]
    assert cb.read_vectors(tmp_path / "new.txt").words == good


def test_the_nearest_old_words_are_gensims(world, bridge):
    old, induced = world.known.to_gensim(), bridge.induce(world.lines, extend=world.known)
    for word, nearest in zip(induced.table["word"], induced.table["nearest"], strict=True):
        assert nearest.split(", ") == [w for w, _ in old.similar_by_vector(induced[word], topn=3)]
    from_the_map = bridge.induce(world.lines).table["nearest"]
    assert (from_the_map == induced.table["nearest"]).mean() > 0.8  # its copy is rounded


def test_a_phrase_is_induced_as_if_it_were_one_word(world, bridge):
    word = world.new_words[0]
    lines = [" ".join(line).replace(word, "new york").split() for line in world.lines]
    found = bridge.induce([*lines, ["york", "new"], ["new"], ["york"]], ["New York"])
    whole = bridge.induce(world.lines, [word], spelling=False)
    assert found.table["occurrences"].tolist() == whole.table["occurrences"].tolist()
    np.testing.assert_allclose(found["New York"], whole[word], atol=1e-5)


def test_variants_are_induced_as_if_they_were_one_word(world, bridge):
    word = world.new_words[0]
    lines = [
        ["λόγος" if token == word and number % 4 == 0 else token for token in line]
        for number, line in enumerate(world.lines)
    ]
    entry = f"λόγος | {word}|absent"
    found, whole = bridge.induce(lines, [entry]), bridge.induce(world.lines, [word])
    assert found.table["occurrences"].tolist() == whole.table["occurrences"].tolist()
    np.testing.assert_allclose(found[entry], whole[word], atol=1e-5)


def test_after_extending_cased_vectors_every_token_is_a_key(world, files, command, tmp_path):
    cased = [word.title() if row % 3 else word for row, word in enumerate(world.known.words)]
    cb.write_vectors(cb.Space(cased, world.known.vectors), tmp_path / "cased.txt")
    status, _, said = command(
        *("induce", files / "map", "--corpus", files / "text.txt", "--new-words"),
        *("--extend", tmp_path / "cased.txt", "--out", tmp_path / "all.txt"),
    )
    loaded = KeyedVectors.load_word2vec_format(tmp_path / "all.txt")
    tokens = [word for line in world.lines for word in line]
    assert status == 0
    assert all(word in loaded for word in tokens)
    assert np.array_equal(loaded[cased[1].lower()], loaded[cased[1]])
    for unit, items in (("tokens", tokens), ("words", list(set(tokens)))):
        before = np.isin(items, cased).mean()
        assert f"{len(items):,} {unit}: {before:.1%} had a vector before, and 100.0%" in said


def test_a_frame_is_a_corpus_and_a_series_gets_advice(world, bridge):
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


def test_results_can_be_sent_to_another_process(world, bridge):
    induced = bridge.induce(world.lines, extend=world.known)
    sent_bridge, sent = pickle.loads(pickle.dumps((bridge, induced)))
    assert np.array_equal(sent_bridge.induce(world.lines, extend=world.known).vectors, sent.vectors)
    assert sent.table.equals(induced.table)
    assert sent.coverage.equals(induced.coverage)


def test_words_must_be_a_list(world, bridge):
    for words in ("word", [1]):
        with pytest.raises(cb.CountbridgeError, match="list of strings"):
            bridge.induce(world.lines, words)
    assert len(bridge.induce(world.lines, [])) == 0


@pytest.mark.parametrize("name", ["all.txt", "all.bin"])
def test_extend_keeps_old_values_and_gensim_loads_it(world, files, command, tmp_path, name):
    old = world.known.words[0]
    words = write_lines(tmp_path / "words.txt", [[old], *([word] for word in world.new_words)])
    status, out, error = command(
        *("induce", files / "map", "--corpus", files / "text.txt", "--words", words),
        *("--extend", files / "vectors.txt", "--out", tmp_path / name),
    )
    assert status == 0
    assert f"kept the vectors that it has for '{old}'" in error
    assert out.splitlines()[0] == "word\toccurrences\tevidence\texpected_cosine\tnearest\tkept"
    loaded = KeyedVectors.load_word2vec_format(tmp_path / name, binary=name.endswith("bin"))
    assert loaded.index_to_key == world.known.words + world.new_words
    assert np.array_equal(loaded.vectors[: len(world.known)], world.known.vectors)


def test_extending_another_space_is_caught(world, bridge):
    words, vectors = world.known.words, world.known.vectors
    with pytest.raises(cb.CountbridgeError, match="has 5 dimensions"):
        bridge.induce(world.lines, extend=cb.Space(words, vectors[:, :5]))
    rare = [word for word in words if word not in bridge.fitted.anchors]
    others = {"not the one": (words, vectors[:, ::-1]), "not the one that": (words, 2 * vectors)}
    others |= {"vector for": (rare, vectors[: len(rare)]), "none of": (["a"], vectors[:1])}
    for message, other in others.items():
        with pytest.raises(cb.CountbridgeError, match=message):
            bridge.induce("never read.txt", extend=cb.Space(*other))
    part = cb.Space(rare, np.array([world.known[word] for word in rare], np.float16))
    assert len(bridge.induce(world.lines, extend=part)) == len(world.truth)


@pytest.mark.parametrize("written", ["U.S.", "R&D", "9/11", "bank_nn"])
def test_a_listed_word_is_cut_as_the_text_is(world, plain_bridge, written):
    word = world.new_words[0]
    texts = [{"text": " ".join(line).replace(word, written)} for line in world.lines]
    induced, plain = plain_bridge.induce(texts, [written]), plain_bridge.induce(world.lines, [word])
    assert induced.table["occurrences"][0] == plain.table["occurrences"][0]
    np.testing.assert_allclose(induced[written], plain[word], atol=1e-4)


def test_nothing_is_written_when_no_word_has_evidence(files, command, tmp_path):
    words = write_lines(tmp_path / "words.txt", [["absent"]])
    status, out, error = command(
        *("induce", files / "map", "--corpus", files / "text.txt", "--words", words),
        *("--out", tmp_path / "new.txt"),
    )
    assert (status, out) == (1, "")
    assert "'absent'" in error
    assert not (tmp_path / "new.txt").exists()


def test_the_output_never_replaces_an_input(files, command, tmp_path):
    text = shutil.copy(files / "text.txt", tmp_path)
    status, _, error = command(
        "induce", files / "map", "--corpus", text, "--new-words", "--out", text
    )
    assert status == 1
    assert "would be lost" in error
    assert (tmp_path / "text.txt").read_bytes() == (files / "text.txt").read_bytes()
