# The only rules that use the network. They run where Snakemake does.


rule download:
    output:
        LINKS / "{name}",
    log:
        f"{RUN}/logs/download/{{name}}.log",
    wildcard_constraints:
        name=r"[^/]+\.zip",
    retries: 0
    localrule: True
    conda:
        environment
    resources:
        **DOWNLOAD,
    params:
        stage=download_stage,
        means=download_means,
    script:
        STAGE


rule fetch_weights:
    output:
        receipt=f"{RUN}/downloads/{{model}}-{{repository}}.json",
    log:
        f"{RUN}/logs/fetch_weights/{{model}}-{{repository}}.log",
    wildcard_constraints:
        model="|".join(HUB),
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=weights_stage,
        means=lambda wildcards: {"revision": RECORDED_REVISIONS[wildcards.model]},
    script:
        STAGE


rule fetch_english:
    output:
        receipt=f"{RUN}/downloads/english.json",
    log:
        f"{RUN}/logs/fetch_english.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("data.pretrained.fetch_english"),
    script:
        STAGE
