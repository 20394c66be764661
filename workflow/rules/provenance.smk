"""Reads the inputs and the environments. Writes provenance.json."""

from snakemake import __version__ as SNAKEMAKE_VERSION


# `shell`, because `script` cannot run on the Python 3.8 of the glove environment.
rule environment:
    output:
        "<results>/environments/{name}.json",
    log:
        "<results>/logs/environment/{name}.log",
    benchmark:
        "<results>/timings/environment/{name}.tsv"
    localrule: True
    conda:
        lambda wildcards: f"../../envs/{wildcards.name}.yaml"
    threads: 1
    resources:
        mem_mb=memory(200),
        runtime=runtime(5),
    params:
        definition=lambda wildcards: (PROJECT / "envs" / f"{wildcards.name}.yaml").read_text(),
    shell:
        'python -I "$PYTHONPATH/../workflow/scripts/record_environment.py" {output:q} 2> {log:q}'


rule provenance:
    input:
        files=user_files(recorded_files),
        benchmarks=shared("<results>/{run}benchmarks"),
        trained=each_target(target_vectors),
        environments=expand("<results>/environments/{name}.json", name=environments),
        results=["<results>/{run}tables/rmse.tsv", "<results>/{run}tables/benchmarks.tsv"],
    output:
        "<results>/{run}provenance.json",
    log:
        "<results>/{run}logs/provenance.log",
    benchmark:
        "<results>/{run}timings/provenance.tsv"
    localrule: True
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(600),
        runtime=runtime(5, per_input_gb=2),
    params:
        files=recorded_files,
        sha256=checksum(recorded_files),
        config=first_study_config,
        snakemake_version=SNAKEMAKE_VERSION,
        version=version("report"),
    script:
        "../scripts/provenance.py"
