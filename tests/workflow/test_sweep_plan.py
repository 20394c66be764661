"""Tests of how a sweep expands into runs, and of which files the runs share."""

import pytest

from countbridge import CountbridgeError
from countbridge._config import redacted_config_values
from countbridge._workflow.plan import make_plan
from countbridge._workflow.stages import shared_folder
from countbridge._workflow.sweep import Sweep, run_name


def plans(sweep, **config):
    parsed = Sweep({"name": "x", "sweep": sweep, **config})
    return [make_plan(parsed, run) for run in parsed.runs]


def error_paths(plan):
    paths = (f"pairs/{source}/{target}/errors.tsv" for source, target in plan.pairs)
    return [shared_folder(plan, path) + path for path in paths]


def test_dotted_and_nested_keys_give_same_runs():
    dotted = plans({"window": [2, 5], "counts.cds": [0.75, 1]}, counts={"neg": 3})
    nested = plans({"counts": {"cds": ["7.5e-1", "1.0"]}, "window": ["2", "5"]})
    configs = [(p.config.window, p.config.counts.cds, p.config.counts.neg) for p in dotted]
    assert configs == [(2, 0.75, 3), (2, 1, 3), (5, 0.75, 3), (5, 1, 3)]
    assert {plan.run for plan in dotted} == {plan.run for plan in nested}
    assert run_name(dotted[1].run) == "counts.cds-1/window-2"


@pytest.mark.parametrize(
    ("sweep", "n_distinct"),
    [
        # Number of distinct: tokens, vocabularies, splits, LOG matrices, SGNS, LOG fits, PPMI fits
        ({"window": [2, 3]}, (1, 1, 1, 2, 2, 2, 2)),
        ({"counts.cds": [0.5, 0.75]}, (1, 1, 1, 1, 1, 1, 2)),
        ({"corpus_share": [0.5, 1], "min_count": [5, 6]}, (1, 4, 4, 4, 4, 4, 4)),
        ({"text.tokenized": [True, False]}, (2, 2, 2, 2, 2, 2, 2)),
        ({"dimensions": [10, 20]}, (1, 1, 1, 1, 2, 2, 2)),
        ({"seed": [1, 2]}, (1, 1, 2, 1, 2, 2, 2)),
        ({"fit.curve_passes": [8, 16]}, (1, 1, 1, 1, 1, 2, 1)),
        ({"fit.test_words": [30, 60]}, (1, 1, 2, 1, 1, 2, 2)),
        ({"benchmarks": ["ws", "men"], "threads": [1, 2]}, (1, 1, 1, 1, 1, 1, 1)),
        ({"targets": ["sgns", ["sgns", "svd"]]}, (1, 1, 1, 1, 1, 1, 1)),
    ],
)
def test_runs_share_outputs_of_unaffected_stages(sweep, n_distinct):
    def shared_paths(plan):
        log = f"explicit/{plan.source_context.name}/log"
        fits = (f"pairs/{source}/sgns/fits/in_sample" for source in ("log", "ppmi"))
        relative_paths = ("drafts/tokens", "vocab.tsv", "split.tsv", log, "trained/sgns", *fits)
        return [shared_folder(plan, path) + path for path in relative_paths]

    paths = list(map(shared_paths, plans(sweep)))
    assert tuple(len(set(stage_paths)) for stage_paths in zip(*paths, strict=True)) == n_distinct


def test_values_equal_to_base_config_add_no_folder():
    [two, five], [two_keys, _] = (
        plans({"window": [2, 5]}),
        plans({"window": 2, "counts.neg": [1, 5]}),
    )
    assert error_paths(five) == error_paths(make_plan(Sweep({"name": "x"})))
    assert error_paths(two) == error_paths(two_keys)


def test_folder_names_are_unique_safe_and_hide_paths():
    values = ["/home/private/A b.txt", "/home/private/a_b.txt", "{x}/$(y).txt", "x" * 300, "é"]
    sweep = Sweep({"sweep": {"corpus": values}})
    names = list(map(run_name, sweep.runs))
    assert len({name.lower() for name in names}) == len(values)
    assert all(len(name) < 80 and not set(name) & set("/{$( ") for name in names)
    assert "private" not in str(
        [names, redacted_config_values(sweep.config), sweep.runs[0][0].label]
    )


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"windw": [2]}, "in `sweep`, unknown key `windw`; the nearest known key is `window`"),
        ({"counts.cd": [1]}, "nearest known key is `counts.cds`"),
        ({"window.size": [1]}, "unknown key `window.size`"),
        ({"window": []}, "lists no value for `window`"),
        ({"window": None}, "lists no value for `window`"),
        ({"window": [2, 0]}, "in `sweep`, `window` is 0"),
        ({"counts.cds": [1, 1.0]}, "a value of `counts.cds` twice"),
        ({"window": [*range(1, 18)], "seed": [*range(16)]}, "272 runs, but the limit is 256"),
        ({key: [*range(9999)] for key in "abcdefghi"}, "the limit is 256"),
        ({"counts": [1]}, "names the section `counts`"),
        ({"levy.part": [1]}, "sweeps cover only the Bollegala study"),
        ({"seeds": [1, 2]}, "or list `seed`"),
        (["window"], "`sweep` is"),
    ],
)
def test_invalid_sweep_raises_one_line_error(sweep, message):
    with pytest.raises(CountbridgeError, match=message) as error:
        Sweep({"sweep": sweep})
    assert "\n" not in str(error.value)


def test_sweeping_seed_with_seeds_raises():
    with pytest.raises(CountbridgeError, match="`seeds` overrides it"):
        Sweep({"seeds": [0, 1], "sweep": {"seed": [2, 3]}})
