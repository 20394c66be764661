"""Tabulate which PPMI matrix best predicts each target."""

from countbridge._io.tsv import read_table, write_table
from countbridge._studies.levy.cross_study import MapErrors, map_table, shift_table, source_table
from countbridge._studies.levy.setting import Setting
from countbridge._studies.outputs import STRING_COLUMNS
from countbridge._workflow.step import step

with step(snakemake):
    params = snakemake.params
    tables = (read_table(path, STRING_COLUMNS) for path in snakemake.input)
    errors_by_source = {
        Setting(**fields): table for fields, table in zip(params.sources, tables, strict=True)
    }
    errors = MapErrors(errors_by_source, params.seed)
    maps, sources, shift = snakemake.output
    write_table(maps, map_table(errors))
    write_table(sources, source_table(errors))
    write_table(shift, shift_table(errors))
