"""What a reader must know beside some verdicts: whose words decide, and what was seen before."""

from collections.abc import Callable
from dataclasses import replace

from countbridge._studies.bollegala.study import Study
from countbridge._studies.claims import Outcome

_Judge = Callable[[Study], Outcome]


def beside_test_words(judge: _Judge) -> _Judge:
    """For a claim that the further words decide: add what the paper's sample would have said."""

    def judge_both(study: Study) -> Outcome:
        outcome = judge(study)
        if not outcome.applies or not study.facts["further"]:
            return outcome
        paper = judge(
            replace(study, further_paired=study.paired, further_pos_anova=study.pos_anova)
        )
        said = (
            f"That is on {study.facts['further']:,} further words; on the {study.facts['test']:,} "
            f"test words the verdict is “{paper.verdict}”."
        )
        return replace(outcome, measured=f"{outcome.measured} {said}")

    return judge_both


def touched_by_raw_rule(judge: _Judge) -> _Judge:
    """For a claim that rests on SGD's fits of RAW: say how their slower steps came about."""

    def judge_and_say(study: Study) -> Outcome:
        outcome = judge(study)
        if not outcome.applies or "raw" not in study.sources:
            return outcome
        said = "SGD's slower steps on RAW were added after seeing the default run's test words."
        return replace(outcome, measured=f"{outcome.measured} {said}")

    return judge_and_say
