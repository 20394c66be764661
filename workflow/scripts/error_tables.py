from countbridge._pipeline.error_tables import write_error_tables, write_tuning_tables
from countbridge._pipeline.step import step

with step(snakemake):
    inputs, outputs, params = snakemake.input, snakemake.output, snakemake.params
    write_error_tables(
        inputs.errors,
        inputs.vocab,
        outputs.rmse,
        outputs.rmse_unit,
        dimensions=params.dimensions,
        seed=params.seed,
    )
    write_tuning_tables(inputs.tunings, inputs.exact, outputs.tuning, outputs.hyperparameters)
