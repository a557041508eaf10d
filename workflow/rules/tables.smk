# The tables that users query, and their summary.


rule query:
    input:
        unpack(query_inputs),
    output:
        table=table("{name}"),
    log:
        f"{RUN}/logs/query/{{name}}.log",
    wildcard_constraints:
        name="|".join(name for name in QUERIES if name in VIEWS),
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("evaluation.queries.build_table"),
    script:
        STAGE


rule summary:
    input:
        results=[table(name) for name in TABLES],
        verdicts=[table("verdict")] * ("verdict" in VIEWS),
        reproductions=[table("reproduction")] * ("reproduction" in VIEWS),
        details=[table(name) for name in DETAILS],
    output:
        headline=f"{RUN}/tables.md",
        summary=f"{RUN}/summary.md",
        formatted=report([file for name in TABLES for file in formatted(name)], category="Tables"),
    log:
        f"{RUN}/logs/summary.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("evaluation.summary.write_summary"),
    script:
        STAGE
