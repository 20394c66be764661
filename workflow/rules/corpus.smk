"""Reads the corpus. Writes tokens/ and vocab.tsv.

Snakemake deletes a rule's outputs before it runs. So the steps that a bad corpus can fail write
into drafts/, and earlier results give way only when they have passed.
"""

from types import SimpleNamespace

VECTOR_BYTES = {name: os.path.getsize(file) for name, file in INPUTS.vector_files.items()}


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


# No costly job starts before `accept_corpus`, so a file of vectors that cannot serve stops the run
# here. A file that is added later must not undo the corpus, so Snakemake is not shown the files:
# it does not look into an object among the params.
rule check_targets:
    input:
        f"{OUT}/drafts/vocab.tsv",
    output:
        touch(f"{OUT}/drafts/targets_checked"),
    log:
        log_file("check_targets"),
    benchmark:
        timing_file("check_targets")
    group:
        "vocabulary"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600 + 3e-6 * max(VECTOR_BYTES.values(), default=0)),
        runtime=runtime(5 + 5e-9 * sum(VECTOR_BYTES.values())),
        turns=1,
    params:
        unseen=SimpleNamespace(files=list(INPUTS.vector_files.values())),
    script:
        "../scripts/check_targets.py"


rule accept_corpus:
    input:
        tokens=f"{OUT}/drafts/tokens",
        vocab=f"{OUT}/drafts/vocab.tsv",
        checked=f"{OUT}/drafts/targets_checked",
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
