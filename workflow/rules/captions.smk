# Captions from a file, from a region captioner, from detections or from a hub model.


rule imported_captions:
    input:
        **plan.imported_captions,
        images=within("{side}", table("images")),
    output:
        captions=within("{side}", captions("imported")),
    log:
        f"{RUN}/logs/{{side}}imported_captions.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("data.coco.import_captions"),
    script:
        STAGE


rule import_dense_captions:
    input:
        **plan.densecap_file,
        splits=table("splits"),
    output:
        captions=captions("densecap_file"),
    log:
        f"{RUN}/logs/import_dense_captions.log",
    conda:
        environment
    resources:
        **HEAVY,
    params:
        stage=stage(
            "data.densecap.import_dense_captions", per_image=settings.densecap.captions_per_image
        ),
    script:
        STAGE


rule region_descriptions:
    input:
        **plan.visual_genome,
        splits=table("splits"),
    output:
        descriptions=f"{RUN}/data/region_descriptions.parquet",
    log:
        f"{RUN}/logs/region_descriptions.log",
    conda:
        environment
    resources:
        **HEAVY,
    params:
        stage=stage("data.visual_genome.read_region_descriptions"),
    script:
        STAGE


rule train_region_captioner:
    input:
        descriptions=rules.region_descriptions.output.descriptions,
        features=features(settings.densecap.captioner.features),
    output:
        model=f"{RUN}/region_captioner/model.safetensors",
        vocabulary=f"{RUN}/region_captioner/vocabulary.parquet",
        curves=f"{RUN}/region_captioner/curves.parquet",
    log:
        f"{RUN}/logs/train_region_captioner.log",
    conda:
        environment
    threads: model_threads
    resources:
        **TRAINING,
    params:
        stage=stage(
            "captions.region_captioner.train_region_captioner",
            settings=settings.densecap.captioner,
            compute=settings.compute,
        ),
    script:
        STAGE


rule caption_regions:
    input:
        model=rules.train_region_captioner.output.model,
        vocabulary=rules.train_region_captioner.output.vocabulary,
        splits=table("splits"),
        features=features(settings.densecap.captioner.features),
    output:
        captions=captions("region_captioner"),
    log:
        f"{RUN}/logs/caption_regions.log",
    conda:
        environment
    threads: model_threads
    resources:
        **INFERENCE,
    params:
        stage=stage(
            "captions.region_captioner.caption_regions",
            per_image=settings.densecap.captions_per_image,
            compute=settings.compute,
        ),
    script:
        STAGE


rule caption_detections:
    input:
        splits=table("splits"),
        features=shards("detector"),
    output:
        captions=captions("detector_phrases"),
    log:
        f"{RUN}/logs/caption_detections.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage(
            "captions.detector_phrases.caption_detections",
            confidence=settings.densecap.phrase_confidence,
        ),
    script:
        STAGE


rule pretrained_captions:
    input:
        receipts=weights("pretrained"),
        model_files=plan.captioning_model,
        images=within("{side}", table("images")),
    output:
        captions=within("{side}", captions("pretrained")),
    log:
        f"{RUN}/logs/{{side}}pretrained_captions.log",
    conda:
        environment
    threads: model_threads
    resources:
        **INFERENCE,
    params:
        stage=stage(
            "captions.pretrained.caption_with_model",
            model=settings.captions.model,
            beams=settings.captions.beams,
            compute=settings.compute,
        ),
    script:
        STAGE


rule split_captions:
    input:
        captions=captions("{origin}"),
        splits=table("splits"),
    output:
        training=f"{RUN}/splits/captions/{{origin}}/training.parquet",
        development=f"{RUN}/splits/captions/{{origin}}/development.parquet",
    log:
        f"{RUN}/logs/split_captions/{{origin}}.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("data.splits.split_captions"),
    script:
        STAGE
