"""Compare the scores of all hyperparameter settings, and evaluate the claims of Levy et al."""

from pathlib import Path

from countbridge._evaluation.scores import read_scores
from countbridge._io.tsv import write_tables
from countbridge._studies.levy.claims import case_table, claim_table
from countbridge._studies.levy.scores import StudyScores, compact_scores, score_tables
from countbridge._studies.levy.setting import Setting
from countbridge._workflow.step import step

with step(snakemake):
    params = snakemake.params
    scores = dict(compact_scores(map(read_scores, snakemake.input)))
    grid = [Setting(**fields) for fields in params.grid]
    study_scores = StudyScores({setting: scores[setting.name] for setting in grid}, params.seed)
    cases = case_table(study_scores)
    tables = score_tables(study_scores) | {"levy_cases": cases, "levy_claims": claim_table(cases)}
    write_tables(Path(snakemake.output[0]).parent, tables)
