# The demo's data, and the splits of any.

from vqaflow.data.layout import Layout


rule draw_demo:
    output:
        sorted(Layout(DEMO, pending=DEMO).files()),
        truth=f"{RUN}/data/demo/scenes.parquet",
    log:
        f"{RUN}/logs/draw_demo.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("data.demo.write.write_demo", folder=str(DEMO), **vars(settings.demo)),
    script:
        STAGE


rule split:
    input:
        images=table("images"),
        questions=rules.read_questions.output.questions,
    output:
        splits=table("splits"),
        labelled=f"{RUN}/splits/labelled.parquet",
        development=f"{RUN}/splits/development.parquet",
        unlabelled=f"{RUN}/splits/unlabelled.parquet",
        validation=f"{RUN}/splits/validation.parquet",
        validation_prompts=f"{RUN}/splits/validation_prompts.parquet",
    log:
        f"{RUN}/logs/split.log",
    priority: 1
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("data.splits.split", settings=settings.splits),
    script:
        STAGE


use rule split as split_anew with:
    output:
        **{name: within("subsets/labels{size}/", file) for name, file in rules.split.output.items()},
    log:
        f"{RUN}/logs/split_anew/{{size}}.log",
    params:
        stage=split_stage,
