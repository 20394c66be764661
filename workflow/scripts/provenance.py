"""Record the config, the inputs' checksums, the trained models and the packages."""

import json
from pathlib import Path

from countbridge._evaluation.benchmarks import BENCHMARKS
from countbridge._io.atomic import write_text
from countbridge._io.folders import read_folder, read_json
from countbridge._training.model import TRAINED
from countbridge._workflow.provenance import provenance
from countbridge._workflow.step import step

with step(snakemake):
    files, params = snakemake.input, snakemake.params
    benchmarks = read_folder(files.benchmarks, BENCHMARKS).file("benchmarks.json")
    record = provenance(
        params.config,
        inputs=[*map(Path, params.files), benchmarks],
        trained={Path(path).name: read_folder(path, TRAINED).meta for path in files.trained},
        packages={path.stem: read_json(path) for path in map(Path, files.environments)},
        snakemake_version=params.snakemake_version,
    )
    write_text(snakemake.output[0], json.dumps(record, indent=1, ensure_ascii=False) + "\n")
