# Each extractor, and the importer, writes the feature store's shards as independent jobs.


rule resnet_features:
    input:
        get_local_weights("resnet"),
        receipts=weights("resnet"),
        images=within("{side}", table("images")),
    output:
        features=f"{RUN}/{{side}}features/resnet/{{shard}}.arrow",
    log:
        f"{RUN}/logs/{{side}}resnet_features/{{shard}}.log",
    conda:
        environment
    threads: model_threads
    resources:
        **INFERENCE,
    params:
        stage=stage(
            "features.resnet.extract_grid",
            "shard",
            shards=settings.features.shards,
            settings=settings.features.resnet,
            compute=settings.compute,
        ),
    script:
        STAGE


rule detector_features:
    input:
        get_local_weights("detector"),
        receipts=weights("detector"),
        images=within("{side}", table("images")),
    output:
        features=f"{RUN}/{{side}}features/detector/{{shard}}.arrow",
    log:
        f"{RUN}/logs/{{side}}detector_features/{{shard}}.log",
    conda:
        environment
    threads: model_threads
    resources:
        **INFERENCE,
    params:
        stage=stage(
            "features.detector.extract_regions",
            "shard",
            shards=settings.features.shards,
            settings=settings.features.detector,
            compute=settings.compute,
        ),
    script:
        STAGE


if plan.imported_features:
    LOCATION = plan.imported_features["location"]

    rule locate_features:
        input:
            images=within("{side}", table("images")),
        output:
            places=f"{RUN}/{{side}}features/imported/places.parquet",
        log:
            f"{RUN}/logs/{{side}}locate_features.log",
        conda:
            environment
        resources:
            **HEAVY,
        params:
            stage=stage("features.importing.stages.locate_features", location=LOCATION),
            contents=lambda wildcards: hash_imported_features(wildcards.side),
        script:
            STAGE

    rule import_features:
        input:
            places=rules.locate_features.output.places,
        output:
            features=f"{RUN}/{{side}}features/imported/{{shard}}.arrow",
        log:
            f"{RUN}/logs/{{side}}import_features/{{shard}}.log",
        conda:
            environment
        resources:
            **HEAVY,
        params:
            stage=stage(
                "features.importing.stages.import_features",
                "shard",
                shards=settings.features.shards,
            ),
            contents=lambda wildcards: hash_imported_features(wildcards.side),
        script:
            STAGE
