import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from bridge.world import write_lines
from scipy import sparse

import countbridge as cb
from countbridge._bridge.explain import explain_dimension
from countbridge._bridge.model import QuantizedMatrix
from countbridge._bridge.stored import read_map


@pytest.mark.parametrize("top", [1, 10, 10_000])
def test_word_parts_sum_to_induced_vector(world, bridge, top):
    word = world.oov_words[0]
    for corpus in (None, world.lines[:900]):
        vector = bridge.induce(corpus or world.lines, [word])[word]
        parts = bridge.explain(word=word, top=top, corpus=corpus)
        np.testing.assert_allclose(parts["vector"].sum(), vector, atol=1e-4)
        assert parts["contribution"].sum() == pytest.approx(np.linalg.norm(vector), rel=1e-4)
        assert parts["share"].sum() == pytest.approx(1, rel=1e-4)
        assert (parts["part"] == "context").sum() <= top


def test_share_of_listed_contexts_is_reported(world, bridge, files, command):
    word = world.oov_words[0]
    parts, vector = bridge.explain(word=word, top=4), bridge.induce(world.lines, [word])[word]
    share = parts["vector"][:4].sum() @ vector / (vector @ vector)
    assert parts.attrs["listed_share"] == pytest.approx(share, abs=1e-4)
    _, out, _ = command("explain", files / "map", "--word", word, "--top", 4)
    assert f"account for {share:.0%} of the vector" in out


def test_dimension_lists_contexts_with_extreme_values(world, bridge):
    table = bridge.explain(dimension=3, top=8)
    values = world.truth.vectors[:, 3]
    for direction, sign in (("up", 1), ("down", -1)):
        words = table["context"][table["direction"] == direction]
        assert len(words) == 8
        scores = [sign * (world.truth[word][3] - values.mean()) / values.std() for word in words]
        assert min(scores) > 0
        assert np.mean(scores) > 1


def test_rare_context_with_large_weight_is_not_first(files):
    fitted = read_map(files / "map")
    rare = len(fitted.feature_spec.vocab) - 1
    weights, rows = fitted.weights.take(slice(None)), fitted.source_rows.toarray()
    weights[rare, 0] = 3 * weights[:, 0].max()
    rows[rows[:, rare].argmax() + 1 :, rare] = rows[: rows[:, rare].argmax(), rare] = 0
    changed = replace(fitted, weights=QuantizedMatrix(weights), source_rows=sparse.csr_array(rows))
    assert fitted.feature_spec.vocab.words[rare] != explain_dimension(changed, 0, 5).labels[0]


def test_context_lists_its_largest_weights(files, bridge):
    word = json.loads((files / "map" / "contexts.json").read_text())[7]
    row = np.load(files / "map" / "weights.npy")[7] * np.load(files / "map/weights_scales.npy")[7]
    table = bridge.explain(context=word.upper(), top=3)
    assert table["dimension"].tolist() == sorted(range(len(row)), key=lambda i: -abs(row[i]))[:3]
    assert np.array_equal(table["weight"], row[table["dimension"]])


def test_invalid_arguments_raise(world, bridge):
    word = world.known.words[0]
    for arguments, message in [
        ({}, "exactly one"),
        ({"dimension": 1, "word": word}, "exactly one"),
        ({"dimension": 12}, "from 0 to 11"),
        ({"dimension": -1}, "from 0 to 11"),
        ({"dimension": 1, "top": 0}, "top"),
        ({"context": word + "q"}, f"did you mean '{word}'"),
        ({"word": "absent"}, "use `corpus` to pass a text"),
        ({"word": "absent", "corpus": [[word]]}, "does not occur in the text"),
        ({"context": word, "corpus": [[word]]}, "`corpus` can only be used with `word`"),
    ]:
        with pytest.raises(cb.CountbridgeError, match=message):
            bridge.explain(**arguments)


@pytest.mark.parametrize("kind", ["dimension", "word", "context"])
def test_cli_table_and_json_match_python(world, bridge, files, command, kind):
    value = 0 if kind == "dimension" else world.oov_words[0]
    expected = bridge.explain(**{kind: value})
    status, out, _ = command("explain", files / "map", f"--{kind}", value)
    assert (status, len(out.splitlines())) == (0, 2 + len(expected) + (kind == "word"))
    _, out, _ = command("explain", files / "map", f"--{kind}", value, "--json")
    result = json.loads(out, parse_constant=pytest.fail)
    column = "contribution" if kind == "word" else "weight"
    assert result[kind] == value
    assert [row[column] for row in result["rows"]] == pytest.approx(expected[column].tolist())


def test_heatmap_escapes_special_characters(world, files, command, tmp_path):
    word = "$\\frac$<script>\x1b"
    text = write_lines(tmp_path / "text.txt", [[word, *world.known.words[:4]]])
    status, out, _ = command(
        *("explain", files / "map", "--word", word, "--corpus", text, "--tokenized"),
        *("--heatmap", tmp_path / "word.svg"),
    )
    assert status == 0
    assert "\x1b" not in out
    svg_text = " ".join(ElementTree.parse(tmp_path / "word.svg").getroot().itertext())
    assert "frac$<script>" in svg_text
    assert world.known.words[0] in svg_text


def test_top_contexts_load_highly_on_their_component(world, bridge, files, command):
    """In the synthetic language, words co-occur with words that have similar vectors."""
    components = bridge.components(top=5)
    rows = components.contexts[components.contexts["context"].isin(components.space.words)]
    assert np.mean([components.space[row.context][row.component] for row in rows.itertuples()]) > 1
    assert world.known.components().contexts is None
    printed = command("explain", files / "map", "--components", "--top", "5")[1].splitlines()
    assert printed[1] == f"     contexts: {', '.join(components.contexts['context'][:5])}"
