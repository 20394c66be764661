from collections import Counter

import numpy as np
import pytest
from bridge.world import write_lines
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import countbridge as cb
from countbridge._bridge.features import build_source_rows, count_adjacent, sample_occurrences
from countbridge._bridge.model import FeatureSpec
from countbridge._bridge.stored import read_map
from countbridge._bridge.subword_model import tfidf_rows
from countbridge._counting.cooccurrence import count_cooccurrences
from countbridge._counting.spec import ContextSpec
from countbridge._spaces.matching import Matching
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import build_vocabulary


def test_fit_recovers_vectors_of_oov_words(world, bridge, context_bridge):
    with_subwords, context_only = (
        world.cosines(model.induce(world.lines, world.oov_words))
        for model in (bridge, context_bridge)
    )
    assert min(with_subwords.mean(), context_only.mean()) > 0.9
    assert len(with_subwords) == len(world.oov_words)


def test_paper_recipe_recovers_vectors_from_contexts(world):
    bridge = cb.fit(world.lines, world.known, recipe="paper")
    induced = bridge.induce(world.lines, world.oov_words)
    assert world.cosines(induced).mean() > 0.8
    assert set(induced.table["evidence"]) == {"context"}


def test_subwords_help_most_for_rare_words(bridge, context_bridge):
    with_subwords, context_only = (
        model.quality.set_index("occurrences") for model in (bridge, context_bridge)
    )
    gain = with_subwords["cosine"] - context_only["cosine"]
    assert gain[1] > 0.1
    assert gain[1] > gain[32] > -0.02
    assert context_only["cosine"].is_monotonic_increasing
    assert 0 in with_subwords.index
    assert 0 not in context_only.index


def test_quality_is_at_chance_for_random_vectors(world):
    """If held-out words leaked into training, memorising them would score above chance."""
    noise = np.random.default_rng(0).standard_normal(world.known.vectors.shape)
    doubled = [line + line for line in world.lines]  # each word is now its own context
    quality = cb.fit(doubled, cb.Space(world.known.words, noise)).quality
    assert quality["cosine"][quality["words"] > 40].abs().max() < 0.12


def test_map_is_independent_of_threads_and_input_type(world, files, tmp_path):
    cb.fit(files / "text.txt", world.known.to_gensim(), threads=1).save(tmp_path / "a")
    cb.fit(iter(world.lines), files / "vectors.txt", threads=3).save(tmp_path / "b")
    manifests = {(folder / "meta.json").read_text() for folder in tmp_path.iterdir()}
    assert manifests == {(files / "map" / "meta.json").read_text()}


def test_subword_model_matches_closed_form_ridge(world, files):
    model = read_map(files / "map").subword_model
    source = tfidf_rows(world.known.words, model).toarray()
    targets = world.known.vectors / np.linalg.norm(world.known.vectors, axis=1, keepdims=True)
    targets -= np.load(files / "map" / "centre.npy")
    exact = source.T @ np.linalg.solve(source @ source.T + 0.5 * np.eye(len(source)), targets)
    actual = model.weights.take(model.weight_rows)
    whitener = np.linalg.lstsq(exact, actual)[0]
    assert np.linalg.norm(exact @ whitener - actual) < 0.03 * np.linalg.norm(actual)


def test_printed_advice_reflects_the_scores(world, files, command, tmp_path):
    noise = np.random.default_rng(0).standard_normal(world.known.vectors.shape)
    cb.write_vectors(cb.Space(world.known.words, noise), tmp_path / "noise.txt")
    for vectors, grade in ((files / "vectors.txt", "good"), (tmp_path / "noise.txt", "poor")):
        inputs = "--corpus", files / "text.txt", "--vectors", vectors
        output = " ".join(command("fit", *inputs, "--out", tmp_path / grade)[1].split())
        scores = cb.load(tmp_path / grade).quality.set_index("occurrences").loc[8]
        assert f"The quality of this map is {grade}." in output
        assert f"was {scores['cosine']:.2f}, compared with {scores['cosine_of_mean']:.2f}" in output
        assert "To improve the results, fit on more text" in output
        assert ("Contexts added little" in output) == (grade == "poor")


def test_case_folding_prefers_exact_match_then_first():
    words = ["Paris", "paris", "PARIS", "NASA", "Nasa", "Don’t"]
    assert Matching(ignore_case=True).rows(words) == {"paris": 1, "nasa": 3, "don't": 5}
    assert Matching(ignore_case=False).rows(words) == {word: row for row, word in enumerate(words)}


def test_cased_vectors_match_lowercased_corpus(world, files, command, tmp_path):
    known = world.known
    cased = [word.title() if row % 2 else word for row, word in enumerate(known.words)]
    cb.write_vectors(cb.Space(cased, known.vectors), tmp_path / "cased.txt")
    status, out, _ = command(
        *("fit", "--corpus", files / "text.txt", "--vectors", tmp_path / "cased.txt"),
        *("--out", tmp_path / "map"),
    )
    assert status == 0
    assert f"The {len(known)} shared words cover" in out
    assert f"{len(known) // 2} of them use the vector of a capitalised form" in out
    assert "median_rank" in out
    assert set(cb.load(tmp_path / "map").induce(world.lines).words) == set(world.oov_words)


def test_insufficient_overlap_error_names_the_cause(world):
    uppercased = [[word.upper() for word in line] for line in world.lines]
    with pytest.raises(cb.CountbridgeError, match=r"share only 0\b.*letter case"):
        cb.fit(uppercased, world.known)


def test_low_overlap_with_fixable_cause_warns(world):
    upper = set(world.known.words[130:])
    mixed = [[word.upper() if word in upper else word for word in line] for line in world.lines]
    with pytest.warns(cb.CountbridgeWarning, match="share only 130 words.*letter case"):
        cb.fit(mixed, world.known, spelling=False)


def test_invalid_input_raises(world):
    words, vectors = world.known.words, world.known.vectors
    with_nan = vectors.copy()
    with_nan[3, 0] = np.nan
    for corpus, values, message in [
        (world.lines, with_nan, f"{words[3]}.* nan"),
        (world.lines, sparse.csr_array(vectors), "dense"),
        (world.lines, np.ones_like(vectors), "all vectors are identical"),
        ([[word] for word in words], vectors, "running text"),
        ([words[:9], *([word] for word in words)], vectors, "running text"),
    ]:
        with pytest.raises(cb.CountbridgeError, match=message):
            cb.fit(corpus, cb.Space(words, values))
    with pytest.raises(cb.CountbridgeError, match="recipe"):
        cb.fit(world.lines, world.known, recipe="good")


@pytest.mark.parametrize("recipe", ["best", "paper"])
@pytest.mark.parametrize("dimensions", [1, 300])
def test_minimal_data_gives_finite_vectors(recipe, dimensions):
    words = [f"w{i}" for i in range(101)]
    vectors = np.random.default_rng(0).standard_normal((101, dimensions))
    vectors[0] = 0  # like a padding token
    bridge = cb.fit([words], cb.Space(words, vectors), recipe=recipe)
    induced = bridge.induce([["w5", "fresh", "w6"]], ["fresh"])
    assert np.linalg.norm(induced["fresh"]) > 0
    assert np.isfinite(induced.table["expected_cosine"]).all()


def test_fit_does_not_overwrite_unrelated_files(files, command, tmp_path):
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
def test_sampling_all_occurrences_matches_full_counts(lines, context):
    tokens = tokenize_corpus(lines)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("countbridge._bridge.features._SCAN_CHUNK_TOKENS", 7)
        vocab, rng = build_vocabulary(tokens, 1), np.random.default_rng(0)
        words = np.arange(len(vocab))[::-1]
        sample = sample_occurrences(tokens, vocab, words, 99, context.window, rng)
        counts = count_cooccurrences(tokens, vocab, context)[words]
        feature_spec = FeatureSpec(vocab, vocab.counts * 1.0, context, None, len(vocab))
        adjacent = [side[words] for side in count_adjacent(tokens, vocab, feature_spec, 1)]
        expected = build_source_rows(counts, adjacent, words, feature_spec)
        assert np.array_equal(
            sample.source_rows(words, 99, feature_spec).toarray(), expected.toarray()
        )
        sample_of_two = sample_occurrences(tokens, vocab, words, 2, context.window, rng)
        assert Counter(sample_of_two.word_ids.tolist()) == dict(
            enumerate(np.minimum(vocab.counts, 2))
        )
