"""tables/claims.tsv: each claim of the paper, with a verdict computed from the other tables."""

import pandas as pd

from countbridge._studies.bollegala.claims import errors, scores, words
from countbridge._studies.bollegala.study import Study
from countbridge._studies.claims import judged

CLAIMS = (*errors.CLAIMS, *words.CLAIMS, *scores.CLAIMS)


def claims_table(study: Study) -> pd.DataFrame:
    """A row for each claim."""
    return judged(CLAIMS, study, "claim published measured verdict rule id")
