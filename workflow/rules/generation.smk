# Paper A's generator: pretraining, adversarial training, and its pseudo-labels.


rule pretrain_generator:
    input:
        labelled=rules.split.output.labelled,
        development=rules.split.output.development,
        features=features("resnet"),
        vocabulary=table("vocabulary"),
        word_vectors=rules.word_vectors.output.word_vectors,
    output:
        model=f"{RUN}/generators/baseline/seed{{seed}}/model.safetensors",
        curves=f"{RUN}/generators/baseline/seed{{seed}}/curves.parquet",
    log:
        f"{RUN}/logs/pretrain_generator/seed{{seed}}.log",
    conda:
        environment
    threads: model_threads
    resources:
        **TRAINING,
    params:
        stage=stage(
            "generation.pretrain.pretrain",
            "seed",
            settings=settings.generator,
            compute=settings.compute,
        ),
    script:
        STAGE


rule adversarial_training:
    input:
        pretrained=rules.pretrain_generator.output.model,
        labelled=rules.split.output.labelled,
        development=rules.split.output.development,
        splits=table("splits"),
        features=features("resnet"),
        vocabulary=table("vocabulary"),
    output:
        model=f"{RUN}/generators/{{source}}/seed{{seed}}/model.safetensors",
        curves=f"{RUN}/generators/{{source}}/seed{{seed}}/curves.parquet",
    log:
        f"{RUN}/logs/adversarial_training/{{source}}/seed{{seed}}.log",
    wildcard_constraints:
        source="adversarial|novel",
    conda:
        environment
    threads: model_threads
    resources:
        **TRAINING,
    params:
        stage=stage(
            "generation.adversarial.train_adversarially",
            "source",
            "seed",
            settings=settings.adversarial,
            compute=settings.compute,
        ),
    script:
        STAGE


rule generate_pairs:
    input:
        model=f"{RUN}/generators/{{source}}/seed{{seed}}/model.safetensors",
        labelled=rules.split.output.labelled,
        splits=table("splits"),
        features=features("resnet"),
        vocabulary=table("vocabulary"),
    output:
        pairs=pseudo_labels("{source}", "{seed}"),
    log:
        f"{RUN}/logs/generate_pairs/{{source}}/seed{{seed}}.log",
    wildcard_constraints:
        source="|".join(GENERATORS),
    conda:
        environment
    threads: model_threads
    resources:
        **INFERENCE,
    params:
        stage=stage(
            "generation.label.label_images",
            "source",
            "seed",
            settings=settings.pseudo_labels,
            matching=settings.vqa.matching,
            compute=settings.compute,
        ),
    script:
        STAGE
