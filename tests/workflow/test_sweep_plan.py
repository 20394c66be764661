"""The runs of a sweep, and which files they share."""

import pytest

from countbridge import CountbridgeError
from countbridge._config import public_values
from countbridge._workflow.plan import make_plan
from countbridge._workflow.stages import shared_folder
from countbridge._workflow.sweep import Sweep, run_name


def plans(sweep, **config):
    found = Sweep({"name": "x", "sweep": sweep, **config})
    return [make_plan(found, run) for run in found.runs]


def errors_of(plan):
    paths = (f"pairs/{source}/{target}/errors.tsv" for source, target in plan.pairs)
    return [shared_folder(plan, path) + path for path in paths]


def test_every_combination_runs_however_it_is_typed():
    dotted = plans({"window": [2, 5], "counts.cds": [0.75, 1]}, counts={"neg": 3})
    nested = plans({"counts": {"cds": ["7.5e-1", "1.0"]}, "window": ["2", "5"]})
    configs = [(p.config.window, p.config.counts.cds, p.config.counts.neg) for p in dotted]
    assert configs == [(2, 0.75, 3), (2, 1, 3), (5, 0.75, 3), (5, 1, 3)]
    assert {plan.run for plan in dotted} == {plan.run for plan in nested}
    assert run_name(dotted[1].run) == "counts.cds-1/window-2"


@pytest.mark.parametrize(
    ("sweep", "distinct"),
    [
        # tokens, vocabularies, splits, LOG matrices, SGNS spaces, fits of LOG, fits of PPMI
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
def test_runs_share_what_their_settings_share(sweep, distinct):
    def shared_paths(plan):
        log = f"explicit/{plan.source_context.name}/log"
        fits = (f"pairs/{source}/sgns/fits/in_sample" for source in ("log", "ppmi"))
        within = ("drafts/tokens", "vocab.tsv", "split.tsv", log, "trained/sgns", *fits)
        return [shared_folder(plan, path) + path for path in within]

    paths = list(map(shared_paths, plans(sweep)))
    assert tuple(len(set(each)) for each in zip(*paths, strict=True)) == distinct


def test_a_run_shares_with_the_plain_run_and_another_key_moves_nothing():
    [two, five], [wider, _] = plans({"window": [2, 5]}), plans({"window": 2, "counts.neg": [1, 5]})
    assert errors_of(five) == errors_of(make_plan(Sweep({"name": "x"})))
    assert errors_of(two) == errors_of(wider)


def test_any_value_gets_a_folder_of_its_own_that_shows_no_private_path():
    values = ["/home/private/A b.txt", "/home/private/a_b.txt", "{x}/$(y).txt", "x" * 300, "é"]
    sweep = Sweep({"sweep": {"corpus": values}})
    names = list(map(run_name, sweep.runs))
    assert len({name.lower() for name in names}) == len(values)
    assert all(len(name) < 80 and not set(name) & set("/{$( ") for name in names)
    assert "private" not in str([names, public_values(sweep.config), sweep.runs[0][0].shown])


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
        ({"window": [*range(1, 18)], "seed": [*range(16)]}, "272 runs, and the limit is 256"),
        ({key: [*range(9999)] for key in "abcdefghi"}, "the limit is 256"),
        ({"counts": [1]}, "names the section `counts`"),
        ({"levy.part": [1]}, "a sweep runs the first study"),
        ({"seeds": [1, 2]}, "or sweep `seed`"),
        (["window"], "`sweep` is"),
    ],
)
def test_a_bad_sweep_gets_one_line(sweep, message):
    with pytest.raises(CountbridgeError, match=message) as error:
        Sweep({"sweep": sweep})
    assert "\n" not in str(error.value)


def test_seeds_would_hide_a_swept_seed():
    with pytest.raises(CountbridgeError, match="`seeds` takes its place"):
        Sweep({"seeds": [0, 1], "sweep": {"seed": [2, 3]}})
