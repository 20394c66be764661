"""Score the vectors that one source-target map predicts, at each saved number of SGD passes.

The `in_sample` fit was trained with the benchmarks' words, and the `held_out` fit without them.
The errors of the `in_sample` fit are also measured, for the learning curves.
"""

from pathlib import Path

import pandas as pd

from countbridge._evaluation.benchmarks import read_benchmarks
from countbridge._evaluation.scores import write_scores
from countbridge._evaluation.scoring import score_benchmarks
from countbridge._io.folders import link_duplicates
from countbridge._io.progress import track
from countbridge._io.tsv import write_table
from countbridge._solvers.linear_map import read_fit
from countbridge._solvers.products import prepare_for_multiply
from countbridge._spaces.space import Space
from countbridge._studies.bollegala.pair import read_pair
from countbridge._studies.bollegala.pair_tables import curve_rows
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    inputs, out, threads = snakemake.input, snakemake.output, snakemake.threads
    problem = read_pair(inputs.source, inputs.target, inputs.split)
    words = read_vocab(inputs.vocab).words
    known_rows = problem.split.rows_with_targets
    words = [words[row] for row in known_rows]
    source = prepare_for_multiply(problem.source, known_rows, threads)
    benchmarks, scores, curve = read_benchmarks(inputs.benchmarks), {}, []
    for variant, path in (("in_sample", inputs.in_sample), ("held_out", inputs.held_out)):
        fit = read_fit(path)
        for passes in track(fit.snapshot_passes, variant, unit="checkpoint"):
            space = Space(words, fit.map_after(passes).predict(source, threads))
            name = f"{variant}/{passes}" + "/chosen" * (passes == fit.passes)
            scores[name] = score_benchmarks(space, benchmarks, threads)
            if variant == "in_sample":
                curve += curve_rows(problem, space.vectors, passes)
    write_scores(out.scores, scores)
    link_duplicates(out.scores, Path(out.scores).parents[1].glob("*/scores"))
    write_table(out.curve, pd.DataFrame(curve))
