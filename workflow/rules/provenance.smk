"""Reads the inputs and the environments. Writes provenance.json."""

from snakemake import __version__ as SNAKEMAKE_VERSION

NEEDS_NLTK = CONFIG.wordnet or known_corpus(CONFIG.corpus) == "nltk"
ENVIRONMENT_RECORDS = [
    f"{OUT}/environments/{name}.json" for name in environments(CONFIG.models, NEEDS_NLTK)
]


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
        corpus=lambda _: INPUTS.corpus,
        vectors=lambda _: list(INPUTS.vector_files.values()),
        benchmarks=f"{OUT}/benchmarks",
        trained=[PLAN.target(name) for name in CONFIG.target_names],
        environments=ENVIRONMENT_RECORDS,
        results=final_tables("rmse", "benchmarks"),
    output:
        f"{OUT}/provenance.json",
    log:
        f"{OUT}/logs/provenance.log",
    benchmark:
        f"{OUT}/timings/provenance.tsv"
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
            config={key: value for key, value in public_values(CONFIG).items() if key != "levy"},
            snakemake_version=SNAKEMAKE_VERSION,
        ),
    script:
        "../scripts/provenance.py"
