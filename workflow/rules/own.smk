# From a user's own files to tables. They are not Snakemake inputs, as their names can hold braces.


rule list_images:
    output:
        found=f"{RUN}/data/found_images.parquet",
        used=table("images"),
    log:
        f"{RUN}/logs/list_images.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage(
            "data.own.stages.list_images",
            locations=plan.images,
            max_images=settings.max_images,
            exclude=settings.exclude_images,
            image_column=settings.own.table.image_column,
            ignore_files=settings.own.ignore_files,
        ),
        contents=IMAGE_COLLECTION.compute_digest(),
    script:
        STAGE


rule read_questions:
    input:
        found_images=rules.list_images.output.found,
        used_images=table("images"),
    output:
        questions=f"{RUN}/data/questions.parquet",
        findings=table("findings"),
    log:
        f"{RUN}/logs/read_questions.log",
    priority: 1
    conda:
        environment
    resources:
        **HEAVY,
    params:
        stage=add_sources(
            stage(
                "data.own.stages.read_questions",
                label_files=OwnInputs(settings.own).get_label_files(),
                validation_files=OwnInputs(settings.own).get_validation_files(),
                table=settings.own.table,
                exclude=settings.exclude_images,
            ),
            plan.questions,
        ),
    script:
        STAGE


rule human_captions:
    input:
        found_images=rules.list_images.output.found,
        images=table("images"),
    output:
        captions=captions("human"),
    log:
        f"{RUN}/logs/human_captions.log",
    priority: 1
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=add_sources(
            stage(
                "data.own.stages.read_human_captions",
                files=plan.human_captions,
                table=settings.own.table,
            ),
            plan.human_captions,
        ),
    script:
        STAGE
