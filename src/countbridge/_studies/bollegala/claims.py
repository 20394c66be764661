"""The claims of Bollegala et al. (2017), two claims of our own, and their decision rules.

Each `_judge_` function tests a claim against the result tables and returns a verdict, such as
"holds" or "fails". The tables describe one linear map for each pair of a count matrix (the source:
RAW, LOG or PPMI) and an embedding (the target). In names, `original` means the target's trained
vectors. Besides the paper's small test set, there is a second sample of unseen words, the
*further test set*.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from countbridge._report.formatting import (
    format_fixed,
    format_integer,
    format_list,
    format_percent,
    format_range,
    format_scientific,
    format_signed,
)
from countbridge._stats.corrections import StandardErrors, holm
from countbridge._stats.effects import FREQUENCY_BIN_SIZE
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.paper import (
    N_FREQUENT_WORDS,
    VOCAB_SIZE,
    format_name,
    format_pair,
)
from countbridge._studies.bollegala.tables import (
    MIN_COVERED_ITEMS,
    StudyTables,
    compare_sources,
    final_scores,
    mean_score_difference,
    select_rows,
    substitute_solver,
)
from countbridge._studies.claims import (
    BELOW_ZERO,
    EQUIVALENCE_MARGIN,
    NOT_APPLICABLE,
    SIGNIFICANCE_LEVEL,
    SOLVER_VERDICT_COLUMNS,
    Claim,
    Outcome,
    at_most,
    joint_verdict,
    judge_claims,
    make_verdict,
    not_applicable,
)
from countbridge._studies.outputs import ALTERNATIVE_SOLVERS

_JudgeFunction = Callable[[StudyTables], Outcome]

# Thresholds on the relative increase in validation RMSE when all pairs share one L2 penalty.
_SMALL_RMSE_INCREASE, _LARGE_RMSE_INCREASE = 0.01, 0.05
_TYPICAL_PUBLISHED_L2 = (1e-5, 1e-4)
_NOT_TUNED_REASON = "λ and the number of passes were taken from the paper instead of being tuned"
_LOG_RATIO_BOUNDS = "log_ratio_low log_ratio_high"

_SMALL_CORRELATION = 0.1
# Cohen's threshold for a small effect size η². It equals the square of `_SMALL_CORRELATION`.
_SMALL_ETA2 = 0.01
_MIN_TOP_100_FRACTION = 0.9
_MIN_VOCAB_SIZE_FOR_RANKS = 1000

_SCORE_TOLERANCE = 0.01
_DELTA_BOUNDS = "delta_low delta_high"
_NO_SCORES_REASON = (
    "this claim needs a map from LOG to one of the paper's targets, and a vocabulary that covers "
    f"at least {MIN_COVERED_ITEMS} items of one of the paper's English benchmarks"
)


def _with_test_set_verdict(judge: _JudgeFunction) -> _JudgeFunction:
    """Wrap `judge` so that its outcome also mentions the verdict on the paper's small test set.

    The claim is still decided on the further test set.
    """

    def judge_on_both_sets(study: StudyTables) -> Outcome:
        outcome = judge(study)
        if outcome.verdict == NOT_APPLICABLE or not study.corpus_stats["further"]:
            return outcome
        pos_effect = select_rows(study.pos_effect, split="test")
        # Judge again, with the small test set's comparisons in place of the further set's.
        test_outcome = judge(replace(study, further_paired=study.paired, pos_effect=pos_effect))
        note = (
            f"The verdict is based on the further test set of {study.corpus_stats['further']:,} "
            f"words; on the {study.corpus_stats['test']:,} test words it is "
            f"“{test_outcome.verdict}”."
        )
        return replace(outcome, measured=f"{outcome.measured} {note}")

    return judge_on_both_sets


def _judge_beats_baseline(baseline: str, study: StudyTables) -> Outcome:
    tests = select_rows(study.further_paired, method="sgd", rival_method=baseline)
    if tests.empty:
        return not_applicable("this baseline was not evaluated")
    pairs = zip(tests["source"], tests["target"], strict=True)
    verdicts = dict(zip(pairs, BELOW_ZERO.judge_cases(tests, _LOG_RATIO_BOUNDS), strict=True))
    map_rmse, baseline_rmse = (
        format_range(select_rows(study.further_rmse, method=method)["rmse_per_dim"])
        for method in ("sgd", baseline)
    )
    exceptions = [format_pair(*pair) for pair, result in verdicts.items() if result != "holds"]
    return Outcome(
        joint_verdict(verdicts.values()),
        f"The map's RMSE is significantly lower for {len(verdicts) - len(exceptions)} of "
        f"{len(verdicts)} pairs"
        + (f", but not for {format_list(exceptions)}" if exceptions else "")
        + f". RMSE per dimension is {map_rmse} for the map and {baseline_rmse} for the baseline.",
    )


def _judge_log_is_best(study: StudyTables) -> Outcome:
    targets = [target for target in study.targets if target in paper.TARGETS]
    other_sources = _other_sources(study, "log")
    if "log" not in study.sources or not other_sources or not targets:
        return not_applicable("this claim needs LOG, another source and one of the paper's targets")
    cases = [(other, target) for target in targets for other in other_sources]
    ratios = pd.DataFrame(compare_sources(study, target, "log", other) for other, target in cases)
    verdicts = dict(zip(cases, BELOW_ZERO.judge_cases(ratios, _LOG_RATIO_BOUNDS), strict=True))
    if verdicts.get(("ppmi", "sgns")) == "unclear":  # the paper itself reports a tie here
        verdicts["ppmi", "sgns"] = "holds"
    return Outcome(joint_verdict(verdicts.values()), _format_source_rankings(study, targets))


def _judge_raw_is_worst(study: StudyTables) -> Outcome:
    targets = [target for target in study.targets if target in ("sgns", "cbow")]
    other_sources = _other_sources(study, "raw")
    if "raw" not in study.sources or not other_sources or not targets:
        return not_applicable("this claim needs RAW, another source, and either SGNS or CBOW")
    ratios = pd.DataFrame(
        compare_sources(study, target, other, "raw")
        for target in targets
        for other in other_sources
    )
    return Outcome(
        joint_verdict(BELOW_ZERO.judge_cases(ratios, _LOG_RATIO_BOUNDS)),
        _format_source_rankings(study, targets),
    )


def _judge_one_l2_suffices(study: StudyTables) -> Outcome:
    if study.hyperparameters["published"].any():
        return not_applicable(_NOT_TUNED_REASON)
    trials, pair_columns = study.penalties, ["source", "target"]
    rmse = trials.groupby([*pair_columns, "l2"])["rmse"].mean().unstack("l2")
    if min(rmse.shape) < 2:
        return not_applicable("this claim needs at least two pairs and two values of λ")
    chosen = select_rows(trials, chosen=True)
    # `best_gain` is the relative reduction in RMSE from trying values of λ outside the grid.
    best_rmse = rmse.min(axis=1) * (1 - chosen.groupby(pair_columns)["best_gain"].mean().fillna(0))
    # For each λ, how far the worst-affected pair is above its own best RMSE, as a fraction.
    increases = rmse.div(best_rmse, axis=0).sub(1).max()
    n_typical = chosen["l2"].isin(_TYPICAL_PUBLISHED_L2).sum()
    return Outcome(
        make_verdict(
            holds=increases.min() <= _SMALL_RMSE_INCREASE,
            fails=increases.min() > _LARGE_RMSE_INCREASE,
        ),
        f"The selected λ is 1e-5 or 1e-4 in {n_typical} of {len(chosen)} fits. Using "
        f"λ = {format_scientific(increases.idxmin())} for every pair increases validation RMSE by "
        f"at most {format_percent(increases.min())}.",
    )


def _judge_raw_prefers_few_passes(study: StudyTables) -> Outcome:
    if study.hyperparameters["published"].any():
        return not_applicable(_NOT_TUNED_REASON)
    other_sources = _other_sources(study, "raw")
    if "raw" not in study.sources or not other_sources or study.tuning["passes"].nunique() < 2:
        return not_applicable(
            "this claim needs RAW, another source and at least two candidate numbers of passes"
        )
    medians = select_rows(study.penalties, chosen=True).groupby("source")["passes"].median()
    is_fewest = medians[other_sources].min() >= medians["raw"] < medians[other_sources].max()
    by_source = format_list(
        f"{medians[source]:g} for {format_name(source)}" for source in study.sources
    )
    return Outcome(
        make_verdict(is_fewest, not is_fewest),
        f"The median selected number of passes is {by_source}.",
    )


def _other_sources(study: StudyTables, source: str) -> list[str]:
    """Return the sources other than `source` that are both in this run and in the paper."""
    return [other for other in study.sources if other != source and other in paper.SOURCES]


def _format_source_rankings(study: StudyTables, targets: Sequence[str]) -> str:
    """List each target's sources from best to worst, with their R² in this run."""
    errors = select_rows(study.further_rmse, method="sgd")
    sentences = []
    for target in targets:
        rows = select_rows(errors, target=target).sort_values("rmse", kind="stable").itertuples()
        ranking = ", ".join(f"{format_name(row.source)} {format_fixed(row.r2, 2)}" for row in rows)
        sentences.append(f"R² for {format_name(target)}: {ranking}.")
    return " ".join(sentences)


def _format_published_rmse_range(column: int) -> str:
    """Format the range of one column of the paper's Table 2 (see `paper.ERROR_COLUMNS`)."""
    return format_range(errors[column] for errors in paper.ERRORS.values())


def _format_published_rankings(targets: Sequence[str]) -> str:
    """List each target's sources from best to worst, with their published test RMSE."""
    sentences = []
    for target in targets:
        ranked = sorted((paper.ERRORS[source, target][0], source) for source in paper.SOURCES)
        ranking = ", ".join(
            f"{format_name(source)} {format_fixed(error)}" for error, source in ranked
        )
        sentences.append(f"RMSE for {format_name(target)}: {ranking}.")
    return " ".join(sentences)


_RATIO_RULE = (
    "The claim holds if the paired 95% confidence interval of every ratio is below 1. It fails if "
    "any interval is above 1 after Bonferroni correction."
)

_FIT_CLAIMS = (
    Claim(
        "beats_rand",
        "The map beats a random projection",
        f"Test RMSE is {_format_published_rmse_range(0)} for the map and "
        f"{_format_published_rmse_range(2)} for the random projection.",
        f"For each pair, divide the map's RMSE by that of the random projection. {_RATIO_RULE}",
        _with_test_set_verdict(partial(_judge_beats_baseline, "rand")),
    ),
    Claim(
        "beats_zero",
        "The map beats the zero vector",
        "Not reported.",
        f"For each pair, divide the map's RMSE by that of the zero vector. {_RATIO_RULE}",
        _with_test_set_verdict(partial(_judge_beats_baseline, "zero")),
        origin="ours",
    ),
    Claim(
        "log_best",
        "LOG is the best source",
        _format_published_rankings(paper.TARGETS),
        f"For each target, divide the RMSE of LOG by that of each other source. {_RATIO_RULE} "
        "A tie with PPMI for SGNS counts as holding, because the paper also reports one.",
        _with_test_set_verdict(_judge_log_is_best),
    ),
    Claim(
        "raw_worst",
        "RAW is the worst source for SGNS and CBOW",
        _format_published_rankings(["sgns", "cbow"]),
        f"For both targets, divide the RMSE of each other source by that of RAW. {_RATIO_RULE}",
        _with_test_set_verdict(_judge_raw_is_worst),
    ),
    Claim(
        "l2_matters_little",
        "λ matters little: one value suits every pair",
        "The selected λ is 1e-5 or 1e-4 for 8 of the 9 pairs.",
        "Average each validation RMSE over the seeds. The claim holds if a single λ keeps every "
        f"pair within {_SMALL_RMSE_INCREASE:.0%} of its lowest RMSE. It fails if no λ keeps every "
        f"pair within {_LARGE_RMSE_INCREASE:.0%}.",
        _judge_one_l2_suffices,
    ),
    Claim(
        "raw_few_passes",
        "RAW does best with few SGD passes",
        "The median over the targets is 2 passes for RAW, 64 for LOG and 16 for PPMI.",
        "For each source, take the selected number of passes, and compute its median over seeds "
        "and targets. The claim holds if no source has a lower median than RAW and at least one "
        "has a higher median. Otherwise it fails.",
        _judge_raw_prefers_few_passes,
    ),
)


def _judge_pos_has_no_effect(study: StudyTables) -> Outcome:
    effects = select_rows(study.pos_effect, method="sgd").dropna(subset="low")
    if effects.empty:
        return not_applicable(study.wordnet_skip_reason or "too few test words are in WordNet")
    effect = effects.iloc[0]
    # For each pair, the fraction of seeds in which the ANOVA is significant.
    significant_fraction = study.pos_anova["significant"]
    return Outcome(
        at_most(_SMALL_ETA2).judge(effect["low"], effect["high"]),
        f"Part of speech explains {format_percent(effect['eta2'])} of the variance in error (95% "
        f"confidence interval {format_percent(effect['low'])} to "
        f"{format_percent(effect['high'])}). The ANOVA used in the paper is significant for "
        f"{round(significant_fraction.sum(), 1):g} of {len(significant_fraction)} pairs"
        + (", on average over the seeds." if "seeds" in effect else "."),
    )


def _judge_polysemy_has_no_effect(study: StudyTables) -> Outcome:
    source = study.primary_pair[0]
    correlations = select_rows(study.polysemy, source=source, split="train").dropna(subset="rho")
    if correlations.empty:
        return not_applicable(study.wordnet_skip_reason or "too few words are in WordNet")
    by_target = (
        f"{format_signed(row.rho, 2)} for {format_name(row.target)}"
        for row in correlations.itertuples()
    )
    return Outcome(
        joint_verdict(at_most(_SMALL_CORRELATION).judge_cases(correlations)),
        f"With {format_name(source)} as the source, the correlation between number of senses and "
        f"error is {format_list(by_target)}.",
    )


def _judge_frequent_words_rank_high(study: StudyTables) -> Outcome:
    if study.corpus_stats["words"] < _MIN_VOCAB_SIZE_FOR_RANKS:
        return not_applicable(
            "a rank in the top 100 is not informative in a vocabulary of only "
            f"{study.corpus_stats['words']} words"
        )
    source = study.primary_pair[0]
    frequent = select_rows(study.ranks, source=source, band="frequent")
    train_fractions, test_fractions = (
        select_rows(frequent, split=split)["top100"] for split in ("train", "test")
    )
    return Outcome(
        joint_verdict(
            make_verdict(fraction >= _MIN_TOP_100_FRACTION, fraction < _MIN_TOP_100_FRACTION)
            for fraction in train_fractions
        ),
        f"With {format_name(source)} as the source, among the {frequent['up_to'].max():,} most "
        f"frequent words, {format_range(train_fractions, format_percent)} of training words and "
        f"{format_range(test_fractions, format_percent)} of test words rank in the top 100.",
    )


def _judge_related_words_share_dimensions(study: StudyTables) -> Outcome:
    source = study.primary_pair[0]
    tests = select_rows(study.group_effect, source=source)
    if tests.empty:
        return not_applicable("no word group has at least three words in the vocabulary")
    significant = holm(tests["p"]) < SIGNIFICANCE_LEVEL
    return Outcome(
        make_verdict(holds=bool(significant.all()), fails=not significant.any()),
        f"With {format_name(source)} as the source, the test is significant for "
        f"{significant.sum()} of {len(tests)} targets. The mean cosine within groups is "
        f"{format_range(tests['cosine'])}, compared with "
        f"{format_range(tests['chance'], format_fixed)} for random groups.",
    )


_WORD_CLAIMS = (
    Claim(
        "pos_no_effect",
        "Part of speech has no effect on the error",
        "An ANOVA finds no significant difference.",
        "Compute the proportion of variance in error that part of speech explains within "
        "frequency bins (η²), averaged over the pairs. The claim holds if its 95% confidence "
        f"interval is below {_SMALL_ETA2:.0%}, and fails if the interval is above that.",
        _with_test_set_verdict(_judge_pos_has_no_effect),
    ),
    Claim(
        "polysemy_no_effect",
        "The error does not rise with the number of senses",
        "Figure 1 shows that polysemous words are reconstructed well. No statistic is reported.",
        "For each target, compute Spearman's correlation between number of senses and error on "
        "the training words, within frequency bins. The claim holds if every 95% confidence "
        f"interval is below {_SMALL_CORRELATION}. It fails if any interval is above that after "
        "Bonferroni correction.",
        _judge_polysemy_has_no_effect,
    ),
    Claim(
        "frequent_top_100",
        "Frequent words are top-100 neighbours of their predicted vectors",
        f"With LOG as the source, training words among the {N_FREQUENT_WORDS:,} most frequent "
        f"(out of {VOCAB_SIZE:,}) rank in the top 100.",
        f"Take the training words in the most frequent {N_FREQUENT_WORDS / VOCAB_SIZE:.0%} of the "
        "vocabulary, the same fraction as in the paper. The claim holds if at least "
        f"{_MIN_TOP_100_FRACTION:.0%} of them rank in the top 100 for every target. Otherwise it "
        "fails.",
        _judge_frequent_words_rank_high,
        requires_unanimity=True,
    ),
    Claim(
        "groups_share_dimensions",
        "Related context words load on the same dimensions",
        "Two heatmaps illustrate the claim. No statistical test is reported.",
        "Each context word has a row in the map. Take the mean pairwise cosine of these rows in "
        "each group of related words, and average it over the groups. For each target, test this "
        "statistic by permuting words within frequency bins of "
        f"{FREQUENCY_BIN_SIZE} words. The claim holds if every Holm-adjusted p-value is below "
        f"{SIGNIFICANCE_LEVEL}, and fails if none is.",
        _judge_related_words_share_dimensions,
    ),
)


def _judge_scores_reach_original(setting: str, study: StudyTables) -> Outcome:
    scores = final_scores(study.benchmarks, setting, paper.SIMILARITY)
    if scores.empty:
        return not_applicable(_NO_SCORES_REASON)
    passes = scores["passes"].min()
    p_values = StandardErrors.from_table(scores, _DELTA_BOUNDS).p_above_zero(-scores["delta"])
    shortfalls = scores[
        (holm(p_values) < SIGNIFICANCE_LEVEL) & (scores["delta"] < -_SCORE_TOLERANCE)
    ]
    mean = mean_score_difference(scores)
    measured = (
        f"{_format_passes_prefix(scores)}, {len(shortfalls)} of {len(scores)} similarity scores "
        f"fall short of the trained vectors' scores. The mean difference is {format_signed(mean)}"
    )
    if len(shortfalls):
        measured += (
            f", and the largest shortfall is {_format_deltas(shortfalls.nsmallest(1, 'delta'))}"
        )
    has_enough_passes = setting == "held_out" or passes >= paper.MAX_PASSES
    # A non-significant test does not show equivalence, so the mean difference must also be small.
    holds, fails = (
        shortfalls.empty and mean > -EQUIVALENCE_MARGIN,
        not shortfalls.empty and has_enough_passes,
    )
    return Outcome(make_verdict(holds, fails), f"{measured}.")


def _judge_scores_exceed_original(study: StudyTables) -> Outcome:
    scores = final_scores(study.benchmarks, "in_sample", paper.SIMILARITY + paper.ANALOGY)
    if scores.empty:
        return not_applicable(_NO_SCORES_REASON)
    passes, n_higher = scores["passes"].min(), (scores["delta"] > 0).sum()
    p_values = StandardErrors.from_table(scores, _DELTA_BOUNDS).p_above_zero(scores["delta"])
    significant = scores[holm(p_values) < SIGNIFICANCE_LEVEL]
    measured = (
        f"{_format_passes_prefix(scores)}, {n_higher} of {len(scores)} scores are higher than the "
        f"trained vectors' scores, {len(significant)} of them significantly"
    )
    if len(significant):
        measured += f". Largest gains: {_format_deltas(significant.nlargest(3, 'delta'))}"
    fails = not n_higher and passes >= paper.MAX_PASSES
    return Outcome(make_verdict(holds=not significant.empty, fails=fails), f"{measured}.")


def _format_passes_prefix(scores: pd.DataFrame) -> str:
    return f"After {format_range(scores['passes'], format_integer)} passes"


def _format_deltas(scores: pd.DataFrame) -> str:
    """List score differences with their benchmark and target, such as "+0.031 (men, CBOW)"."""
    return format_list(
        f"{format_signed(row.delta)} ({row.benchmark}, {paper.format_name(row.target)})"
        for row in scores.itertuples()
    )


_SHORTFALL_RULE = (
    f"A score falls short if it is more than {_SCORE_TOLERANCE} below that of the trained "
    f"vectors, with a one-sided Holm-adjusted p-value below {SIGNIFICANCE_LEVEL}. The claim holds "
    "if no score falls short and the mean difference, weighted by the number of covered items, is "
    f"above −{EQUIVALENCE_MARGIN}. If a score falls short, the claim fails, provided that the map "
    f"was trained for at least {paper.MAX_PASSES} passes. With fewer passes it is unclear."
)

_SCORE_CLAIMS = (
    Claim(
        "scores_reach_original",
        "Predicted vectors score as well as trained vectors",
        "With LOG as the source and the benchmark words in the training set, similarity scores "
        "reach those of the trained vectors after about 500 passes. Analogy scores mostly stay "
        "lower.",
        "Take the in-sample scores on the paper's similarity benchmarks at the last checkpoint. "
        f"{_SHORTFALL_RULE}",
        partial(_judge_scores_reach_original, "in_sample"),
    ),
    Claim(
        "held_out_scores_reach_original",
        "Predicted vectors of unseen words score as well as trained vectors",
        "Not tested, although the paper presents its scores as evidence about novel words.",
        "Apply the previous claim's rule to the map fitted without any benchmark words, at its "
        "selected number of passes. The claim fails if any score falls short.",
        partial(_judge_scores_reach_original, "held_out"),
        origin="ours",
    ),
    Claim(
        "scores_pass_original",
        "Predicted vectors sometimes score higher than trained vectors",
        "Three cases are reported: semantic analogies and SemEval for CBOW, and SemEval for GloVe.",
        "The claim holds if any in-sample score at the last checkpoint is higher than that of the "
        f"trained vectors, with a one-sided Holm-adjusted p-value below {SIGNIFICANCE_LEVEL}. It "
        f"fails if no score is higher at all after {paper.MAX_PASSES} or more passes.",
        _judge_scores_exceed_original,
    ),
)

CLAIMS = (*_FIT_CLAIMS, *_WORD_CLAIMS, *_SCORE_CLAIMS)
# The claims about prediction errors, which are also judged under each alternative to SGD.
_PER_SOLVER_CLAIM_IDS = (
    "beats_rand",
    "beats_zero",
    "log_best",
    "raw_worst",
    "pos_no_effect",
    "polysemy_no_effect",
)


def claims_table(study: StudyTables, by_seed: Sequence[pd.DataFrame] = ()) -> pd.DataFrame:
    """Judge every claim and return claims.tsv.

    The main verdict is based on SGD, the paper's method. Claims about errors also get a verdict for
    each alternative solver. If `study` is pooled over seeds, `by_seed` holds each seed's claims
    table.
    """
    table = judge_claims(CLAIMS, study, "claim published measured verdict rule id", by_seed)
    for column, method in zip(SOLVER_VERDICT_COLUMNS, ALTERNATIVE_SOLVERS, strict=True):
        solver_tables = substitute_solver(study, method)
        verdicts = {
            claim.id: claim.judge(solver_tables).verdict if solver_tables else NOT_APPLICABLE
            for claim in CLAIMS
            if claim.id in _PER_SOLVER_CLAIM_IDS
        }
        table[column] = table["id"].map(verdicts)
    return table
