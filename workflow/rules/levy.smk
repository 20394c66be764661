"""Rules for the Levy study (Levy et al. 2015).

In the results folder, they read PPMI matrices from explicit/ and embeddings from trained/. They
write the folder levy/, the files tables/levy*.tsv and a section of the report.

The study scores many settings. A setting is a method (PPMI, SVD, SGNS or GloVe) with a value for
each of its hyperparameters. Its vectors come from a `{model}`, which is either a PPMI matrix or a
trained embedding. Three hyperparameters are applied only when a model is scored: w+c (adding
context vectors), eig (weighting singular values) and nrm (normalisation). Several settings can
therefore use the same model.

`shared(path)` locates an input that several seeds may share (see inputs.smk).
"""

from countbridge._studies.outputs import (
    LEVY_FIGURE,
    LEVY_LATEX,
    LEVY_MAP_TABLES,
    LEVY_SCORE_TABLES,
    LEVY_TABLES,
)

LEVY = PLAN.levy

levy_model = branch(
    lambda wildcards: wildcards.model in LEVY.matrices,
    then=shared(
        "<results>/{seed}explicit/{context}/{weighting}",
        context=lambda wildcards: LEVY.matrices[wildcards["model"]][0].name,
        weighting=lambda wildcards: LEVY.matrices[wildcards["model"]][1].name,
    ),
    otherwise=shared("<results>/{seed}trained/{model}"),
)


rule levy_score:
    input:
        model=levy_model,
        vocab="<results>/vocab.tsv",
        benchmarks="<results>/benchmarks",
        methods="<results>/methods.json",
    output:
        directory("<results>/{seed}levy/scores/{model}"),
    log:
        "<results>/{seed}logs/levy_score/{model}.log",
    benchmark:
        "<results>/{seed}timings/levy_score/{model}.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: min(CONFIG.threads, 8)
    resources:
        mem_mb=memory(1000, per_input_mb=6),
        runtime=runtime(10, per_input_gb=60 if CONFIG.levy.full_grid else 20),
    params:
        views=lambda wildcards: list(map(as_param, LEVY.settings_by_model[wildcards.model])),
        version=version("levy_scores"),
    script:
        "../scripts/levy_score.py"


rule levy_tables:
    input:
        shared("<results>/{seed}levy/scores/{model}", model=list(LEVY.settings_by_model)),
    output:
        expand(
            "<results>/{seed}tables/{name}.tsv",
            name=[*LEVY_SCORE_TABLES, "levy_claims"],
            allow_missing=True,
        ),
    log:
        "<results>/{seed}logs/levy_tables.log",
    benchmark:
        "<results>/{seed}timings/levy_tables.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(1500, per_input_mb=0.3),
        runtime=runtime(10, per_input_gb=15),
    params:
        grid=list(map(as_param, LEVY.settings)),
        seed=job_seed,
        version=version("levy_tables"),
    script:
        "../scripts/levy_tables.py"


# As in the Bollegala study, fits a linear map from counts to each target embedding. Here, the
# counts are one of the Levy study's PPMI matrices.
rule levy_map:
    input:
        source=levy_model,
        targets=for_each_target(target_vectors, lambda _: PLAN.levy_targets),
        splits=for_each_target(target_split, lambda _: PLAN.levy_targets),
    output:
        "<results>/{seed}levy/maps/{model}.tsv",
    log:
        "<results>/{seed}logs/levy_map/{model}.log",
    benchmark:
        "<results>/{seed}timings/levy_map/{model}.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: min(CONFIG.threads, 8)
    resources:
        mem_mb=memory(1000, per_input_mb=5),
        runtime=runtime(10, per_input_gb=CONFIG.levy.map_columns * 2),
    params:
        sample={"columns": CONFIG.levy.map_columns},
        seed=job_seed,
        version=version("levy_maps"),
    script:
        "../scripts/levy_map.py"


rule levy_map_tables:
    input:
        shared("<results>/{seed}levy/maps/{model}.tsv", model=list(LEVY.cross_study_sources)),
    output:
        expand("<results>/{seed}tables/{name}.tsv", name=LEVY_MAP_TABLES, allow_missing=True),
    log:
        "<results>/{seed}logs/levy_map_tables.log",
    benchmark:
        "<results>/{seed}timings/levy_map_tables.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(800, per_input_mb=10),
        runtime=runtime(10),
    params:
        sources=list(map(as_param, LEVY.cross_study_sources.values())),
        seed=job_seed,
        version=version("levy_tables"),
    script:
        "../scripts/levy_map_tables.py"


use rule provenance as levy_provenance with:
    input:
        files=user_files(provenance_files),
        benchmarks="<results>/benchmarks",
        trained=for_each_target(
            target_vectors, lambda _: dict.fromkeys([*LEVY.train_specs, *PLAN.levy_targets])
        ),
        environments=expand("<results>/environments/{name}.json", name=levy_environment_names),
        results=expand("<results>/tables/{name}.tsv", name=[*LEVY_TABLES, "levy_claims"]),
    output:
        "<results>/levy_provenance.json",
    log:
        "<results>/logs/levy_provenance.log",
    benchmark:
        "<results>/timings/levy_provenance.tsv"
    params:
        files=provenance_files,
        sha256=checksum(provenance_files),
        config=redacted_config_values(CONFIG),
        snakemake_version=SNAKEMAKE_VERSION,
        version=version("report"),


rule levy_report:
    input:
        tables=expand("<results>/tables/{name}.tsv", name=[*LEVY_TABLES, "levy_claims"]),
        provenance="<results>/levy_provenance.json",
        vocab="<results>/vocab.tsv",
    output:
        section=directory("<results>/sections/levy"),
        figures=figure_files([LEVY_FIGURE]),
        latex=expand("<results>/tables/latex/{name}.tex", name=LEVY_LATEX),
    log:
        "<results>/logs/levy_report.log",
    benchmark:
        "<results>/timings/levy_report.tsv"
    localrule: True
    conda:
        "../../envs/report.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=20),
        runtime=runtime(10),
    params:
        config=CONFIG.levy.model_dump(by_alias=True, exclude_defaults=True),
        dimensions=CONFIG.dimensions,
        version=version("report"),
    script:
        "../scripts/levy_report.py"
