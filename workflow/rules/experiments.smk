# What each experiment is handed. All of it follows from its entry in the settings.

from math import ceil

from vqaflow import tables
from vqaflow.serving.folder import card_of

ROWS = settings.rows
APPENDING = {name: row for name, row in ROWS.items() if row.captions}
SWEPT = APPENDING.keys() - settings.experiments.keys()

# The verdict needs only as many folds as hold out enough questions.
HELD_OUT = range(settings.verdict.folds)
if settings.splits.labelled:
    FOLD_SIZE = settings.splits.labelled * (1 - settings.splits.development) / len(HELD_OUT)
    HELD_OUT = HELD_OUT[: ceil(settings.verdict.questions / FOLD_SIZE)]
# Every training's experiment, and the subset of labels that it learns from.
TRAININGS = {
    name: (row, f"subsets/labels{row.labels}/" * isinstance(row.labels, int))
    for name, row in ROWS.items()
} | {
    f"{name}-fold{fold}": (ROWS[name], f"subsets/fold{fold}/")
    for name in settings.cross_validated
    for fold in HELD_OUT
}


def every_model(files):
    return [files.format(experiment=n, seed=seed) for n in ROWS for seed in settings.seeds_of(n)]


def questions_for(row, *files):
    """Tables of questions or pairs, matched with captions if the experiment appends them."""
    return [within("matched/", file) if row.captions else file for file in files]


def splits_of(subset):
    """A fold has only labels and prompts of its own."""
    files = dict(rules.split.output.items())
    own = ("labelled", "validation_prompts") if "fold" in subset else files
    return files | {name: within(subset, files[name]) for name in own}


def known_captions(*origins):
    """Their files without the validation images."""
    return [
        file.format(origin=origin) for origin in origins for file in rules.split_captions.output
    ]


def asked_about(*origins):
    return [rules.ask_about_captions.output.questions.format(origin=origin) for origin in origins]


def teaching_inputs(wildcards):
    teacher, splits = settings.teachers[wildcards.source], splits_of(wildcards.subset)
    return {
        "labelled": splits["labelled"],
        "splits": splits["splits"],
        "captions": known_captions(*teacher.captions),
        "caption_questions": asked_about(*teacher.captions) * teacher.ask,
    }


def teaching_stage(wildcards):
    return stage(
        "teaching.stages.teach",
        "source",
        "seed",
        settings=settings.teachers[wildcards.source],
        answers=settings.vqa.answers,
        matching=settings.vqa.matching,
        tokeniser=settings.text.tokeniser,
        thinning=settings.densecap.thinning,
        compute=settings.compute,
    )


def lessons(name, seed):
    """Only an experiment on all labels is handed those of the unlabelled images."""
    row, subset = TRAININGS[name]
    splits = splits_of(subset)
    human = [splits["labelled"], *[splits["unlabelled"]] * (row.labels == "all")]
    made = [
        within(subset, pseudo_labels(source, seed, row.filter, row.random))
        for source in row.sources
    ]
    return {
        "labels": questions_for(row, *human),
        "pseudo_labels": questions_for(row, *made),
        "development": questions_for(row, splits["development"])[0],
    }


def text_files(row):
    """A model that reads captions also knows the words of the training images' captions."""
    if row.model == "gqrc" or row.captions:
        folder = f"{RUN}/text/{'human' if row.model == 'gqrc' else settings.captions.source}"
        return f"{folder}/vocabulary.parquet", f"{folder}/word_vectors.parquet"
    return table("vocabulary"), rules.word_vectors.output.word_vectors


def presentation(row):
    return {"captions": row.captions, "blank_images": row.blank_images}


def training_inputs(wildcards):
    row, _ = TRAININGS[wildcards.experiment]
    files = lessons(wildcards.experiment, wildcards.seed) | dict(
        zip(("vocabulary", "word_vectors"), text_files(row))
    )
    if row.model == "gqrc":
        files["human_captions"] = rules.split_captions.output.training.format(origin="human")
    return files


def training_stage(wildcards):
    row, _ = TRAININGS[wildcards.experiment]
    training = stage(
        "vqa.train.train_vqa",
        "experiment",
        "seed",
        settings=settings.vqa,
        architecture=getattr(settings, row.model),
        presentation=presentation(row),
        compute=settings.compute,
    )
    return add_model_code(training, row.model)


def trained(experiment, seed):
    """The folder of an experiment's model. In a sweep that can be another threshold's."""
    if experiment in SWEPT:
        shared = tables.read(checkpoints.share_models.get().output.shared).to_pydict()
        experiment = dict(zip(*shared.values())).get(experiment, experiment)
    return f"{RUN}/vqa/{experiment}/seed{seed}"


def prediction_inputs(wildcards):
    """Only an oracle is handed validation answers."""
    row, subset = TRAININGS[wildcards.experiment]
    prompts = splits_of(subset)["validation" if row.oracle else "validation_prompts"]
    folder = trained(wildcards.experiment, wildcards.seed)
    return {
        "model": f"{folder}/model.safetensors",
        "answers": f"{folder}/answers.parquet",
        "vocabulary": text_files(row)[0],
        "prompts": questions_for(row, prompts)[0],
    }


def for_test(files):
    return [within("test/", file) for file in files]


def test_inputs(wildcards):
    prompts = questions_for(ROWS[wildcards.experiment], f"{RUN}/splits/prompts.parquet")
    return prediction_inputs(wildcards) | {"prompts": for_test(prompts)[0]}


def prediction_stage(wildcards):
    row, _ = TRAININGS[wildcards.experiment]
    prediction = stage(
        "vqa.predict.predict",
        "experiment",
        "seed",
        architecture=row.model,
        presentation=presentation(row),
        compute=settings.compute,
    )
    return add_model_code(prediction, row.model)


def held_out_answers(name):
    file = rules.predict.output.predictions
    return [file.format(experiment=f"{name}-fold{k}", seed=settings.seeds[0]) for k in HELD_OUT]


def packing_inputs(wildcards):
    name, card = wildcards.experiment, card_of(settings, wildcards.experiment)
    folder, own = trained(name, settings.seeds[0]), rules.train_captioner.output
    learned = card.captioning and card.captioning.source == "captioner"
    return {
        "files": [
            f"{folder}/model.safetensors",
            f"{folder}/answers.parquet",
            text_files(ROWS[name])[0],
            *rules.question_bank.output,
        ],
        "captioner": expand([own.model, own.vocabulary], fold=0) if learned else [],
        "receipts": weights(*card.weights),
    }


def packing_stage(wildcards):
    card = card_of(settings, wildcards.experiment)
    return add_sources(stage("serving.folder.pack", card=card), get_local_weights(*card.weights))


def matched_lessons():
    """The files that experiments with captions train on, and each one's places in that list."""
    places, files = {}, {name: [] for name in APPENDING}
    for name, row in APPENDING.items():
        for seed in settings.seeds_of(name) if row.sources else settings.seeds[:1]:
            taught = lessons(name, seed)
            for file in [*taught["labels"], *taught["pseudo_labels"], taught["development"]]:
                files[name].append(places.setdefault(file, len(places)))
    return list(places), files
