"""The training stages learn a task whose answer only the image holds."""

import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from support import ANIMALS, NARROW, about, animal_files, rows_of, write_table
from vqaflow import tables
from vqaflow.features.store import FeatureStore
from vqaflow.generation.label import label_images
from vqaflow.generation.pretrain import pretrain
from vqaflow.settings.experiments import CaptionUse
from vqaflow.settings.sections import (
    ComputeSettings,
    GeneratorSettings,
    PseudoLabelSettings,
    TrainingSettings,
    VqaSettings,
)
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import Vocabulary
from vqaflow.vqa.gqrc import GQRC
from vqaflow.vqa.inputs import Presentation
from vqaflow.vqa.predict import predict
from vqaflow.vqa.train import train_vqa

AS_IS = Presentation()
TRAINING = TrainingSettings(epochs=40, batch_size=8, learning_rate=1e-2, schedule="constant")


# Most CPUs emulate bfloat16, many times slower, so only one test trains the VQA models in it.
native_compute = pytest.mark.parametrize("compute", ["cpu-float32", "cuda-bfloat16"], indirect=True)


@pytest.fixture
def files(tmp_path):
    return animal_files(tmp_path)


def test_the_generator_labels_new_images_rightly(files, tmp_path, compute):
    inputs = files("labelled development word_vectors curves")
    pretrain(**inputs, settings=GeneratorSettings(32, 0.0, 9, TRAINING), compute=compute)
    greedy = PseudoLabelSettings(temperature=0)
    label_images(**files("labelled splits pairs"), source="x", settings=greedy, compute=compute)
    found = [(p["image_id"], p["question"], p["answer"]) for p in rows_of(tmp_path / "pairs")]
    assert found == [(i, "what is it", ANIMALS[i % 3]) for i in range(36, 48)]


def train_and_answer(files, name, compute, loss="cross_entropy", shown=AS_IS, epochs=70, **lessons):
    """What a model says about the new images."""
    paths = files("labelled new captions development word_vectors answers curves predictions")
    labelled, new, captions, predictions = map(
        paths.pop, ["labelled", "new", "captions", "predictions"]
    )
    rows = [{"image_id": i, "caption": f"It is {ANIMALS[i % 3]}"} for i in range(20)]
    common = dict(experiment="x", presentation=shown, compute=compute)
    phases = {"training", "fine_tuning"} & vars(NARROW[name]).keys()
    gentle = replace(
        TRAINING, epochs=epochs, learning_rate=4e-3, schedule="cosine", checkpoint="last"
    )
    train_vqa(
        **paths | {"labels": [labelled], "pseudo_labels": []} | lessons,
        human_captions=write_table(captions, tables.CAPTIONS, rows),
        settings=VqaSettings(loss=loss),
        architecture=replace(NARROW[name], **dict.fromkeys(phases, gentle)),
        **common,
    )
    predict(**files("answers predictions"), prompts=new, architecture=name, **common)
    return [row["answer"] for row in rows_of(predictions)]


@pytest.mark.parametrize("name", NARROW)
@pytest.mark.parametrize("loss", ["binary_cross_entropy", "cross_entropy"])
@native_compute
def test_models_learn_from_labels_and_kept_pseudo_labels_alone(
    files, tmp_path, compute, name, loss
):
    labels = write_table(tmp_path / "cats", tables.QUESTIONS, map(about, range(0, 24, 3)))
    pairs = [about(i) | {"kept": True} for i in range(24) if i % 3]
    pairs += [about(i) | {"kept": False, "answer": "cat"} for i in range(24)] * 3
    pairs = write_table(tmp_path / "pairs", tables.PSEUDO_LABELS, pairs)
    given = train_and_answer(files, name, compute, loss, labels=[labels], pseudo_labels=[pairs])
    assert given == ANIMALS * 4


@pytest.mark.parametrize("name", NARROW)
def test_models_train_in_bfloat16_on_a_cpu(files, tmp_path, name):
    train_and_answer(files, name, ComputeSettings("cpu", "bfloat16"), epochs=8)
    losses = [row["value"] for row in rows_of(tmp_path / "curves") if row["metric"] == "loss"]
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("name", NARROW)
@native_compute
def test_blank_images_tell_nothing(files, compute, name):
    given = train_and_answer(files, name, compute, shown=Presentation(blank_images=True))
    assert len(set(given)) == 1


@pytest.mark.parametrize("name", NARROW)
@native_compute
def test_any_model_reads_appended_captions(files, tmp_path, compute, name):
    for part in ("labelled", "development", "new"):
        table = tables.read(tmp_path / part)
        words = [[{"word": answer}] for answer in table["answer"].to_pylist()]
        table = table.append_column("caption", table["answer"]).append_column(
            "caption_words", [words]
        )
        write_table(tmp_path / part, table.schema, table)
    shown = Presentation(CaptionUse(), blank_images=True)
    assert train_and_answer(files, name, compute, shown=shown) == ANIMALS * 4


@native_compute
def test_gqrc_learns_to_caption_what_it_is_asked_about(files, tmp_path, compute):
    train_and_answer(files, "gqrc", compute)
    device, words = torch.device("cpu"), Vocabulary.read(tmp_path / "vocabulary")
    model = GQRC.load(tmp_path / "model", device)
    regions = FeatureStore([tmp_path / "features"]).regions([36, 37, 38], device)
    seen = model.attend(regions, Sentences.of([words.encode("What is it?")] * 3, 3))
    best = model.write(seen)[:: model.captions].tolist()
    assert [words.decode(tokens[:-1]) for tokens in best] == [f"it is {a}" for a in ANIMALS]


def test_models_and_training_import_without_the_workflows_libraries():
    absent = ["duckdb", "nltk", "platformdirs", "pydantic", "snakemake", "spacy"]
    stages = [
        "captions.region_captioner",
        "generation.adversarial",
        "generation.label",
        "captions.captioner.stages",
        "vqa.train",
        *(f"vqa.{name}" for name in NARROW),
    ]
    program = f"import sys; sys.modules.update(dict.fromkeys({absent}))"
    program += "".join(f"; import vqaflow.{stage}" for stage in stages)
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
