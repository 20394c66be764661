"""Score one pair's predicted vectors, at each number of passes that was kept."""

from countbridge._counting.stored import read_explicit
from countbridge._evaluation.benchmarks import read_benchmarks
from countbridge._evaluation.scores import write_scores
from countbridge._evaluation.scoring import score_benchmarks
from countbridge._io.progress import track
from countbridge._solvers.products import for_products, multiply
from countbridge._solvers.tuning import read_fit
from countbridge._spaces.space import Space
from countbridge._studies.bollegala.pair import read_split
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    files = snakemake.input
    words = read_vocab(files.vocab).words
    known = read_split(files.split, len(words)).known
    words = [words[row] for row in known]
    source = for_products(read_explicit(files.source), known, snakemake.threads)
    benchmarks, scores = read_benchmarks(files.benchmarks), {}
    for setting, path in (("in_sample", files.in_sample), ("held_out", files.held_out)):
        fit = read_fit(path)
        for stop in track(fit.stops, setting, unit="checkpoint"):
            space = Space(words, multiply(source, fit.weights(stop), snakemake.threads))
            name = f"{setting}/{stop}" + "/chosen" * (stop == fit.passes)
            scores[name] = score_benchmarks(space, benchmarks, snakemake.threads)
    write_scores(snakemake.output[0], scores)
