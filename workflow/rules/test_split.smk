# Answers to VQA v2's test questions. test/ is laid out like the run's own folder.

if settings.test_split:

    use rule list_images as list_test_images with:
        input:
            locations=[plan.test_split["images"]],
        output:
            **dict(zip(("found", "used"), for_test(rules.list_images.output))),
        log:
            f"{RUN}/logs/test/list_images.log",
        params:
            stage=stage("data.coco.list_images", origins=["test"]),

    rule read_test_questions:
        input:
            file=plan.test_split["questions"],
            images=rules.list_test_images.output.used,
        output:
            prompts=f"{RUN}/test/splits/prompts.parquet",
        log:
            f"{RUN}/logs/test/read_questions.log",
        priority: 1
        localrule: True
        conda:
            environment
        resources:
            **LIGHT,
        params:
            stage=stage("data.vqa.read_test_questions"),
        script:
            STAGE

    use rule caption_images as caption_test_images with:
        input:
            model=rules.train_captioner.output.model.format(fold=0),
            vocabulary=rules.train_captioner.output.vocabulary.format(fold=0),
            splits=rules.list_test_images.output.used,
            features=for_test(features(settings.captions.features)),
        output:
            captions=within("test/", captions("captioner")),
        log:
            f"{RUN}/logs/test/caption_images.log",
        params:
            stage=stage(
                "captions.captioner.stages.caption_images",
                fold=0,
                folds=0,
                beams=settings.captions.beams,
                compute=settings.compute,
            ),

    use rule predict as predict_test with:
        input:
            unpack(test_inputs),
            features=for_test(features(settings.vqa.features)),
        output:
            predictions=within("test/", rules.predict.output.predictions),
        log:
            f"{RUN}/logs/test/predict/{{experiment}}/seed{{seed}}.log",

    rule submission:
        input:
            predictions=rules.predict_test.output.predictions.replace(
                "{seed}", str(settings.seeds[0])
            ),
        output:
            submission=f"{RUN}/test/{{experiment}}.json",
        log:
            f"{RUN}/logs/test/submission/{{experiment}}.log",
        localrule: True
        conda:
            environment
        resources:
            **LIGHT,
        params:
            stage=stage("evaluation.submission.write_submission"),
        script:
            STAGE
