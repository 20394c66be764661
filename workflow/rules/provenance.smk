"""Rules that record the config, input checksums and package versions in provenance.json.

The config key `sweep` repeats the study with different settings, and `{run}` is the folder of one
such run, with its trailing slash. Without a sweep it is empty. `shared(path)` gives the path of an
input that several runs have in common (see inputs.smk).
"""

from snakemake import __version__ as SNAKEMAKE_VERSION


# Records the package versions in one environment. The rule uses `shell`, because Snakemake's
# `script` directive does not work with Python 3.8, which envs/glove.yaml installs.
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
        files=user_files(provenance_files),
        benchmarks=shared("<results>/{run}benchmarks"),
        trained=for_each_target(target_vectors),
        environments=expand("<results>/environments/{name}.json", name=environment_names),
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
        files=provenance_files,
        sha256=checksum(provenance_files),
        config=bollegala_config,
        snakemake_version=SNAKEMAKE_VERSION,
        version=version("report"),  # this rule is in the stage `report` (see stages.py)
    script:
        "../scripts/provenance.py"
