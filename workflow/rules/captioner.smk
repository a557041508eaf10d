# Paper B's captioner. Fold 0 trains on every training image, and each other fold on most.

FOLD = f"{RUN}/captioner/fold{{fold}}"
FOLDS = range(settings.captions.folds + 1)


rule train_captioner:
    input:
        training=rules.split_captions.output.training.format(origin="human"),
        development=rules.split_captions.output.development.format(origin="human"),
        splits=table("splits"),
        features=features(settings.captions.features),
    output:
        model=f"{FOLD}/model.safetensors",
        vocabulary=f"{FOLD}/vocabulary.parquet",
        curves=f"{FOLD}/curves.parquet",
    log:
        f"{RUN}/logs/train_captioner/{{fold}}.log",
    conda:
        environment
    threads: model_threads
    resources:
        **TRAINING,
    params:
        stage=stage(
            "captions.captioner.stages.train_captioner",
            "fold",
            folds=settings.captions.folds,
            settings=settings.captions.captioner,
            tokeniser=settings.text.tokeniser,
            compute=settings.compute,
        ),
    script:
        STAGE


rule caption_images:
    input:
        model=rules.train_captioner.output.model,
        vocabulary=rules.train_captioner.output.vocabulary,
        splits=table("splits"),
        features=features(settings.captions.features),
    output:
        captions=f"{FOLD}/captions.parquet",
    log:
        f"{RUN}/logs/caption_images/{{fold}}.log",
    conda:
        environment
    threads: model_threads
    resources:
        **INFERENCE,
    params:
        stage=stage(
            "captions.captioner.stages.caption_images",
            "fold",
            folds=settings.captions.folds,
            beams=settings.captions.beams,
            compute=settings.compute,
        ),
    script:
        STAGE


rule merge_folds:
    input:
        folds=expand(rules.caption_images.output.captions, fold=FOLDS),
    output:
        captions=captions("captioner"),
    log:
        f"{RUN}/logs/merge_folds.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("captions.captioner.stages.merge_folds"),
    script:
        STAGE
