# One VQA model for each experiment and seed.

MATCHED, PLACES = matched_lessons()


checkpoint share_models:
    input:
        matched=MATCHED,
    output:
        shared=f"{RUN}/vqa/shared_models.parquet",
    log:
        f"{RUN}/logs/share_models.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage(
            "captions.sharing.share_models",
            experiments=APPENDING,
            swept=sorted(SWEPT),
            files=PLACES,
        ),
    script:
        STAGE


rule train_vqa:
    input:
        unpack(training_inputs),
        features=features(settings.vqa.features),
    output:
        model=f"{RUN}/vqa/{{experiment}}/seed{{seed}}/model.safetensors",
        answers=f"{RUN}/vqa/{{experiment}}/seed{{seed}}/answers.parquet",
        curves=f"{RUN}/vqa/{{experiment}}/seed{{seed}}/curves.parquet",
    log:
        f"{RUN}/logs/train_vqa/{{experiment}}/seed{{seed}}.log",
    conda:
        environment
    threads: model_threads
    resources:
        **TRAINING,
    params:
        stage=training_stage,
    script:
        STAGE


rule predict:
    input:
        unpack(prediction_inputs),
        features=features(settings.vqa.features),
    output:
        predictions=f"{RUN}/vqa/{{experiment}}/seed{{seed}}/predictions.parquet",
    log:
        f"{RUN}/logs/predict/{{experiment}}/seed{{seed}}.log",
    conda:
        environment
    threads: model_threads
    resources:
        **INFERENCE,
    params:
        stage=prediction_stage,
    script:
        STAGE
