"""tables/claims.tsv: each claim of the paper, with a verdict computed from the other tables."""

from pathlib import Path

import pandas as pd

from countbridge._pipeline.analysis import claims_errors, claims_scores, claims_words
from countbridge._pipeline.analysis.read import read_study
from countbridge._report.mapping.study import Study
from countbridge._storage.atomic import StrPath
from countbridge._storage.tables import write_table

CLAIMS = (*claims_errors.CLAIMS, *claims_words.CLAIMS, *claims_scores.CLAIMS)


def claims_table(study: Study) -> pd.DataFrame:
    rows = []
    for claim in CLAIMS:
        found = claim.judge(study)
        rows.append(
            (claim.claim, claim.published, found.measured, found.verdict, claim.rule, claim.id)
        )
    return pd.DataFrame(rows, columns=["claim", "published", "measured", "verdict", "rule", "id"])


def write_claims(tables: StrPath) -> None:
    write_table(Path(tables, "claims.tsv"), claims_table(read_study(tables)))
