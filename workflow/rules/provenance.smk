"""Reads the inputs and the environments. Writes provenance.json."""

from snakemake import __version__ as SNAKEMAKE_VERSION


# `shell`, because `script` cannot run on the Python 3.8 of the glove environment.
rule environment:
    output:
        f"{OUT}/environments/{{name}}.json",
    log:
        f"{OUT}/logs/environment/{{name}}.log",
    benchmark:
        f"{OUT}/timings/environment/{{name}}.tsv"
    localrule: True
    conda:
        lambda wildcards: env(wildcards.name)
    threads: 1
    resources:
        mem_mb=memory(200),
        runtime=runtime(5),
    params:
        code=code_digest(PROJECT / "workflow/scripts/record_environment.py"),
    shell:
        'python -I "$PYTHONPATH/../workflow/scripts/record_environment.py" {output:q} 2> {log:q}'


rule provenance:
    input:
        corpus=lambda wildcards: corpus_of(wildcards).files,
        vectors=vector_files,
        benchmarks=planned("benchmarks"),
        trained=each_target,
        environments=lambda wildcards: first_study_environments(plan(wildcards)),
        results=final_tables("rmse", "benchmarks", of=RUN),
    output:
        f"{RUN}provenance.json",
    log:
        f"{RUN}logs/provenance.log",
    benchmark:
        f"{RUN}timings/provenance.tsv"
    localrule: True
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600),
        runtime=runtime(5, per_input_gb=2),
    params:
        **settings(
            "provenance",
            config=lambda wildcards: {
                key: value
                for key, value in public_values(plan(wildcards).config).items()
                if key != "levy"
            },
            snakemake_version=SNAKEMAKE_VERSION,
        ),
    script:
        "../scripts/provenance.py"
