"""What holds for every VQA model, and for MCAN and BAN as their papers define them."""

from dataclasses import replace

import pyarrow as pa
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from support import NARROW, cpu, regions_of, seeded_model, write_store
from vqaflow.settings.models import McanSettings
from vqaflow.settings.sections import TrainingSettings
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import SPECIALS, Vocabulary
from vqaflow.vqa.counting import Counter
from vqaflow.vqa.inputs import Inputs, Presentation
from vqaflow.vqa.model import Task
from vqaflow.vqa.predict import BATCH_SIZE, best_answers

EXAMPLES = st.lists(
    st.tuples(st.integers(1, 7), st.lists(st.integers(1, 9), min_size=1, max_size=6)),
    min_size=2,
    max_size=5,
)


def logits(model, images, questions):
    return model(regions_of(images), Sentences.of(questions, 14))


@pytest.mark.parametrize("name", NARROW)
@settings(max_examples=15)
@given(EXAMPLES)
def test_a_questions_logits_do_not_depend_on_its_batch(name, examples):
    model = seeded_model(NARROW[name])
    counts, questions = zip(*examples, strict=True)
    images = [3 * torch.randn(count, 7) for count in counts]
    alone = [logits(model, [i], [q]) for i, q in zip(images, questions, strict=True)]
    torch.testing.assert_close(logits(model, images, questions), torch.cat(alone))


@pytest.mark.parametrize("name", NARROW)
def test_a_stored_model_gives_the_same_logits(name, tmp_path):
    model, images = seeded_model(NARROW[name]), [torch.randn(3, 7)]
    model.save(tmp_path / "model")
    loaded = type(model).load(tmp_path / "model", torch.device("cpu"))
    assert logits(loaded, images, [[5, 6]]).equal(logits(model, images, [[5, 6]]))


@pytest.mark.parametrize("name", NARROW)
def test_prediction_in_sorted_batches_of_shared_images_answers_each_question_as_if_alone(
    name, tmp_path, monkeypatch
):
    monkeypatch.setitem(BATCH_SIZE, "cpu", 8)
    model, words = seeded_model(NARROW[name], answers=50), Vocabulary([*SPECIALS, *"abcde"])
    images = {i: 9 * torch.randn(count, 7) for i, count in enumerate([40, 3, 17, 3, 60])}
    boxes = {i: regions_of([vectors]).boxes for i, vectors in images.items()}
    texts = [" ".join("abcde"[i % 5 :][: 1 + i % 3]) for i in range(21)]
    questions = pa.table({"image_id": torch.randint(5, (21,)).tolist(), "question": texts})
    store = write_store(tmp_path / "store", images, boxes)
    inputs = Inputs(questions, store, words, 14, Presentation(), torch.device("cpu"))

    rows = torch.arange(21)
    alone = torch.cat([model(*inputs.batch(row)) for row in rows.split(1)])
    torch.testing.assert_close(model(*inputs.batch(rows, shared=True)), alone)
    model.register_forward_hook(lambda _, __, found: found - alone.mean(0))  # so answers differ
    expected = (alone - alone.mean(0)).argmax(1).tolist()
    assert len(set(expected)) > 3
    assert best_answers(model, inputs) == expected


@pytest.mark.parametrize("name", ["butd", "mcan", "ban"])
def test_a_step_off_the_cpu_never_waits_for_a_value(name):
    """The meta device has shapes but no values, so whatever would stall a GPU fails on it."""
    model, meta = seeded_model(NARROW[name]).train().to("meta"), torch.device("meta")
    regions = regions_of([torch.randn(count, 7, device=meta) for count in (2, 40)])
    found = model(regions, Sentences.of([[5, 6], [7]], 14).to(meta))
    found.sum().backward()
    assert found.shape == (2, 4)
    assert all(parameter.grad is not None for parameter in model.parameters())


def test_full_size_mcan_has_the_references_parameters():
    with torch.device("meta"):
        model = seeded_model(McanSettings(), word_width=300, region_width=2048, answers=3129)
    count = sum(p.numel() for name, p in model.named_parameters() if "embedding" not in name)
    assert count == 51_640_891  # OpenVQA's mcan_small


def test_mcans_layers_equal_pytorchs_post_norm_transformer():
    model, image, question = seeded_model(NARROW["mcan"]), torch.randn(5, 7), [5, 6, 7]

    def plain(kind, attentions, ours, norms):
        layer = kind(32, 2, 128, layer_norm_eps=1e-6).eval()
        layer.linear1, layer.linear2 = ours.feed_forward[0], ours.feed_forward[3]
        for number, norm in enumerate(norms, 1):
            setattr(layer, f"norm{number}", norm.norm)
        for name, source in attentions.items():
            target = getattr(layer, name)
            target.in_proj_weight.data = torch.cat([source.query.weight, source.key_value.weight])
            target.in_proj_bias.data = torch.cat([source.query.bias, source.key_value.bias])
            target.out_proj.load_state_dict(source.merge.state_dict())
        return layer

    words, objects = model.lstm(model.embedding(torch.tensor(question)))[0], model.region(image)
    for sa in model.encoder:
        norms = sa.after_attention, sa.after_feed_forward
        words = plain(nn.TransformerEncoderLayer, {"self_attn": sa.attention}, sa, norms)(words)
    for sga in model.decoder:
        attentions = {"self_attn": sga.attention, "multihead_attn": sga.guided}
        norms = sga.after_attention, sga.after_guided, sga.after_feed_forward
        objects = plain(nn.TransformerDecoderLayer, attentions, sga, norms)(objects, words)
    fused = sum(
        part.merge(part.score(rows).softmax(0).T @ rows)
        for part, rows in ((model.reduce_text, words), (model.reduce_image, objects))
    )
    torch.testing.assert_close(logits(model, [image], [question]), model.classifier(fused))


def test_ban_equals_its_equations():
    model, image, question = seeded_model(NARROW["ban"]), torch.randn(5, 7), [5, 6, 7]
    words, attention = model.gru(model.embedding(torch.tensor(question)))[0], model.attention
    scores = attention.bias + torch.einsum(
        "gk,wk,rk->gwr", attention.weight[:, 0], attention.word(words), attention.region(image)
    )
    counts = model.counter(regions_of([image]).boxes[None], scores.amax(1)[None])[0]
    for glimpse, score, count in zip(model.glimpses, scores, counts, strict=True):
        weights = score.exp() / score.exp().sum()
        joint = torch.einsum("wk,wr,rk->k", glimpse.word(words), weights, glimpse.region(image))
        words = words + glimpse.joint(joint) + glimpse.count(count)
    torch.testing.assert_close(
        logits(model, [image], [question])[0], model.classifier(words.sum(0))
    )


@given(st.lists(st.integers(1, 2), max_size=3), st.integers(1, 2))
def test_the_counter_counts_attended_objects_once_however_many_boxes_they_have(copies, ignored):
    places = [place for place, count in enumerate(copies) for _ in range(count)]
    boxes = torch.tensor([[p, 0, p + 1, 1] for p in [*places, *range(5, 5 + ignored)]]) / 8
    scores = torch.tensor([30.0] * len(places) + [-30.0] * ignored, requires_grad=True)
    count = Counter(10)(boxes[None], scores[None, None])[0, 0]
    assert count.tolist() == pytest.approx(torch.eye(11)[len(copies)].tolist(), abs=1e-3)
    assert torch.autograd.grad(count.sum(), scores)[0].isfinite().all()


def test_ban_learns_alike_whatever_offset_all_regions_share(tmp_path):
    words, device = Vocabulary([*SPECIALS, "what"]), torch.device("cpu")
    questions = pa.table({"image_id": range(6), "question": ["what"] * 6})
    narrow = replace(NARROW["ban"], training=TrainingSettings(epochs=3))

    def trained_logits(offset):
        model = seeded_model(narrow)
        images = {i: torch.randint(4, (3, 7)) + offset for i in range(6)}
        store = write_store(tmp_path / str(offset), images)
        inputs = Inputs(questions, store, words, 14, Presentation(), device)

        def loss(logits, rows):
            return nn.functional.cross_entropy(logits, rows % 4)

        model.learn(Task(inputs, loss, None, cpu(), None), narrow)
        return model(*inputs.batch(torch.arange(6)))

    torch.testing.assert_close(trained_logits(0), trained_logits(50), atol=1e-3, rtol=0)
