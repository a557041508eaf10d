# From files in VQA v2's layout to tables. own.smk has the same rules for a user's own files.


rule list_images:
    input:
        locations=plan.images,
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
            "data.coco.list_images",
            max_images=settings.max_images,
            exclude=settings.exclude_images,
        ),
    script:
        STAGE


rule read_questions:
    input:
        question_files=plan.questions,
        annotation_files=plan.annotations,
        found_images=rules.list_images.output.found,
        used_images=table("images"),
    output:
        questions=f"{RUN}/data/questions.parquet",
    log:
        f"{RUN}/logs/read_questions.log",
    priority: 1  # A fault in the labels should show before hours of feature extraction.
    conda:
        environment
    resources:
        **HEAVY,
    params:
        stage=stage("data.vqa.read_questions"),
    script:
        STAGE


rule human_captions:
    input:
        files=plan.human_captions,
        images=table("images"),
    output:
        captions=captions("human"),
    log:
        f"{RUN}/logs/human_captions.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("data.coco.read_human_captions"),
    script:
        STAGE
