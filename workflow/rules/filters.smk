# Scores for the pairs of any source, and the filters that go by them.


rule score_similarity:
    input:
        ENGLISH,
        **plan.glove,
        pairs=pseudo_labels("{source}", "{seed}"),
        captions=captions(plan.filter_captions),
    output:
        scored=f"{RUN}/pseudo_labels/{{source}}/seed{{seed}}/similarity.parquet",
    log:
        f"{RUN}/logs/score_similarity/{{source}}/seed{{seed}}.log",
    conda:
        environment
    resources:
        **HEAVY,
    params:
        stage=stage("captions.filter.score_similarity", tokeniser=settings.text.tokeniser),
    script:
        STAGE


rule score_confidence:
    input:
        ENGLISH,
        **plan.glove,
        pairs=rules.score_similarity.output.scored,
        labelled=rules.split.output.labelled,
        features=features(settings.vqa.features),
        captions=known_captions(plan.filter_captions),
    output:
        scored=f"{RUN}/pseudo_labels/{{source}}/seed{{seed}}/confidence.parquet",
    log:
        f"{RUN}/logs/score_confidence/{{source}}/seed{{seed}}.log",
    conda:
        environment
    threads: model_threads
    resources:
        **INFERENCE,
    params:
        stage=stage(
            "teaching.stages.score_confidence",
            "seed",
            answers=settings.vqa.answers,
            matching=settings.vqa.matching,
            tokeniser=settings.text.tokeniser,
            compute=settings.compute,
        ),
    script:
        STAGE


rule keep_best:
    input:
        scored=f"{RUN}/pseudo_labels/{{source}}/seed{{seed}}/{{by}}.parquet",
    output:
        filtered=pseudo_labels("{source}", "{seed}", "{by}"),
    log:
        f"{RUN}/logs/keep_best/{{by}}/{{source}}/seed{{seed}}.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("captions.filter.keep_best", "by", settings=settings.filter),
    script:
        STAGE


rule keep_random:
    input:
        filtered=rules.keep_best.output.filtered,
    output:
        control=pseudo_labels("{source}", "{seed}", "{by}", random=True),
    log:
        f"{RUN}/logs/keep_random/{{by}}/{{source}}/seed{{seed}}.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("captions.filter.keep_random", "seed"),
    script:
        STAGE
