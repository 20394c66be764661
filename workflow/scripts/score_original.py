"""Score one target embedding on the benchmarks, using its own vectors and not predicted ones."""

from countbridge._evaluation.benchmarks import read_benchmarks
from countbridge._evaluation.scores import write_scores
from countbridge._evaluation.scoring import score_benchmarks
from countbridge._spaces.space import Space
from countbridge._studies.bollegala.pair import read_split
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import read_trained
from countbridge._workflow.step import step

with step(snakemake):
    inputs = snakemake.input
    words = read_vocab(inputs.vocab).words
    known_rows = read_split(inputs.split, len(words)).rows_with_targets
    space = Space([words[row] for row in known_rows], read_trained(inputs.target)[known_rows])
    scores = score_benchmarks(space, read_benchmarks(inputs.benchmarks), snakemake.threads)
    write_scores(snakemake.output[0], {"original": scores})
