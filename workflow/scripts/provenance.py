from countbridge._pipeline.provenance import write_provenance
from countbridge._pipeline.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    write_provenance(
        snakemake.output[0],
        config=params.config,
        corpus=[inputs.corpus] if isinstance(inputs.corpus, str) else inputs.corpus,
        benchmarks=inputs.benchmarks,
        trained=inputs.trained,
        environments=inputs.environments,
        snakemake_version=params.snakemake_version,
    )
