# Models as folders that work on their own, and the one that the verdict hands over.


rule question_bank:
    input:
        labelled=rules.split.output.labelled,
        splits=table("splits"),
        features=features(settings.vqa.features),
    output:
        questions=f"{RUN}/question_bank/questions.parquet",
        looks=f"{RUN}/question_bank/looks.safetensors",
    log:
        f"{RUN}/logs/question_bank.log",
    conda:
        environment
    resources:
        **HEAVY,
    params:
        stage=stage("serving.question_bank.write_question_bank"),
    script:
        STAGE


rule pack_model:
    input:
        unpack(packing_inputs),
    output:
        folder=directory(f"{RUN}/models/{{experiment}}"),
    log:
        f"{RUN}/logs/pack_model/{{experiment}}.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=packing_stage,
    script:
        STAGE


rule hand_over:
    input:
        verdicts=[table("verdict")] if settings.cross_validated else [],
        models=expand(rules.pack_model.output.folder, experiment=settings.candidates),
    output:
        handed=directory(HANDED),
    log:
        f"{RUN}/logs/hand_over.log",
    localrule: True
    conda:
        environment
    resources:
        **LIGHT,
    params:
        stage=stage("evaluation.verdict.hand_over"),
    script:
        STAGE
