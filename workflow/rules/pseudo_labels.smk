# Pseudo-labels from captions, and from teachers.


rule ask_about_captions:
    input:
        ENGLISH,
        captions=rules.split_captions.output.training,
    output:
        questions=f"{RUN}/splits/captions/{{origin}}/questions.parquet",
    log:
        f"{RUN}/logs/ask_about_captions/{{origin}}.log",
    conda:
        environment
    resources:
        **HEAVY,
    params:
        stage=stage("captions.densecap.ask_about_captions"),
    script:
        STAGE


rule densecap_pairs:
    input:
        questions=asked_about(plan.dense_captions)[0],
        labelled=rules.split.output.labelled,
        splits=table("splits"),
    output:
        pairs=pseudo_labels("densecap", "{seed}"),
    log:
        f"{RUN}/logs/densecap_pairs/seed{{seed}}.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage(
            "captions.densecap.label_from_captions",
            "seed",
            per_image=settings.pseudo_labels.per_image,
            thinning=settings.densecap.thinning,
            tokeniser=settings.text.tokeniser,
            matching=settings.vqa.matching,
        ),
    script:
        STAGE


rule teach:
    input:
        ENGLISH,
        unpack(teaching_inputs),
        **plan.glove,
        features=features(settings.vqa.features),
    output:
        pairs=within("{subset}", pseudo_labels("{source}", "{seed}")),
    log:
        f"{RUN}/logs/teach/{{subset}}{{source}}/seed{{seed}}.log",
    wildcard_constraints:
        source="|".join(settings.teachers),
    conda:
        environment
    threads: model_threads
    resources:
        **INFERENCE,
    params:
        stage=teaching_stage,
    script:
        STAGE
