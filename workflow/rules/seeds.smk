"""With several seeds: reads seeds/{seed}/tables/. Writes the tables at the root, and verdicts."""

from countbridge._studies.beyond.outputs import POOLINGS as BEYOND_POOLINGS
from countbridge._studies.bollegala.outputs import POOLINGS
from countbridge._studies.levy.outputs import POOLINGS as LEVY_POOLINGS

POOLED = {
    "mapping": (STUDY_TABLES, POOLINGS),
    "levy": (SCORE_TABLES + MAP_TABLES, LEVY_POOLINGS),
    "beyond": (BEYOND_TABLES, BEYOND_POOLINGS),
}


if PLANS[1:]:
    for study, (names, poolings) in POOLED.items():

        rule:
            name:
                f"pool_{study}"
            input:
                **{name: [plan.table(name) for plan in PLANS] for name in names},
            output:
                **{name: table(name) for name in names},
            log:
                log_file(f"pool_{study}"),
            benchmark:
                timing_file(f"pool_{study}")
            conda:
                env("compute")
            threads: 1
            resources:
                mem_mb=memory(600, 10),
                runtime=runtime(5),
            params:
                **settings("pool", poolings=poolings),
            script:
                "../scripts/pool.py"

    use rule claims as pooled_claims with:
        input:
            tables=[table(name) for name in STUDY_TABLES],
            by_seed=[plan.table("claims") for plan in PLANS],
        output:
            table("claims"),
        log:
            log_file("pooled_claims"),
        benchmark:
            timing_file("pooled_claims")

    use rule beyond_claims as pooled_beyond_claims with:
        input:
            tables=[table(name) for name in BEYOND_TABLES],
            by_seed=[plan.table("beyond_claims") for plan in PLANS],
        output:
            table("beyond_claims"),
        log:
            log_file("pooled_beyond_claims"),
        benchmark:
            timing_file("pooled_beyond_claims")

    rule pooled_levy_claims:
        input:
            cases=table("levy_cases"),
            by_seed=[plan.table("levy_claims") for plan in PLANS],
        output:
            table("levy_claims"),
        log:
            log_file("pooled_levy_claims"),
        benchmark:
            timing_file("pooled_levy_claims")
        localrule: True
        conda:
            env("compute")
        threads: 1
        resources:
            mem_mb=memory(600),
            runtime=runtime(5),
        params:
            **settings("pooled_levy_claims"),
        script:
            "../scripts/pooled_levy_claims.py"
