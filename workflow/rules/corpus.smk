"""Reads the corpus. Writes tokens/ and vocab.tsv.

Snakemake deletes a rule's outputs before it runs. So the steps that a bad corpus can fail write
into drafts/, and earlier results give way only when they have passed.
"""

from types import SimpleNamespace

VECTOR_BYTES = [each.size for each in INPUTS.vectors.values()]


rule nltk_corpus:
    output:
        "results/nltk/corpus.txt",
    log:
        f"{OUT}/logs/nltk_corpus.log",
    benchmark:
        f"{OUT}/timings/nltk_corpus.tsv"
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
        f"{OUT}/logs/quick_corpus.log",
    benchmark:
        f"{OUT}/timings/quick_corpus.tsv"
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
        lambda wildcards: corpus_of(wildcards).files,
    output:
        directory(f"{RUN}drafts/tokens"),
    log:
        f"{RUN}logs/tokenize.log",
    benchmark:
        f"{RUN}timings/tokenize.tsv"
    conda:
        env("compute")
    threads: threads_up_to(4)
    resources:
        mem_mb=memory(1000, per_input_mb=0.5),
        runtime=runtime(10, per_input_gb=20),
    params:
        **settings(
            "tokenize_corpus",
            text=configured("text"),
            sizes=lambda wildcards: corpus_of(wildcards).sizes,
        ),
    script:
        "../scripts/tokenize_corpus.py"


rule sample_corpus:
    input:
        planned("whole_text"),
    output:
        directory(f"{RUN}drafts/share"),
    log:
        f"{RUN}logs/sample_corpus.log",
    benchmark:
        f"{RUN}timings/sample_corpus.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=1),
        runtime=runtime(10, per_input_gb=3),
    params:
        **settings("sample_corpus", share=configured("corpus_share"), seed=planned("seed")),
    script:
        "../scripts/sample_corpus.py"


# No costly job starts before `accept_corpus`, so a file of vectors that cannot serve stops the run
# here. A file that is added later must not undo the corpus, so Snakemake is not shown the files:
# it does not look into an object among the params.
rule vocabulary:
    input:
        planned("kept_text"),
    output:
        f"{RUN}drafts/vocab.tsv",
    log:
        f"{RUN}logs/vocabulary.log",
    benchmark:
        f"{RUN}timings/vocabulary.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600 + 3e-6 * max(VECTOR_BYTES, default=0), per_input_mb=0.5),
        runtime=runtime(10 + 5e-9 * sum(VECTOR_BYTES), per_input_gb=1),
    params:
        min_count=configured("min_count"),
        unseen=lambda wildcards: SimpleNamespace(files=files_for_vocabulary(wildcards)),
        # Of this module alone, so that a change to the readers of vectors counts nothing again.
        code=code_digest(library_file("_text/vocabulary.py")),
    script:
        "../scripts/vocabulary.py"


rule accept_corpus:
    input:
        tokens=planned("kept_text"),
        vocab=f"{RUN}drafts/vocab.tsv",
    output:
        tokens=directory(f"{RUN}tokens"),
        vocab=f"{RUN}vocab.tsv",
    log:
        f"{RUN}logs/accept_corpus.log",
    benchmark:
        f"{RUN}timings/accept_corpus.tsv"
    conda:
        env("compute")
    threads: 1
    resources:
        mem_mb=memory(600),
        runtime=runtime(20),
    params:
        **settings("accept_corpus"),
    script:
        "../scripts/accept_corpus.py"
