"""Record the config, input checksums, model settings and package versions."""

import json
from pathlib import Path

from countbridge._evaluation.benchmarks import BENCHMARKS
from countbridge._io.atomic import write_text
from countbridge._io.folders import read_folder, read_json
from countbridge._training.model import TRAINED
from countbridge._workflow.provenance import build_provenance
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    benchmarks = read_folder(inputs.benchmarks, BENCHMARKS).file("benchmarks.json")
    record = build_provenance(
        params.config,
        inputs=[*map(Path, params.files), benchmarks],
        trained={Path(path).name: read_folder(path, TRAINED).meta for path in inputs.trained},
        packages={path.stem: read_json(path) for path in map(Path, inputs.environments)},
        snakemake_version=params.snakemake_version,
    )
    write_text(snakemake.output[0], json.dumps(record, indent=1, ensure_ascii=False) + "\n")
