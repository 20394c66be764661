from collections import Counter

import numpy as np
import pytest
from bridge.world import write_lines
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import countbridge as cb
from countbridge._bridge.features import adjacent_counts, sample_occurrences, source_rows
from countbridge._bridge.model import Features
from countbridge._bridge.spelling import spelling_rows
from countbridge._bridge.stored import read_map
from countbridge._counting.cooccurrence import count_cooccurrences
from countbridge._counting.spec import ContextSpec
from countbridge._spaces.matching import Matching
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import build_vocabulary


def test_recovers_the_vectors_of_words_it_never_had(world, bridge, plain_bridge):
    full, plain = (
        world.cosines(each.induce(world.lines, world.new_words)) for each in (bridge, plain_bridge)
    )
    assert min(full.mean(), plain.mean()) > 0.9
    assert len(full) == len(world.new_words)


def test_the_papers_recipe_learns_too(world):
    bridge = cb.fit(world.lines, world.known, recipe="paper")
    induced = bridge.induce(world.lines, world.new_words)
    assert world.cosines(induced).mean() > 0.8
    assert set(induced.table["evidence"]) == {"context"}


def test_spelling_helps_most_when_a_word_is_rare(bridge, plain_bridge):
    full, plain = (each.quality.set_index("occurrences") for each in (bridge, plain_bridge))
    gain = full["cosine"] - plain["cosine"]
    assert gain[1] > 0.1
    assert gain[1] > gain[32] > -0.02
    assert plain["cosine"].is_monotonic_increasing
    assert 0 in full.index
    assert 0 not in plain.index


def test_quality_is_at_chance_when_vectors_are_random(world):
    """Were held-out words to leak into the fit, memorising them would score."""
    noise = np.random.default_rng(0).standard_normal(world.known.vectors.shape)
    doubled = [line + line for line in world.lines]  # each word is now its own context
    quality = cb.fit(doubled, cb.Space(world.known.words, noise)).quality
    assert quality["cosine"][quality["words"] > 40].abs().max() < 0.12


def test_the_same_map_for_any_threads_and_form_of_input(world, files, tmp_path):
    cb.fit(files / "text.txt", world.known.to_gensim(), threads=1).save(tmp_path / "a")
    cb.fit(iter(world.lines), files / "vectors.txt", threads=3).save(tmp_path / "b")
    manifests = {(folder / "meta.json").read_text() for folder in tmp_path.iterdir()}
    assert manifests == {(files / "map" / "meta.json").read_text()}


def test_the_map_of_spelling_is_the_ridge_regressions_closed_form(world, files):
    spelling = read_map(files / "map").spelling
    source = spelling_rows(world.known.words, spelling).toarray()
    targets = world.known.vectors / np.linalg.norm(world.known.vectors, axis=1, keepdims=True)
    targets -= np.load(files / "map" / "centre.npy")
    exact = source.T @ np.linalg.solve(source @ source.T + 0.5 * np.eye(len(source)), targets)
    found = spelling.weights.take(spelling.rows)
    sharpener = np.linalg.lstsq(exact, found)[0]
    assert np.linalg.norm(exact @ sharpener - found) < 0.03 * np.linalg.norm(found)


def test_fit_ends_with_advice_that_follows_the_scores(world, files, command, tmp_path):
    noise = np.random.default_rng(0).standard_normal(world.known.vectors.shape)
    cb.write_vectors(cb.Space(world.known.words, noise), tmp_path / "noise.txt")
    for vectors, grade in ((files / "vectors.txt", "good"), (tmp_path / "noise.txt", "poor")):
        inputs = "--corpus", files / "text.txt", "--vectors", vectors
        said = " ".join(command("fit", *inputs, "--out", tmp_path / grade)[1].split())
        band = cb.load(tmp_path / grade).quality.set_index("occurrences").loc[8]
        assert f"This map is {grade}." in said
        assert f"was {band['cosine']:.2f}, against {band['cosine_of_mean']:.2f}" in said
        assert "To improve it, add text" in said
        assert ("Contexts added little" in said) == (grade == "poor")


def test_the_case_rule():
    words = ["Paris", "paris", "PARIS", "NASA", "Nasa", "Don’t"]
    assert Matching(folded=True).rows(words) == {"paris": 1, "nasa": 3, "don't": 5}
    assert Matching(folded=False).rows(words) == {word: row for row, word in enumerate(words)}


def test_cased_vectors_serve_a_lower_cased_corpus(world, files, command, tmp_path):
    known = world.known
    cased = [word.title() if row % 2 else word for row, word in enumerate(known.words)]
    cb.write_vectors(cb.Space(cased, known.vectors), tmp_path / "cased.txt")
    status, out, _ = command(
        *("fit", "--corpus", files / "text.txt", "--vectors", tmp_path / "cased.txt"),
        *("--out", tmp_path / "map"),
    )
    assert status == 0
    assert f"{len(known)} words are shared" in out
    assert f"{len(known) // 2} of them have a vector only with capitals" in out
    assert "median_rank" in out
    assert set(cb.load(tmp_path / "map").induce(world.lines).words) == set(world.new_words)


def test_too_little_overlap_names_the_cause(world):
    shouted = [[word.upper() for word in line] for line in world.lines]
    with pytest.raises(cb.CountbridgeError, match=r"share only 0\b.*letter case"):
        cb.fit(shouted, world.known)


def test_a_poor_overlap_that_can_be_mended_is_warned_of(world):
    upper = set(world.known.words[130:])
    mixed = [[word.upper() if word in upper else word for word in line] for line in world.lines]
    with pytest.warns(cb.CountbridgeWarning, match="share only 130 words.*letter case"):
        cb.fit(mixed, world.known, spelling=False)


def test_unusable_input_is_refused(world):
    words, vectors = world.known.words, world.known.vectors
    broken = vectors.copy()
    broken[3, 0] = np.nan
    for corpus, values, message in [
        (world.lines, broken, f"{words[3]}.* nan"),
        (world.lines, sparse.csr_array(vectors), "dense"),
        (world.lines, np.ones_like(vectors), "no two vectors differ"),
        ([[word] for word in words], vectors, "running text"),
        ([words[:9], *([word] for word in words)], vectors, "running text"),
    ]:
        with pytest.raises(cb.CountbridgeError, match=message):
            cb.fit(corpus, cb.Space(words, values))
    with pytest.raises(cb.CountbridgeError, match="recipe"):
        cb.fit(world.lines, world.known, recipe="good")


@pytest.mark.parametrize("recipe", ["best", "paper"])
@pytest.mark.parametrize("dimensions", [1, 300])
def test_the_least_data_still_gives_finite_vectors(recipe, dimensions):
    words = [f"w{number}" for number in range(101)]
    vectors = np.random.default_rng(0).standard_normal((101, dimensions))
    vectors[0] = 0  # as a padding word has
    bridge = cb.fit([words], cb.Space(words, vectors), recipe=recipe)
    induced = bridge.induce([["w5", "fresh", "w6"]], ["fresh"])
    assert np.linalg.norm(induced["fresh"]) > 0
    assert np.isfinite(induced.table["expected_cosine"]).all()


def test_fit_does_not_replace_a_folder_of_other_files(files, command, tmp_path):
    notes = write_lines(tmp_path / "notes.txt", [["keep"]])
    inputs = "--corpus", files / "text.txt", "--vectors", files / "vectors.txt"
    for out in (tmp_path, notes):
        status, _, error = command("fit", *inputs, "--out", out)
        assert (status, error.count("\n")) == (1, 1)
    assert notes.read_text() == "keep\n"


@given(
    st.lists(st.lists(st.sampled_from("abcde"), min_size=1, max_size=9), min_size=1, max_size=6),
    st.sampled_from([ContextSpec(2), ContextSpec(4, "harmonic")]),
)
def test_sampling_every_occurrence_gives_the_counters_rows(lines, context):
    tokens = tokenize_corpus(lines)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("countbridge._bridge.features._CHUNK", 7)
        vocab, rng = build_vocabulary(tokens, 1), np.random.default_rng(0)
        words = np.arange(len(vocab))[::-1]
        drawn = sample_occurrences(tokens, vocab, words, 99, context.window, rng)
        counts = count_cooccurrences(tokens, vocab, context)[words]
        features = Features(vocab, vocab.counts * 1.0, context, None, len(vocab))
        adjacent = [side[words] for side in adjacent_counts(tokens, vocab, features, 1)]
        expected = source_rows(counts, adjacent, words, features)
        assert np.array_equal(drawn.rows(words, 99, features).toarray(), expected.toarray())
        two = sample_occurrences(tokens, vocab, words, 2, context.window, rng)
        assert Counter(two.words.tolist()) == dict(enumerate(np.minimum(vocab.counts, 2)))
