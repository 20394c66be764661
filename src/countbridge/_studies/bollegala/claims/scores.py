"""The claims about benchmark scores: Figures 2 to 7."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from countbridge._report.numbers import listed, signed, span, whole
from countbridge._stats.corrections import holm
from countbridge._stats.margins import Margins
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.study import FEWEST_ITEMS, Study, where
from countbridge._studies.claims import LEVEL, MARGIN, Claim, Outcome, not_applicable, verdict

_SLACK = 0.01
_DELTA = "delta_low delta_high"
_NO_SCORES = (
    "it needs LOG, one of the paper's targets, and one of its benchmarks with at least "
    f"{FEWEST_ITEMS} items covered"
)


def _scores_reach_original(setting: str, study: Study) -> Outcome:
    scores = _last_scores(study, setting, paper.SIMILARITY)
    if scores.empty:
        return not_applicable(_NO_SCORES)
    passes = scores["passes"].min()
    p_values = Margins.of(scores, _DELTA).p_above_zero(-scores["delta"])
    short = scores[(holm(p_values) < LEVEL) & (scores["delta"] < -_SLACK)]
    mean = np.average(scores["delta"], weights=scores["covered"])
    measured = (
        f"{_after(scores)}, {len(short)} of {len(scores)} similarity scores fall short. "
        f"The mean difference from the original is {signed(mean)}"
    )
    if len(short):
        measured += f", and the widest shortfall is {_named(short.nsmallest(1, 'delta'))}"
    # Finding no shortfall is no evidence of none, so the mean must be close as well.
    holds, fails = short.empty and mean > -MARGIN, not short.empty and passes >= paper.PASSES
    return Outcome(verdict(holds, fails), f"{measured}.")


def _scores_pass_original(study: Study) -> Outcome:
    scores = _last_scores(study, "in_sample", paper.SIMILARITY + paper.ANALOGY)
    if scores.empty:
        return not_applicable(_NO_SCORES)
    passes, above = scores["passes"].min(), (scores["delta"] > 0).sum()
    p_values = Margins.of(scores, _DELTA).p_above_zero(scores["delta"])
    clear = scores[holm(p_values) < LEVEL]
    measured = (
        f"{_after(scores)}, {above} of {len(scores)} scores are above the original's, "
        f"{len(clear)} of them significantly"
    )
    if len(clear):
        measured += f", led by {_named(clear.nlargest(3, 'delta'))}"
    fails = not above and passes >= paper.PASSES
    return Outcome(verdict(holds=not clear.empty, fails=fails), f"{measured}.")


def _last_scores(study: Study, setting: str, measures: Sequence[tuple[str, str]]) -> pd.DataFrame:
    """The scores on these benchmarks and metrics, at the end of each curve."""
    scores = where(study.benchmarks, source="log", setting=setting).dropna(subset="delta_low")
    drawn = pd.MultiIndex.from_frame(scores[["benchmark", "metric"]]).isin(measures)
    scores = scores[drawn & scores["target"].isin(paper.TARGETS)]
    last = scores.groupby("target")["passes"].transform("max")
    return scores[(scores["passes"] == last) & (scores["covered"] >= FEWEST_ITEMS)]


def _after(scores: pd.DataFrame) -> str:
    return f"After {span(scores['passes'], whole)} passes"


def _named(scores: pd.DataFrame) -> str:
    return listed(
        f"{signed(row.delta)} ({row.benchmark}, {paper.title(row.target)})"
        for row in scores.itertuples()
    )


_REACH = (
    f"A score falls short if it is more than {_SLACK} below the original's, with a one-sided, "
    f"Holm-adjusted p below {LEVEL}. Holds if none does, and the mean difference, weighted by "
    f"items, is above −{MARGIN}. A shortfall fails after {paper.PASSES} passes, and is "
    "unclear before."
)

CLAIMS = (
    Claim(
        "scores_reach_original",
        "Predicted vectors reach the original's scores",
        "From LOG, similarity scores do after about 500 passes, with the benchmarks' words in the "
        "fit. Analogy scores mostly stay lower.",
        f"Take the paper's similarity scores, in-sample and at the last checkpoint. {_REACH}",
        partial(_scores_reach_original, "in_sample"),
    ),
    Claim(
        "held_out_scores_reach_original",
        "Predicted vectors of unseen words reach the original's scores",
        "Not tested, though the scores are offered as evidence on novel words.",
        f"Take the same scores from the fit without any benchmark word. {_REACH}",
        partial(_scores_reach_original, "held_out"),
        origin="ours",
    ),
    Claim(
        "scores_pass_original",
        "Predicted vectors sometimes pass the original's scores",
        "In 3 cases: semantic analogies and SemEval for CBOW, and SemEval for GloVe.",
        "Holds if any in-sample score at the last checkpoint is above the original's, with a "
        f"one-sided, Holm-adjusted p below {LEVEL}. Fails if none is above it at all after "
        f"{paper.PASSES} passes.",
        _scores_pass_original,
    ),
)
