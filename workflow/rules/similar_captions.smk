# Paper B's captions: matched with questions, measured and plotted.

APPENDED = captions(settings.captions.source)
OWN_FOLDS = settings.captions.source == "captioner" and settings.captions.folds


rule tag_captions:
    input:
        ENGLISH,
        captions=within("{side}", APPENDED),
    output:
        tagged=f"{RUN}/{{side}}matched/captions.parquet",
    log:
        f"{RUN}/logs/{{side}}tag_captions.log",
    conda:
        environment
    resources:
        **HEAVY,
    params:
        stage=stage("captions.matching.tag_captions", tokeniser=settings.text.tokeniser),
    script:
        STAGE


rule match_captions:
    input:
        ENGLISH,
        **plan.glove,
        questions=f"{RUN}/{{side}}{{part}}.parquet",
        tagged=rules.tag_captions.output.tagged,
    output:
        matched=f"{RUN}/{{side}}matched/{{part}}.parquet",
    log:
        f"{RUN}/logs/{{side}}match_captions/{{part}}.log",
    wildcard_constraints:
        part=r"(splits|pseudo_labels)/.+",
    conda:
        environment
    resources:
        **HEAVY,
    params:
        stage=stage("captions.matching.match_captions", tokeniser=settings.text.tokeniser),
    script:
        STAGE


rule measure_captions:
    input:
        captions=APPENDED,
        in_fold=[rules.caption_images.output.captions.format(fold=0)] if OWN_FOLDS else [],
        human=captions("human"),
        splits=table("splits"),
    output:
        quality=table("caption_quality"),
    log:
        f"{RUN}/logs/measure_captions.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("evaluation.caption_quality.measure_captions"),
    script:
        STAGE


rule plot_similarities:
    input:
        similarities=table("caption_similarity"),
    output:
        figures=report(multiext(f"{RUN}/figures/similarity", ".png", ".pdf"), category="Figures"),
    log:
        f"{RUN}/logs/plot_similarities.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("evaluation.similarity_plot.plot_similarities"),
    script:
        STAGE
