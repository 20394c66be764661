"""Score one pair's predicted vectors and measure their errors, at each stop of its fits."""

from pathlib import Path

import pandas as pd

from countbridge._evaluation.benchmarks import read_benchmarks
from countbridge._evaluation.scores import write_scores
from countbridge._evaluation.scoring import score_benchmarks
from countbridge._io.folders import link_duplicates
from countbridge._io.progress import track
from countbridge._io.tsv import write_table
from countbridge._solvers.linear_map import read_fit
from countbridge._solvers.products import for_products
from countbridge._spaces.space import Space
from countbridge._studies.bollegala.pair import read_pair
from countbridge._studies.bollegala.pair_tables import curve_rows
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    files, out, threads = snakemake.input, snakemake.output, snakemake.threads
    problem, words = (
        read_pair(files.source, files.target, files.split),
        read_vocab(files.vocab).words,
    )
    known = problem.split.known
    words, source = [words[row] for row in known], for_products(problem.source, known, threads)
    benchmarks, scores, curve = read_benchmarks(files.benchmarks), {}, []
    for setting, path in (("in_sample", files.in_sample), ("held_out", files.held_out)):
        fit = read_fit(path)
        for stop in track(fit.stops, setting, unit="checkpoint"):
            space = Space(words, fit.at(stop).predict(source, threads))
            name = f"{setting}/{stop}" + "/chosen" * (stop == fit.passes)
            scores[name] = score_benchmarks(space, benchmarks, threads)
            if setting == "in_sample":
                curve += curve_rows(problem, space.vectors, stop)
    write_scores(out.scores, scores)
    link_duplicates(out.scores, Path(out.scores).parents[1].glob("*/scores"))
    write_table(out.curve, pd.DataFrame(curve))
