"""The paper's claims and our own, each with the rule that judges it by the other tables."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from countbridge._report.numbers import fixed, listed, percent, power, signed, span, whole
from countbridge._stats.corrections import Margins, holm
from countbridge._stats.effects import BAND
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.paper import FREQUENT_WORDS, WORDS, pair_title, title
from countbridge._studies.bollegala.tables import (
    MIN_ITEMS,
    StudyTables,
    as_solved_by,
    last_scores,
    mean_difference,
    source_gap,
    where,
)
from countbridge._studies.claims import (
    BELOW,
    LEVEL,
    MARGIN,
    NOT_APPLICABLE,
    SOLVER_VERDICTS,
    Claim,
    Outcome,
    at_most,
    jointly,
    judged,
    not_applicable,
    verdict,
)
from countbridge._studies.outputs import OTHER_SOLVERS

_JudgeFunction = Callable[[StudyTables], Outcome]

_SMALL_COST, _LARGE_COST = 0.01, 0.05
_PAPERS_USUAL_L2 = (1e-5, 1e-4)
_NOT_TUNED = "λ and the passes were taken from the paper"
_RATIO = "log_ratio_low log_ratio_high"

_SMALL_CORRELATION = 0.1
_SMALL_SHARE = 0.01  # of variance: that correlation's square, and Cohen's small effect
_MAX_WORDS = 0.9
_SMALLEST_VOCABULARY = 1000

_SLACK = 0.01
_DELTA = "delta_low delta_high"
_NO_SCORES = (
    f"it needs the vocabulary to cover {MIN_ITEMS} items of one of the paper's benchmarks, "
    "which are English, and a map from LOG to one of its targets"
)


def _beside_test_words(judge: _JudgeFunction) -> _JudgeFunction:
    """For a claim that the further words decide: add what the paper's sample would have said."""

    def judge_both(study: StudyTables) -> Outcome:
        outcome = judge(study)
        if outcome.verdict == NOT_APPLICABLE or not study.facts["further"]:
            return outcome
        effect = where(study.pos_effect, split="test")
        paper = judge(replace(study, further_paired=study.paired, pos_effect=effect))
        said = (
            f"That is on {study.facts['further']:,} further words; on the {study.facts['test']:,} "
            f"test words the verdict is “{paper.verdict}”."
        )
        return replace(outcome, measured=f"{outcome.measured} {said}")

    return judge_both


def _beats(baseline: str, study: StudyTables) -> Outcome:
    tests = where(study.further_paired, method="sgd", rival_method=baseline)
    if tests.empty:
        return not_applicable("that baseline was not measured")
    pairs = zip(tests["source"], tests["target"], strict=True)
    verdicts = dict(zip(pairs, BELOW.judge_each(tests, _RATIO), strict=True))
    ours, theirs = (
        span(where(study.further_rmse, method=method)["rmse_per_dim"])
        for method in ("sgd", baseline)
    )
    others = [pair_title(*pair) for pair, found in verdicts.items() if found != "holds"]
    return Outcome(
        jointly(verdicts.values()),
        f"Significantly lower in {len(verdicts) - len(others)} of {len(verdicts)} pairs"
        + (f", and not in {listed(others)}" if others else "")
        + f". RMSE per dimension is {ours}, against {theirs}.",
    )


def _log_is_best(study: StudyTables) -> Outcome:
    targets = [target for target in study.targets if target in paper.TARGETS]
    rivals = _rivals(study, "log")
    if "log" not in study.sources or not rivals or not targets:
        return not_applicable("it needs LOG, another source and one of the paper's targets")
    cases = [(rival, target) for target in targets for rival in rivals]
    gaps = pd.DataFrame(source_gap(study, target, "log", rival) for rival, target in cases)
    verdicts = dict(zip(cases, BELOW.judge_each(gaps, _RATIO), strict=True))
    if verdicts.get(("ppmi", "sgns")) == "unclear":  # the paper itself reports a tie here
        verdicts["ppmi", "sgns"] = "holds"
    return Outcome(jointly(verdicts.values()), _orders(study, targets))


def _raw_is_worst(study: StudyTables) -> Outcome:
    targets = [target for target in study.targets if target in ("sgns", "cbow")]
    rivals = _rivals(study, "raw")
    if "raw" not in study.sources or not rivals or not targets:
        return not_applicable("it needs RAW, another source, and SGNS or CBOW")
    gaps = pd.DataFrame(
        source_gap(study, target, rival, "raw") for target in targets for rival in rivals
    )
    return Outcome(jointly(BELOW.judge_each(gaps, _RATIO)), _orders(study, targets))


def _one_l2_suffices(study: StudyTables) -> Outcome:
    if study.hyperparameters["published"].any():
        return not_applicable(_NOT_TUNED)
    trials, pair = study.penalties, ["source", "target"]
    errors = trials.groupby([*pair, "l2"])["rmse"].mean().unstack("l2")
    if min(errors.shape) < 2:
        return not_applicable("it needs two pairs and two values of λ")
    chosen = where(trials, chosen=True)
    lowest = errors.min(axis=1) * (1 - chosen.groupby(pair)["best_gain"].mean().fillna(0))
    costs = errors.div(lowest, axis=0).sub(1).max()
    usual = chosen["l2"].isin(_PAPERS_USUAL_L2).sum()
    return Outcome(
        verdict(holds=costs.min() <= _SMALL_COST, fails=costs.min() > _LARGE_COST),
        f"The chosen λ is 1e-5 or 1e-4 in {usual} of {len(chosen)} fits. Using "
        f"{power(costs.idxmin())} for every pair raises validation RMSE by at most "
        f"{percent(costs.min())}.",
    )


def _raw_prefers_few_passes(study: StudyTables) -> Outcome:
    if study.hyperparameters["published"].any():
        return not_applicable(_NOT_TUNED)
    rivals = _rivals(study, "raw")
    if "raw" not in study.sources or not rivals or study.tuning["passes"].nunique() < 2:
        return not_applicable("it needs RAW, another source and two numbers of passes")
    medians = where(study.penalties, chosen=True).groupby("source")["passes"].median()
    is_fewer = medians[rivals].min() >= medians["raw"] < medians[rivals].max()
    each = listed(f"{medians[name]:g} for {title(name)}" for name in study.sources)
    return Outcome(verdict(is_fewer, not is_fewer), f"The median of the chosen passes is {each}.")


def _rivals(study: StudyTables, source: str) -> list[str]:
    """The run's other sources, as far as the paper has them: it claims nothing of any other."""
    return [rival for rival in study.sources if rival != source and rival in paper.SOURCES]


def _orders(study: StudyTables, targets: Sequence[str]) -> str:
    """Each target's sources from the best to the worst."""
    errors = where(study.further_rmse, method="sgd")
    parts = []
    for target in targets:
        rows = where(errors, target=target).sort_values("rmse", kind="stable").itertuples()
        ranked = ", ".join(f"{title(row.source)} {fixed(row.r2, 2)}" for row in rows)
        parts.append(f"R² for {title(target)}: {ranked}.")
    return " ".join(parts)


def _published(column: int) -> str:
    return span(errors[column] for errors in paper.ERRORS.values())


def _published_orders(targets: Sequence[str]) -> str:
    parts = []
    for target in targets:
        ranked = sorted((paper.ERRORS[source, target][0], source) for source in paper.SOURCES)
        shown = ", ".join(f"{title(source)} {fixed(error)}" for error, source in ranked)
        parts.append(f"RMSE for {title(target)}: {shown}.")
    return " ".join(parts)


_EVERY_INTERVAL = (
    "Holds if every paired 95% interval is below 1. Fails if any is above 1 after Bonferroni's "
    "correction."
)

_ERROR_CLAIMS = (
    Claim(
        "beats_rand",
        "The map beats a random projection",
        f"Test RMSE is {_published(0)}, against {_published(2)}.",
        f"For each pair, take the map's RMSE over Rand's. {_EVERY_INTERVAL}",
        _beside_test_words(partial(_beats, "rand")),
    ),
    Claim(
        "beats_zero",
        "The map beats the zero vector",
        "Not reported.",
        f"For each pair, take the map's RMSE over the zero vector's. {_EVERY_INTERVAL}",
        _beside_test_words(partial(_beats, "zero")),
        origin="ours",
    ),
    Claim(
        "log_best",
        "LOG is the best source",
        _published_orders(paper.TARGETS),
        f"For each target, take LOG's RMSE over each other source's. {_EVERY_INTERVAL} "
        "A tie with PPMI for SGNS counts as holding, since the paper reports one.",
        _beside_test_words(_log_is_best),
    ),
    Claim(
        "raw_worst",
        "RAW is the worst source for SGNS and CBOW",
        _published_orders(["sgns", "cbow"]),
        f"For both targets, take each other source's RMSE over RAW's. {_EVERY_INTERVAL}",
        _beside_test_words(_raw_is_worst),
    ),
    Claim(
        "l2_matters_little",
        "λ matters little: one value suits every pair",
        "The chosen λ is 1e-5 or 1e-4 in 8 of 9 pairs.",
        f"Average each validation RMSE over the seeds. Holds if one λ keeps every pair within "
        f"{_SMALL_COST:.0%} of its best, and fails if none does within {_LARGE_COST:.0%}.",
        _one_l2_suffices,
    ),
    Claim(
        "raw_few_passes",
        "RAW prefers few passes",
        "The median over the targets is 2 for RAW, 64 for LOG and 16 for PPMI.",
        "Take each source's median of the chosen passes, over seeds and targets. Holds if RAW's "
        "is above no other and below some, and otherwise fails.",
        _raw_prefers_few_passes,
    ),
)


def _pos_has_no_effect(study: StudyTables) -> Outcome:
    effects = where(study.pos_effect, method="sgd").dropna(subset="low")
    if effects.empty:
        return not_applicable(study.wordnet_gap or "too few test words are in WordNet")
    effect, anovas = effects.iloc[0], study.pos_anova["significant"]
    return Outcome(
        at_most(_SMALL_SHARE).judge(effect["low"], effect["high"]),
        f"Part of speech explains {percent(effect['eta2'])} of the variance in error "
        f"({percent(effect['low'])} to {percent(effect['high'])}). The paper's own ANOVA is "
        f"significant in {round(anovas.sum(), 1):g} of {len(anovas)} pairs"
        + (", on average over the seeds." if "seeds" in effect else "."),
    )


def _polysemy_has_no_effect(study: StudyTables) -> Outcome:
    source = study.featured[0]
    training = where(study.polysemy, source=source, split="train").dropna(subset="rho")
    if training.empty:
        return not_applicable(study.wordnet_gap or "too few words are in WordNet")
    each = (f"{signed(row.rho, 2)} for {title(row.target)}" for row in training.itertuples())
    return Outcome(
        jointly(at_most(_SMALL_CORRELATION).judge_each(training)),
        f"From {title(source)}, senses and error correlate by {listed(each)}.",
    )


def _frequent_words_rank_high(study: StudyTables) -> Outcome:
    if study.facts["words"] < _SMALLEST_VOCABULARY:
        return not_applicable(f"the top 100 means little among {study.facts['words']} words")
    source = study.featured[0]
    frequent = where(study.ranks, source=source, band="frequent")
    shares, unseen = (where(frequent, split=part)["top100"] for part in ("train", "test"))
    return Outcome(
        jointly(verdict(share >= _MAX_WORDS, share < _MAX_WORDS) for share in shares),
        f"From {title(source)}, among the {frequent['up_to'].max():,} most frequent words: "
        f"{span(shares, percent)} of training words, and {span(unseen, percent)} of test words.",
    )


def _related_words_share_dimensions(study: StudyTables) -> Outcome:
    source = study.featured[0]
    tests = where(study.group_effect, source=source)
    if tests.empty:
        return not_applicable("no word group has three words in the vocabulary")
    alike = holm(tests["p"]) < LEVEL
    return Outcome(
        verdict(holds=bool(alike.all()), fails=not alike.any()),
        f"From {title(source)}, significant for {alike.sum()} of {len(tests)} targets. The mean "
        f"cosine is {span(tests['cosine'])}, against {span(tests['chance'], fixed)} by chance.",
    )


_WORD_CLAIMS = (
    Claim(
        "pos_no_effect",
        "Part of speech has no effect on the error",
        "An ANOVA finds no significant difference.",
        "Take the share of the variance in error that part of speech explains within bands of "
        f"frequency (η²), pooled over the pairs. Holds if its 95% interval is below "
        f"{_SMALL_SHARE:.0%}, and fails if it is above.",
        _beside_test_words(_pos_has_no_effect),
    ),
    Claim(
        "polysemy_no_effect",
        "The error does not rise with the number of senses",
        "Polysemous words are reconstructed well in Figure 1. No statistic is given.",
        "For each target, take Spearman's correlation of training words' senses and errors, within "
        f"bands of frequency. Holds if every 95% interval is below {_SMALL_CORRELATION}. Fails if "
        "any is above that after Bonferroni's correction.",
        _polysemy_has_no_effect,
    ),
    Claim(
        "frequent_top_100",
        "Frequent words rank in the top 100 neighbours of their prediction",
        f"From LOG, training words up to rank {FREQUENT_WORDS:,} of {WORDS:,} do.",
        f"Take the training words in the most frequent {FREQUENT_WORDS / WORDS:.0%} of the "
        f"vocabulary, the paper's share. Holds if at least {_MAX_WORDS:.0%} of them rank in the "
        "top 100 for every target, and otherwise fails.",
        _frequent_words_rank_high,
        without_interval=True,
    ),
    Claim(
        "groups_share_dimensions",
        "Related context words share dimensions",
        "Shown in two heatmaps. No test is given.",
        "For each target, one permutation test of the mean cosine between rows of C, pooled over "
        f"the groups. Words are swapped within bands of {BAND} by frequency. Holds if every "
        f"Holm-adjusted p is below {LEVEL}, and fails if none is.",
        _related_words_share_dimensions,
    ),
)


def _scores_reach_original(setting: str, study: StudyTables) -> Outcome:
    scores = last_scores(study.benchmarks, setting, paper.SIMILARITY)
    if scores.empty:
        return not_applicable(_NO_SCORES)
    passes = scores["passes"].min()
    p_values = Margins.of(scores, _DELTA).p_above_zero(-scores["delta"])
    short = scores[(holm(p_values) < LEVEL) & (scores["delta"] < -_SLACK)]
    mean = mean_difference(scores)
    measured = (
        f"{_after(scores)}, {len(short)} of {len(scores)} similarity scores fall short. "
        f"The mean difference from the original is {signed(mean)}"
    )
    if len(short):
        measured += f", and the widest shortfall is {_named(short.nsmallest(1, 'delta'))}"
    # Finding no shortfall is no evidence of none, so the mean must be close as well.
    is_final = setting == "held_out" or passes >= paper.PASSES
    holds, fails = short.empty and mean > -MARGIN, not short.empty and is_final
    return Outcome(verdict(holds, fails), f"{measured}.")


def _scores_pass_original(study: StudyTables) -> Outcome:
    scores = last_scores(study.benchmarks, "in_sample", paper.SIMILARITY + paper.ANALOGY)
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

_SCORE_CLAIMS = (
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
        "The same rule, for the fit without any benchmark word, at its chosen passes. Any "
        "shortfall fails.",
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

CLAIMS = (*_ERROR_CLAIMS, *_WORD_CLAIMS, *_SCORE_CLAIMS)
_ABOUT_ERRORS = (
    "beats_rand",
    "beats_zero",
    "log_best",
    "raw_worst",
    "pos_no_effect",
    "polysemy_no_effect",
)


def claims_table(study: StudyTables, by_seed: Sequence[pd.DataFrame] = ()) -> pd.DataFrame:
    """A row for each claim. If the study is pooled, `by_seed` has each seed's own such table.

    The paper's method, SGD, gives the verdict. Claims about errors also get the other solvers'.
    """
    table = judged(CLAIMS, study, "claim published measured verdict rule id", by_seed)
    for column, method in zip(SOLVER_VERDICTS, OTHER_SOLVERS, strict=True):
        other = as_solved_by(study, method)
        verdicts = {
            claim.id: claim.judge(other).verdict if other else NOT_APPLICABLE
            for claim in CLAIMS
            if claim.id in _ABOUT_ERRORS
        }
        table[column] = table["id"].map(verdicts)
    return table
