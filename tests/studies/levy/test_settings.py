from collections import Counter

import pytest

from countbridge._errors import CountbridgeError
from countbridge._studies.levy.setting import HYPERPARAMETER_VALUES, METHODS, Setting, baseline
from countbridge._workflow.plan import make_plan
from countbridge._workflow.sweep import Sweep


def make_plans(**levy):
    plan = make_plan(Sweep({"levy": levy}))
    return plan, plan.levy


def test_default_varies_every_applicable_hyperparameter():
    applicable = {
        "ppmi": "win dyn sub del neg cds nrm",
        "svd": "win dyn sub del neg cds wc eig nrm",
        "sgns": "win dyn sub del neg cds wc nrm",
        "glove": "win dyn sub del wc nrm",
    }
    settings = make_plans()[1].settings
    for method, names in applicable.items():
        single_changes = [
            s for s in settings if s.method == method and len(s.changes) <= 1 and s.part == 1
        ]
        assert set(single_changes) == {
            baseline(method).with_value(name, value)
            for name in names.split()
            for value in HYPERPARAMETER_VALUES[name]
        }


def test_full_grid_is_cartesian_product():
    settings = make_plans(full_grid=True, part=1)[1].settings
    n_common = 3 * 2 * 3 * 2 * 4
    assert Counter(setting.method for setting in settings) == {
        "ppmi": n_common * 3 * 2,
        "svd": n_common * 3 * 2 * 2 * 3,
        "sgns": n_common * 3 * 2 * 2,
        "glove": n_common * 2,
    }
    assert len({setting.name for setting in settings}) == len(settings)


def test_distinct_settings_have_distinct_computations():
    plan, levy = make_plans(full_grid=True)

    def computation(setting):
        if setting.method == "ppmi":
            names = tuple(spec.name for spec in levy.matrices[setting.model.name])
            return names, setting.postprocessing
        return plan.train_specs[setting.model.name], setting.postprocessing

    assert len(set(map(computation, levy.settings))) == len(levy.settings)


def test_artefacts_are_shared_within_and_between_studies():
    plan, levy = make_plans()
    svd = plan.train_specs["svd-baseline"]
    folders = {
        name: (context.name, weight.name) for name, (context, weight) in levy.matrices.items()
    }
    assert (svd.context.name, svd.weight.name) == folders["ppmi-baseline"]
    assert len(levy.settings_by_model["svd-baseline"]) == 7
    source = plan.source_context.name, plan.config.counts.weight("ppmi").name
    assert source in map(folders.get, levy.cross_study_sources)
    assert plan.levy_targets[:4] == ["sgns", "cbow", "glove", "svd"]


def test_only_glove_uses_harmonic_distance_weights():
    weights = [baseline(method).context(1e-5, 0).dyn for method in METHODS]
    assert weights == ["linear", "linear", "linear", "harmonic"]


def test_extra_ppmi_setting_is_scored_and_mapped():
    _, levy = make_plans(extra=[{"method": "PPMI", "win": "3", "del": "none"}])
    setting = Setting("ppmi", win=3, del_="none")
    assert setting in levy.settings
    assert levy.cross_study_sources["ppmi-win_3-del_none"] == setting


@pytest.mark.parametrize(
    ("levy", "reason"),
    [
        ({"extra": [{"method": "ppmi", "wc": "w+c"}]}, "wc does not apply to ppmi: its contexts"),
        ({"extra": [{"method": "sgns", "eig": 0}]}, "only svd has singular values"),
        ({"extra": [{"method": "glove", "neg": 1}]}, "uses no negative sampling"),
        ({"extra": [{"win": 3}]}, "`levy.extra.method` is missing a value"),
        ({"extra": [{"method": "svd"}], "methods": ["sgns"]}, "not in `levy.methods`"),
        ({"methods": ["glove"], "vary": ["eig"]}, "only svd has singular values"),
        ({"methods": []}, "is empty; choose from"),
    ],
)
def test_invalid_levy_config_raises_with_reason(levy, reason):
    with pytest.raises(CountbridgeError, match=reason):
        make_plans(**levy)
