"""The claims about kinds of words: Table 3 and Figures 1, 8 and 9."""

from countbridge._report.numbers import fixed, listed, percent, signed, span
from countbridge._stats.corrections import holm
from countbridge._stats.permutation import BAND
from countbridge._studies.bollegala.claims.cautions import beside_test_words, touched_by_raw_rule
from countbridge._studies.bollegala.paper import FREQUENT_WORDS, WORDS, pair_title, title
from countbridge._studies.bollegala.study import Study, where
from countbridge._studies.claims import (
    LEVEL,
    Claim,
    Outcome,
    jointly,
    not_applicable,
    verdict,
    within,
)

_SMALL_CORRELATION = 0.1
_SMALL_SHARE = 0.01  # of variance: that correlation's square, and Cohen's small effect
_MOST_WORDS = 0.9
_SMALLEST_VOCABULARY = 1000


def _pos_has_no_effect(study: Study) -> Outcome:
    tests = study.further_pos_anova.dropna(subset="eta2_low")
    if tests.empty:
        return not_applicable(study.wordnet_gap or "too few test words are in WordNet")
    verdicts = within(_SMALL_SHARE).judge_each(tests, "eta2_low eta2_high")
    most = tests.loc[tests["eta2"].idxmax()]
    return Outcome(
        jointly(verdicts),
        f"Part of speech explains {span(tests['eta2'], percent)} of the variance in error, and "
        f"most for {pair_title(most['source'], most['target'])} ({percent(most['eta2_low'])} to "
        f"{percent(most['eta2_high'])}). It is clearly under {_SMALL_SHARE:.0%} in "
        f"{verdicts.count('holds')} of {len(tests)} pairs, and clearly over in "
        f"{verdicts.count('fails')}. WordNet knows {tests['words'].min():,} of the words.",
    )


def _polysemy_has_no_effect(study: Study) -> Outcome:
    source = study.featured[0]
    training = where(study.polysemy, source=source, split="train").dropna(subset="rho")
    if training.empty:
        return not_applicable(study.wordnet_gap or "too few words are in WordNet")
    verdicts = within(_SMALL_CORRELATION).judge_each(training)
    each = (f"{signed(row.rho, 2)} for {title(row.target)}" for row in training.itertuples())
    unseen = where(study.polysemy, source=source, split="test")["rho"]
    return Outcome(
        jointly(verdicts),
        f"From {title(source)}, at like frequency, senses and error correlate by {listed(each)} "
        f"on {training['words'].min():,} training words. On test words: "
        f"{span(unseen, lambda rho: signed(rho, 2))}.",
    )


def _frequent_words_rank_high(study: Study) -> Outcome:
    if study.facts["words"] < _SMALLEST_VOCABULARY:
        return not_applicable(f"the top 100 means little among {study.facts['words']} words")
    source = study.featured[0]
    frequent = where(study.ranks, source=source, band="frequent")
    shares, unseen = (where(frequent, split=part)["top100"] for part in ("train", "test"))
    return Outcome(
        jointly(verdict(share >= _MOST_WORDS, share < _MOST_WORDS) for share in shares),
        f"From {title(source)}, among the {frequent['up_to'].max():,} most frequent words: "
        f"{span(shares, percent)} of training words, and {span(unseen, percent)} of test words.",
    )


def _related_words_share_dimensions(study: Study) -> Outcome:
    source = study.featured[0]
    tests = where(study.group_tests, source=source).dropna(subset="p")
    if tests.empty:
        return not_applicable("no word group has three words in the vocabulary")
    alike = holm(tests["p"]) < LEVEL
    others = [f"{t.group} for {title(t.target)}" for t in tests[~alike].itertuples()]
    return Outcome(
        verdict(holds=bool(alike.all()), fails=not alike.any()),
        f"From {title(source)}, significant in {alike.sum()} of {len(tests)} tests"
        + (f", and not in {listed(others)}" if alike.any() and others else "")
        + f". The mean cosine between a group's rows is {span(tests['cosine'])}, against "
        f"{span(tests['chance'], fixed)} by chance.",
    )


CLAIMS = (
    Claim(
        "pos_no_effect",
        "Part of speech has no effect on the error",
        "An ANOVA finds no significant difference.",
        "In each pair, take the share of the variance in the further words' errors that part of "
        f"speech explains (η²). Holds if every 95% interval is below {_SMALL_SHARE:.0%}. Fails if "
        "any is above that even when widened for their number.",
        touched_by_raw_rule(beside_test_words(_pos_has_no_effect)),
    ),
    Claim(
        "polysemy_no_effect",
        "Polysemy has no effect on the error",
        "Polysemous words are reconstructed well in Figure 1. No statistic is given.",
        "Spearman's correlation of training words' senses and errors, within bands of frequency, "
        f"for each target. Holds if every 95% interval is within ±{_SMALL_CORRELATION}, and fails "
        "if any is wholly outside even when widened for their number.",
        _polysemy_has_no_effect,
    ),
    Claim(
        "frequent_top_100",
        "Frequent words rank in the top 100 neighbours of their prediction",
        f"From LOG, training words up to rank {FREQUENT_WORDS:,} of {WORDS:,} do.",
        f"Take the training words in the most frequent {FREQUENT_WORDS / WORDS:.0%} of the "
        f"vocabulary, the paper's share. Holds if at least {_MOST_WORDS:.0%} of them rank in the "
        "top 100 for every target, and otherwise fails.",
        _frequent_words_rank_high,
        without_interval=True,
    ),
    Claim(
        "groups_share_dimensions",
        "Related context words share dimensions",
        "Shown in two heatmaps. No test is given.",
        "A permutation test of the mean cosine between a group's rows of C, for each group and "
        f"target. Words are swapped within bands of {BAND} by frequency. Holds if every "
        f"Holm-adjusted p is below {LEVEL}, and fails if none is.",
        _related_words_share_dimensions,
    ),
)
