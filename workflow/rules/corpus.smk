"""Rules that tokenise the corpus and build the vocabulary. They write tokens/ and vocab.tsv.

Snakemake deletes a rule's outputs before running it. The rules that can fail on a bad corpus
therefore write to drafts/. `accept_corpus` replaces the previous tokens/ and vocab.tsv only after
those rules have succeeded.

If the config key `corpus_share` is below 1, that fraction of the corpus is sampled at random into
drafts/share.

An input that is the same for several runs of a sweep is built only once, and `shared(path)` gives
the path where it is built (see inputs.smk).
"""

corpus_tokens = branch(
    lambda wildcards: get_plan(wildcards).config.corpus_share < 1,
    then=shared("<results>/{run}drafts/share"),
    otherwise=shared("<results>/{run}drafts/tokens"),
)


rule tokenize:
    input:
        user_files(corpus_files),
    output:
        directory("<results>/{run}drafts/tokens"),
    log:
        "<results>/{run}logs/tokenize.log",
    benchmark:
        "<results>/{run}timings/tokenize.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: min(CONFIG.threads, 4)
    resources:
        mem_mb=memory(1000, per_input_mb=0.5),
        runtime=runtime(10, per_input_gb=20),
    params:
        files=corpus_files,
        sha256=checksum(corpus_files),
        text=setting("text"),
        version=version("tokenize"),
    script:
        "../scripts/tokenize_corpus.py"


rule sample_corpus:
    input:
        shared("<results>/{run}drafts/tokens"),
    output:
        directory("<results>/{run}drafts/share"),
    log:
        "<results>/{run}logs/sample_corpus.log",
    benchmark:
        "<results>/{run}timings/sample_corpus.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=1),
        runtime=runtime(10, per_input_gb=3),
    params:
        share=setting("corpus_share"),
        seed=job_seed,
        version=version("sample"),
    script:
        "../scripts/sample_corpus.py"


rule vocabulary:
    input:
        corpus_tokens,
    output:
        "<results>/{run}drafts/vocab.tsv",
    log:
        "<results>/{run}logs/vocabulary.log",
    benchmark:
        "<results>/{run}timings/vocabulary.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=0.5),
        runtime=runtime(10, per_input_gb=1),
    params:
        min_count=setting("min_count"),
        version=version("vocabulary"),
    script:
        "../scripts/vocabulary.py"


rule accept_corpus:
    input:
        tokens=corpus_tokens,
        vocab="<results>/{run}drafts/vocab.tsv",
    output:
        tokens=directory("<results>/{run}tokens"),
        vocab="<results>/{run}vocab.tsv",
    log:
        "<results>/{run}logs/accept_corpus.log",
    benchmark:
        "<results>/{run}timings/accept_corpus.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(600),
        runtime=runtime(20),
    params:
        version=version("vocabulary"),
    script:
        "../scripts/accept_corpus.py"
