# Scores, intervals, and what the pseudo-labels are like.


rule score:
    input:
        predictions=every_model(rules.predict.output.predictions),
        validation=rules.split.output.validation,
    output:
        scored=table("predictions"),
    log:
        f"{RUN}/logs/score.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("evaluation.scores.score_predictions", matching=settings.vqa.matching),
    script:
        STAGE


rule bootstrap:
    input:
        predictions=table("predictions"),
        prompts=rules.split.output.validation_prompts,
    output:
        resamples=table("resamples"),
    log:
        f"{RUN}/logs/bootstrap.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("evaluation.bootstrap.bootstrap"),
    script:
        STAGE


rule list_experiments:
    input:
        shared=rules.share_models.output if SWEPT else [],
    output:
        table=table("experiments"),
    log:
        f"{RUN}/logs/list_experiments.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage(
            "evaluation.experiments.list_experiments",
            experiments=ROWS,
            labelled=settings.splits.labelled,
            dense_captions=plan.dense_captions,
            filter_captions=plan.filter_captions,
            teacher_captions={name: each.captions for name, each in settings.teachers.items()},
            appended_captions=settings.captions.source,
            imported_features=IMPORTED,
        ),
    script:
        STAGE


rule measure_diversity:
    input:
        pairs=every_source(),
        labelled=rules.split.output.labelled,
    output:
        diversity=table("diversity_by_seed"),
    log:
        f"{RUN}/logs/measure_diversity.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage(
            "evaluation.source_diversity.measure_diversity", tokeniser=settings.text.tokeniser
        ),
    script:
        STAGE


rule measure_truth:
    input:
        filtered=every_source(lambda source: "confidence"),
        scenes=rules.draw_demo.output.truth,
    output:
        truth=table("truth"),
    log:
        f"{RUN}/logs/measure_truth.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("evaluation.truth.measure_truth"),
    script:
        STAGE


rule plot_label_sweep:
    input:
        sweep=table("label_sweep"),
    output:
        figures=report(multiext(f"{RUN}/figures/label_sweep", ".png", ".pdf"), category="Figures"),
    log:
        f"{RUN}/logs/plot_label_sweep.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("evaluation.label_sweep_plot.plot_label_sweep"),
    script:
        STAGE
