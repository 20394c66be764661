import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from countbridge import CountbridgeError
from countbridge._config import Config, config_values, parse_config
from countbridge._workflow.config_file import find_configfile_args, read_config
from countbridge._workflow.plan import default_results_name, make_plan
from countbridge._workflow.stages import shared_folder
from countbridge._workflow.sweep import Sweep

DEFAULTS = config_values(Config())


def test_config_yaml_matches_defaults(pytestconfig):
    assert parse_config(read_config(pytestconfig.rootpath / "config.yaml")) == Config()


def test_every_key_has_a_description(pytestconfig):
    schema = json.loads((pytestconfig.rootpath / "workflow/schemas/config.schema.json").read_text())
    assert set(schema["properties"]) == set(DEFAULTS)
    for model in (schema, *schema["$defs"].values()):
        assert all(key.get("description") for key in model["properties"].values())


def test_loose_values_are_coerced():
    text = "window: '5'\nsources: PPMI\nwordnet: 'False'\nfit: {l2: [1e-5], shards: 3.0}"
    config = parse_config(yaml.safe_load(text))
    assert (config.window, config.sources, config.wordnet) == (5, ("ppmi",), False)
    assert (config.fit.l2, config.fit.shards) == ((1e-5,), 3)
    text = "corpus: '1984'\nname: 'null'\nmin_count: 1e2\ntext: {format: CSV, field: 2}\nlevy:"
    config = parse_config(yaml.safe_load(text))
    assert parse_config({"counts": {"dyn": None}}).counts.dyn == "none"
    assert (config.corpus, config.name, config.min_count) == (("1984",), None, 100)
    assert (config.text.format, config.text.field, config.levy) == ("csv", "2", Config().levy)


def test_group_figures_default_to_consecutive_pairs():
    assert Config().group_figures == (("fruits", "colours"), ("animals", "countries"))
    groups = {name: ["word"] for name in "cab"}
    assert parse_config({"groups": groups}).group_figures == (("c", "a"), ("b", "c"))


def test_targets_are_named_by_model_or_file_stem():
    config = parse_config({"targets": [" SGNS", "a/glove.6B.100d.txt.gz", "my $x.bin", "cbow.vec"]})
    assert config.target_names == ["sgns", "glove.6B.100d", "my_x", "cbow"]
    assert config.models == ["sgns"]


def test_seeds_share_deterministic_outputs():
    first = make_plan(Sweep({"seed": 9, "seeds": [3, 0], "name": "x"}))
    second = make_plan(first.sweep, seed=0)
    assert (first.replicate_seed, second.replicate_seed) == (0, 3)
    assert (shared_folder(first, "trained/cbow"), first.train_specs["cbow"].seed) == ("", 3)
    assert shared_folder(second, "trained/cbow") == "seeds/0/"
    assert shared_folder(second, "explicit/win5/log") == ""
    context, weight = second.levy.matrices["ppmi-baseline"]
    assert shared_folder(second, f"explicit/{context.name}/{weight.name}") == "seeds/0/"


def test_plan_is_immutable():
    plan = make_plan(Sweep({}))
    with pytest.raises(AttributeError):
        plan.seed = 1
    for mapping in (plan.contexts, plan.weights, plan.train_specs, plan.levy.settings_by_model):
        with pytest.raises(TypeError):
            mapping["new"] = None


def test_config_values_round_trip():
    assert parse_config(DEFAULTS) == Config()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("windw: 5", "nearest known key is `window`"),
        ("l2: 5", "nearest known key is `fit.l2`"),
        ("fit: {pases: 1}", "nearest known key is `fit.passes`"),
        ("levy: {extra: [{mehtod: svd}]}", "nearest known key is `levy.extra.method`"),
        ("counts: {del_: true}", "nearest known key is `counts.del`"),
        ("no.window: 5", "nearest known key is `window`"),
        pytest.param(f"window: '{'9' * 500_000}x'", "an integer", id="a long number"),
        ("name: ../up", "`name`"),
        ("group_figures: [[fruits]]", "`group_figures`"),
        ("window: 0", "`window` is 0, but must be at least 1"),
        ("window: 2.5", "an integer"),
        ("window: yes", "an integer"),
        ("window:", "`window` is empty"),
        ("fit: {l2: .nan}", "a number"),
        ("fit: 3", "a section"),
        ("sources: [tfidf]", "one of raw, log, ppmi"),
        ("sources: [log, LOG]", "without duplicates"),
        ("seeds: [1, 1]", "without duplicates"),
        ("targets: [glove, old/GloVe.txt]", "`targets` has two entries named 'glove'"),
        ("counts: {memory: lots}", "`counts.memory`"),
        ("{sources: [log], counts: {neg: 5}}", "apply only to PPMI"),
        ("text: {encoding: klingon}", "`text`: 'klingon' is not a known encoding"),
        ("groups: {answers: [yes, no]}", "quotes"),
        ("group_figures: [[fruits, tools]]", "'tools'"),
    ],
)
def test_invalid_value_is_named_in_error(text, message):
    with pytest.raises(CountbridgeError, match=message):
        parse_config(yaml.safe_load(text))


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
keys = st.sampled_from([*DEFAULTS, *DEFAULTS["fit"], *DEFAULTS["text"]])
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner))


@given(st.dictionaries(keys, values, max_size=2))
def test_arbitrary_config_parses_or_raises_one_line(values):
    try:
        result = parse_config(values)
    except CountbridgeError as error:
        result = str(error)
    assert isinstance(result, Config) or (result.startswith("config: ") and "\n" not in result)


BILLION_LAUGHS = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"window: 5\n\tseed: 1", "line 2"),
        (b"corpus: caf\xe9", "UTF-8"),
        (b"- window", "key: value"),
        (b"a: " + b"[" * 100_000, "limit"),
        (BILLION_LAUGHS.encode(), "limit"),
        (b"a: &a [*a]", "limit"),
        (b"#" * 2**21, "1 MiB"),
        (b"a: !!python/object/apply:os.getcwd []", "invalid YAML"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_config_file_raises(tmp_path, content, message):
    (tmp_path / "config.yaml").write_bytes(content)
    with pytest.raises(CountbridgeError, match=message):
        read_config(tmp_path / "config.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encodings_are_read(tmp_path, encoding):
    (tmp_path / "config.yaml").write_bytes("corpus: é.txt\r\nseed: 3".encode(encoding))
    assert read_config(tmp_path / "config.yaml") == {"corpus": "é.txt", "seed": 3}


def test_configfile_arguments_are_found():
    arguments = ["levy", "--configfile", "a", "b", "--cores", "2", "--configfile=c"]
    assert list(map(str, find_configfile_args(arguments))) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("corpus", "name"),
    [
        ("nltk", "nltk"),
        ("texts/Les Misérables.txt.gz", "les_miserables"),
        ("letters/**/*.txt", "letters"),
        ("*.txt", "corpus"),
        ("data/nltk.txt", "nltk_own"),
    ],
)
def test_results_folder_is_named_after_corpus(corpus, name):
    assert default_results_name([corpus]) == name


@pytest.mark.parametrize("values", [{"name": 202001}, {"corpus": 1.1}, {"targets": ["sgns", 7]}])
def test_numeric_name_or_path_raises(values):
    with pytest.raises(CountbridgeError, match=r"was read as the number .* in quotes"):
        parse_config(values)
