"""Export the counts in a format that the glove-python environment (Python 3.8) can read."""

from countbridge._counting.stored import read_counts
from countbridge._io.validation import validate_record
from countbridge._training.glove_python import write_training_input
from countbridge._training.spec import TrainSpec
from countbridge._workflow.step import step

with step(snakemake):
    spec = validate_record(TrainSpec, snakemake.params.spec)
    write_training_input(snakemake.output[0], *read_counts(snakemake.input[0]), spec)
