"""Tests of counting and weighting against naive reference implementations."""

import math
import re
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from countbridge import CountbridgeError
from countbridge._cli.main import main
from countbridge._counting import cooccurrence, kernels, stream
from countbridge._counting.cooccurrence import (
    CountingResources,
    count_cooccurrences,
    count_on_disk,
    merge_shards,
    weight_scale,
)
from countbridge._counting.spec import ContextSpec, WeightSpec, parse_size
from countbridge._counting.stored import read_counts, read_shard, write_counts
from countbridge._counting.weighting import apply_weighting, column_totals
from countbridge._io.folders import ScratchArray
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.tokens import DOCUMENT, LINE_END, Tokens
from countbridge._text.vocabulary import GAP, Vocabulary, build_vocabulary, read_vocab

_rng = np.random.default_rng(0)
LINES = [[f"w{n}" for n in _rng.zipf(1.4, size)] for size in [1, 2, 1500, *range(1, 50)]]
CONTEXTS = st.builds(
    ContextSpec,
    window=st.integers(1, 10),
    dyn=st.sampled_from(["none", "linear", "harmonic"]),
    sub=st.sampled_from(["none", "dirty", "clean"]),
    sub_threshold=st.just(3e-3),
    delete_rare=st.booleans(),
    seed=st.integers(0, 9),
    fraction=st.sampled_from([1.0, 0.5]),
)


@pytest.fixture(scope="module")
def corpus():
    tokens = tokenize_corpus(LINES)
    return tokens, build_vocabulary(tokens, 3)


def splitmix(state, step):
    bits = (state + (step + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def reference_lines(vocab, context):
    lines = [[]]
    for position, word in enumerate(word for line in LINES for word in [*line, None]):
        if word is None or (context.fraction == 0.5 and position // 1000 % 2):
            lines.append([])
        elif word not in vocab.index:
            lines[-1] += [] if context.delete_rare else [GAP]
        else:
            frequency = vocab.counts[vocab.index[word]] / vocab.counts.sum()
            uniform = splitmix(splitmix(context.seed, 0), position) / 2**64
            if context.sub == "none" or uniform < math.sqrt(context.sub_threshold / frequency):
                lines[-1].append(vocab.index[word])
            elif context.sub == "clean":
                lines[-1].append(GAP)
    return lines


def reference_counts(vocab, context):
    window = context.window
    expected = np.zeros((len(vocab),) * 2, np.int64)
    for k in range(1, window + 1):
        weights = {
            "none": 1,
            "linear": Fraction(window - k + 1, window),
            "harmonic": Fraction(1, k),
        }
        weight = weights[context.dyn] * weight_scale(context)
        assert weight.denominator == 1
        pairs = Counter(
            pair
            for line in reference_lines(vocab, context)
            for pair in zip(line, line[k:], strict=False)
        )
        for pair, count in pairs.items():
            if GAP not in pair:
                expected[pair] += count * int(weight)
    return expected + expected.T


@given(CONTEXTS, st.integers(1, 3))
def test_every_setting_matches_brute_force(corpus, context, threads):
    counts = count_cooccurrences(*corpus, context, threads)
    assert counts.has_canonical_format
    np.testing.assert_array_equal(counts.toarray(), reference_counts(corpus[1], context))


def test_filtered_chunks_match_reference_stream(corpus, monkeypatch):
    monkeypatch.setattr(stream, "_CHUNK_SIZE", 200)
    context = ContextSpec(sub="dirty", sub_threshold=3e-3)
    chunks = list(stream.filtered_chunks(*corpus, context))
    expected = [id for line in reference_lines(corpus[1], context)[:-1] for id in [*line, LINE_END]]
    assert np.concatenate(chunks).tolist() == expected
    assert max(map(len, chunks)) <= 200


@pytest.mark.parametrize("shards", [1, 2, 19])
def test_merged_shards_match_reference_counts(corpus, shards, tmp_path, monkeypatch):
    monkeypatch.setattr(cooccurrence, "_MAX_CHUNK_SIZE", 97)
    monkeypatch.setattr(kernels, "BLOCK_ENTRIES", 500)
    context = ContextSpec(7, "harmonic", "dirty", 3e-3, delete_rare=True)
    scratch = CountingResources(tmp_path, memory=10**9)
    folders = [tmp_path / str(number) for number in range(shards)]
    for number, folder in enumerate(folders):
        write_counts(folder, count_on_disk(*corpus, context, scratch, (number, shards)))
    write_counts(tmp_path / "all", merge_shards(map(read_shard, folders), scratch))
    counts, scale = read_counts(tmp_path / "all")
    assert scale == 420
    np.testing.assert_array_equal(counts.toarray(), reference_counts(corpus[1], context))
    with pytest.raises(CountbridgeError, match="distinct shards"):
        merge_shards(map(read_shard, [*folders, folders[0]]), scratch)


def test_counts_beyond_float32_precision_are_exact():
    size = 2**21 + 11
    ids = np.zeros(size + 1, np.int32)
    ids[-1] = LINE_END
    tokens = Tokens(["a"], np.array([size]), ids, np.zeros(1, DOCUMENT), [""])
    vocab = Vocabulary(tokens.types, tokens.counts)
    assert count_cooccurrences(tokens, vocab, ContextSpec(5))[0, 0] == 10 * size - 30 > 2**24
    expected = sum(2 * (size - k) * (2520 // k) for k in range(1, 11))
    assert count_cooccurrences(tokens, vocab, ContextSpec(10, "harmonic"))[0, 0] == expected > 2**32


def test_types_mapped_to_one_word_do_not_overflow():
    tokens = tokenize_corpus([[f"w{n}" for n in range(2000)]])
    vocab, context = Vocabulary(["w"], np.array([2000])), ContextSpec(15, "harmonic")
    counts = count_cooccurrences(replace(tokens, types=["w"] * 2000), vocab, context)
    expected = sum(2 * (2000 - k) * weight_scale(context) // k for k in range(1, 16))
    assert counts[0, 0] == expected > 2**31


def test_large_vocabulary_keeps_columns_sorted():
    words = [f"longish-word-{number:05}" for number in range(9000)]
    tokens = tokenize_corpus([["hub", word] for word in reversed(words)])
    vocab = build_vocabulary(tokens, 1)
    counts = count_cooccurrences(tokens, vocab, ContextSpec())
    assert vocab.words == ["hub", *words]
    assert counts.indices.tolist() == [*range(1, 9001), *[0] * 9000]


@pytest.mark.parametrize("unit", [False, True])
@pytest.mark.parametrize(
    ("name", "cds", "neg"), [("raw", 1, 1), ("log", 1, 1), ("ppmi", 1, 1), ("ppmi", 0.75, 5)]
)
def test_weights_match_their_formulas(corpus, name, cds, neg, unit):
    counts = count_cooccurrences(*corpus, ContextSpec(dyn="linear"))
    true_counts = counts.toarray() / 5
    contexts = true_counts.sum(0) ** cds / (true_counts.sum(0) ** cds).sum()
    with np.errstate(divide="ignore"):
        pmi = np.log(true_counts / true_counts.sum(1, keepdims=True) / contexts) - np.log(neg)
    expected = {"raw": true_counts, "log": np.log(1 + true_counts), "ppmi": np.maximum(pmi, 0)}[
        name
    ]
    if unit:
        expected /= np.maximum(np.linalg.norm(expected, axis=1, keepdims=True), 1e-30)
    spec = WeightSpec(name, cds, neg, unit)
    weighted = apply_weighting(counts, 5, spec)
    assert weighted.dtype == np.float32
    assert weighted.data.min() > 0
    np.testing.assert_allclose(weighted.toarray(), expected, rtol=1e-6, atol=1e-9)
    subset = apply_weighting(counts[3:7], 5, spec, column_totals(counts))
    np.testing.assert_array_equal(subset.toarray(), weighted[3:7].toarray())


def test_full_disk_error_names_output(tmp_path):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    with ScratchArray(np.int32, tmp_path / "out") as scratch:
        scratch._file.write = raise_disk_full
        with pytest.raises(CountbridgeError, match=r"out: a temporary file .* No space left"):
            scratch.append(np.arange(3))


def test_memory_sizes_are_parsed():
    assert [parse_size(text) for text in ("2GB", "1.5 m", "1KiB")] == [2e9, 1.5e6, 1024]
    with pytest.raises(CountbridgeError, match="like 2GB"):
        parse_size("2")


def test_command_output_loads_in_scipy(cli, tmp_path):
    (tmp_path / "a.txt").write_text('null NA "\nNA null')
    flags = ["--tokenized", "--min-count", 1, "--window", 1]
    result = cli("count", "--corpus", tmp_path / "a.txt", "--out", tmp_path, *flags)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert read_vocab(tmp_path / "vocab.tsv").words == ["NA", "null", '"']
    counts = sparse.load_npz(tmp_path / "counts.npz")
    assert counts.toarray().tolist() == [[0, 2, 1], [2, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a b", "no word .* at least 2 times.*--min-count"),
        ("a\nb\n" * 2, "no pairs"),
    ],
)
def test_corpus_without_pairs_gives_clear_error(tmp_path, text, message, capsys):
    (tmp_path / "a.txt").write_text(text)
    assert main(["count", f"--corpus={tmp_path}/a.txt", f"--out={tmp_path}/out", "--min-count=2"])
    assert re.search(message, capsys.readouterr().err)
    assert not (tmp_path / "out").exists()
