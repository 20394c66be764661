import shutil

import numpy as np
import pytest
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
    induced = bridge.induce([[context.upper(), word.title()], [word, context]], [word.upper()])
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
    monkeypatch.setattr("countbridge._bridge.induce._CHUNK_TOKENS", 9000)
    monkeypatch.setattr("countbridge._bridge.induce._WORDS_AT_ONCE", 2)
    some = bridge.induce(world.lines, whole.words[4::-1])
    assert np.array_equal(some.vectors, whole.vectors[4::-1])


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
    assert out.splitlines()[0] == "word\toccurrences\tevidence\texpected_cosine"
    loaded = KeyedVectors.load_word2vec_format(tmp_path / name, binary=name.endswith("bin"))
    assert loaded.index_to_key == world.known.words + world.new_words
    assert np.array_equal(loaded.vectors[: len(world.known)], world.known.vectors)


def test_extending_another_space_is_caught(world, bridge):
    words, vectors = world.known.words, world.known.vectors
    with pytest.raises(cb.CountbridgeError, match="has 5 dimensions"):
        bridge.induce(world.lines, extend=cb.Space(words, vectors[:, :5]))
    with pytest.warns(cb.CountbridgeWarning, match="not the one that the map was fitted to"):
        bridge.induce(world.lines, extend=cb.Space(words, vectors[:, ::-1]))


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
