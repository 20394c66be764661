"""Rules that build or download the built-in corpora and the benchmarks.

The download rules set `localrule`, so on a cluster they run on the login node.
"""

from countbridge._workflow.inputs import benchmark_checksums


rule nltk_corpus:
    output:
        "results/nltk/corpus.txt",
    log:
        "<results>/logs/nltk_corpus.log",
    benchmark:
        "<results>/timings/nltk_corpus.tsv"
    conda:
        "../../envs/nltk.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=runtime(10),
    params:
        version=version("corpus"),
    script:
        "../scripts/nltk_corpus.py"


rule quick_corpus:
    output:
        "results/quick/corpus.txt",
    log:
        "<results>/logs/quick_corpus.log",
    benchmark:
        "<results>/timings/quick_corpus.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=runtime(10),
    params:
        version=version("corpus"),
    script:
        "../scripts/quick_corpus.py"


# <downloads> is a cache shared by all projects. A corpus is not downloaded if its file is already
# in the folder $COUNTBRIDGE_DATA.
rule download_corpus:
    output:
        "<downloads>/{file}.zip",
    log:
        "<results>/logs/download_corpus/{file}.log",
    benchmark:
        "<results>/timings/download_corpus/{file}.tsv"
    localrule: True
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(200),
        runtime=runtime(30),
    script:
        "../scripts/download_corpus.py"


# The output is an empty marker file. If the benchmark files were outputs, a single failed download
# would stop the workflow.
rule download_benchmarks:
    output:
        temp(touch("<results>/{run}drafts/benchmarks_downloaded")),
    log:
        "<results>/{run}logs/download_benchmarks.log",
    benchmark:
        "<results>/{run}timings/download_benchmarks.tsv"
    priority: 3
    localrule: True
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(200),
        runtime=runtime(10),
    params:
        benchmarks=setting("benchmarks"),
    script:
        "../scripts/download_benchmarks.py"


rule benchmark_sets:
    input:
        "<results>/{run}drafts/benchmarks_downloaded",
    output:
        directory("<results>/{run}benchmarks"),
    log:
        "<results>/{run}logs/benchmark_sets.log",
    benchmark:
        "<results>/{run}timings/benchmark_sets.tsv"
    priority: 3
    localrule: True
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(600),
        runtime=runtime(5),
    params:
        available=lambda wildcards: benchmark_checksums(get_plan(wildcards).config),
        version=version("benchmarks"),
    script:
        "../scripts/benchmark_sets.py"
