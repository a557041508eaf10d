# Whether pseudo-labels helped, by cross-validation within the labels.

if settings.cross_validated:
    TAUGHT, PLAIN = settings.cross_validated

    rule hold_out:
        input:
            labels=rules.split.output.labelled,
        output:
            labelled=within("subsets/fold{fold}/", rules.split.output.labelled),
            validation_prompts=within("subsets/fold{fold}/", rules.split.output.validation_prompts),
        log:
            f"{RUN}/logs/hold_out/{{fold}}.log",
        localrule: True
        conda:
            environment
        resources:
            **LIGHT,
        params:
            stage=stage("data.splits.hold_out", "fold", folds=settings.verdict.folds),
        script:
            STAGE

    rule judge:
        input:
            taught=held_out_answers(TAUGHT),
            plain=held_out_answers(PLAIN),
            labelled=rules.split.output.labelled,
        output:
            verdict=table("verdict"),
        log:
            f"{RUN}/logs/judge.log",
        localrule: True
        conda:
            environment
        resources:
            **LIGHT,
        params:
            stage=stage(
                "evaluation.verdict.judge",
                method=ROWS[TAUGHT].title,
                versus=ROWS[PLAIN].title,
                matching=settings.vqa.matching,
            ),
        script:
            STAGE
