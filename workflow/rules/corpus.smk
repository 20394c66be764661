"""Reads the corpus. Writes tokens/, vocab.tsv and split.tsv.

Snakemake deletes a rule's outputs before it runs. So the two steps that a bad corpus can fail write
into drafts/, and earlier results give way only when both have passed.
"""


rule nltk_corpus:
    output:
        "results/nltk/corpus.txt",
    log:
        log_file("nltk_corpus"),
    benchmark:
        timing_file("nltk_corpus")
    conda:
        env("nltk")
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=runtime(10),
    params:
        **settings("nltk_corpus"),
    script:
        "../scripts/nltk_corpus.py"


rule quick_corpus:
    output:
        "results/quick/corpus.txt",
    log:
        log_file("quick_corpus"),
    benchmark:
        timing_file("quick_corpus")
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=runtime(10),
    params:
        **settings("quick_corpus"),
    script:
        "../scripts/quick_corpus.py"


rule tokenize:
    input:
        lambda _: INPUTS.corpus,
    output:
        directory(f"{OUT}/drafts/tokens"),
    log:
        log_file("tokenize"),
    benchmark:
        timing_file("tokenize")
    conda:
        env("compute")
    threads: CONFIG.threads
    resources:
        mem_mb=memory(1000, 0.5),
        runtime=runtime(10, 20),
    params:
        **settings("tokenize_corpus", text=CONFIG.text, sizes=INPUTS.corpus_sizes),
    script:
        "../scripts/tokenize_corpus.py"


rule vocabulary:
    input:
        f"{OUT}/drafts/tokens",
    output:
        f"{OUT}/drafts/vocab.tsv",
    log:
        log_file("vocabulary"),
    benchmark:
        timing_file("vocabulary")
    group:
        "vocabulary"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600, 0.5),
        runtime=runtime(10, 1),
        turns=1,
    params:
        **settings("vocabulary", min_count=CONFIG.min_count),
    script:
        "../scripts/vocabulary.py"


rule accept_corpus:
    input:
        tokens=f"{OUT}/drafts/tokens",
        vocab=f"{OUT}/drafts/vocab.tsv",
    output:
        tokens=directory(f"{OUT}/tokens"),
        vocab=f"{OUT}/vocab.tsv",
    log:
        log_file("accept_corpus"),
    benchmark:
        timing_file("accept_corpus")
    group:
        "vocabulary"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600),
        runtime=runtime(20),
        turns=1,
    params:
        **settings("accept_corpus"),
    script:
        "../scripts/accept_corpus.py"


rule split:
    input:
        vocab=f"{OUT}/vocab.tsv",
        own_benchmarks=lambda _: INPUTS.own_benchmarks,
    output:
        f"{OUT}/split.tsv",
    log:
        log_file("split"),
    benchmark:
        timing_file("split")
    group:
        "vocabulary"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=runtime(5),
        turns=1,
    params:
        **settings(
            "split",
            validation=CONFIG.fit.validation_words,
            test=CONFIG.fit.test_words,
            seed=CONFIG.seed,
        ),
    script:
        "../scripts/split.py"
