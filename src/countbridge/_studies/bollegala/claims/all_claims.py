"""tables/claims.tsv: each claim of the paper, with a verdict computed from the other tables."""

from collections.abc import Sequence

import pandas as pd

from countbridge._studies.bollegala.claims import errors, scores, words
from countbridge._studies.bollegala.study import Study
from countbridge._studies.claims import judged

CLAIMS = (*errors.CLAIMS, *words.CLAIMS, *scores.CLAIMS)


def claims_table(study: Study, by_seed: Sequence[pd.DataFrame] = ()) -> pd.DataFrame:
    """A row for each claim. If the study is pooled, `by_seed` has each seed's own such table."""
    return judged(CLAIMS, study, "claim published measured verdict rule id", by_seed)
