"""Rules that analyse words and word groups, and test the claims of Bollegala et al. (2017).

`{run}` is one combination of settings in a parameter sweep. An input that is the same for several
runs or seeds is built only once, and `shared(path)` gives the path where it is built.

A pair is one source (a count matrix) with one target (an embedding). `pair_paths(path)` is like
`shared(path)`, but gives one path per pair.
"""

from countbridge._studies.outputs import GROUP_TABLES, BOLLEGALA_TABLES, WORD_TABLES


rule wordnet:
    input:
        "<results>/{run}vocab.tsv",
    output:
        "<results>/{run}wordnet.tsv",
    log:
        "<results>/{run}logs/wordnet.log",
    benchmark:
        "<results>/{run}timings/wordnet.tsv"
    conda:
        "../../envs/nltk.yaml"
    threads: 1
    resources:
        mem_mb=memory(1500),
        runtime=runtime(15),
    params:
        version=version("wordnet"),
    script:
        "../scripts/wordnet.py"


rule word_tables:
    input:
        vocab=shared("<results>/{run}vocab.tsv"),
        split=shared("<results>/{run}{seed}split.tsv"),
        senses=branch(setting("wordnet"), then=shared("<results>/{run}wordnet.tsv")),
        coverage="<results>/{run}{seed}tables/coverage.tsv",
        errors=pair_paths("<results>/{run}{seed}pairs/{source}/{target}/errors.tsv"),
        methods="<results>/methods.json",
    output:
        expand("<results>/{run}{seed}tables/{name}.tsv", name=WORD_TABLES, allow_missing=True),
    log:
        "<results>/{run}{seed}logs/word_tables.log",
    benchmark:
        "<results>/{run}{seed}timings/word_tables.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(800, per_input_mb=6),
        runtime=runtime(10, per_input_gb=10),
    params:
        pairs=lambda wildcards: get_plan(wildcards).pairs,
        seed=job_seed,
        version=version("tables"),
    script:
        "../scripts/word_tables.py"


rule group_tables:
    input:
        vocab=shared("<results>/{run}vocab.tsv"),
        fits=pair_paths("<results>/{run}{seed}pairs/{source}/{target}/fits/in_sample"),
        targets=for_each_target(target_vectors),
        methods="<results>/methods.json",
    output:
        expand("<results>/{run}{seed}tables/{name}.tsv", name=GROUP_TABLES, allow_missing=True),
    log:
        "<results>/{run}{seed}logs/group_tables.log",
    benchmark:
        "<results>/{run}{seed}timings/group_tables.tsv"
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(1000, per_input_mb=0.1),
        runtime=runtime(10, per_input_gb=1),
    params:
        groups=setting("groups"),
        figures=setting("group_figures"),
        targets=setting("target_names"),
        pairs=lambda wildcards: get_plan(wildcards).pairs,
        seed=job_seed,
        version=version("tables"),
    script:
        "../scripts/group_tables.py"


# Reads all the study's other tables, and decides whether each claim holds.
rule claims:
    input:
        expand("<results>/{run}{seed}tables/{name}.tsv", name=BOLLEGALA_TABLES, allow_missing=True),
    output:
        "<results>/{run}{seed}tables/claims.tsv",
    log:
        "<results>/{run}{seed}logs/claims.log",
    benchmark:
        "<results>/{run}{seed}timings/claims.tsv"
    localrule: True
    conda:
        "../../envs/compute.yaml"
    threads: 1
    resources:
        mem_mb=memory(600, per_input_mb=15),
        runtime=runtime(5),
    params:
        version=version("tables"),
    script:
        "../scripts/claims.py"
