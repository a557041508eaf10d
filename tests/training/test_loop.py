import logging

import pytest
import torch

from support import EXACT, cpu
from vqaflow import progress
from vqaflow.errors import InputError
from vqaflow.settings.sections import TrainingSettings
from vqaflow.training import checkpoints
from vqaflow.training.loop import Criterion, fit
from vqaflow.training.optimiser import schedule_of
from vqaflow.training.runtime import start


def climb(criterion_of=lambda _: None, seen=None, **settings):
    """Adam moves a weight by its learning rate in each step: here from 0, up by 1."""
    model = torch.nn.Linear(1, 1, bias=False)
    model.weight.data.zero_()

    def loss_of(rows):
        (seen if seen is not None else []).extend(rows.tolist())
        return -model.weight.sum()

    settings = TrainingSettings(batch_size=4, learning_rate=1.0, schedule="constant", **settings)
    curves = fit(model, loss_of, 7, settings, cpu(), criterion_of(model))
    return round(model.weight.item(), 3), curves


def test_each_epoch_sees_every_example_once_in_a_new_order():
    seen = []
    climb(seen=seen, epochs=2)
    assert sorted(seen[:7]) == sorted(seen[7:]) == list(range(7))
    assert seen[:7] != seen[7:]


@pytest.mark.parametrize(("checkpoint", "weight"), [("best", 4), ("last", 10)])
def test_the_checkpoint_is_chosen_by_the_criterion(checkpoint, weight):
    def distance_from_four(model):
        return Criterion("distance", lambda: abs(model.weight.item() - 4), False)

    found, curves = climb(distance_from_four, epochs=5, checkpoint=checkpoint)
    assert found == weight
    assert [round(point["distance"]) for point in curves.values()] == [2, 0, 2, 4, 6]


def test_few_examples_get_more_epochs():
    assert climb(epochs=1, min_steps=9)[0] == 10


def test_max_steps_ends_a_training_early():
    assert climb(epochs=9, max_steps=3)[0] == 3


def test_a_batch_in_parts_gives_the_same_update():
    def trained(cpu_rows):
        runtime, model, inputs = cpu(), torch.nn.Linear(3, 1), torch.randn(7, 3)
        settings = TrainingSettings(epochs=5, learning_rate=0.1, cpu_rows=cpu_rows)
        curves = fit(model, lambda rows: model(inputs[rows]).square().mean(), 7, settings, runtime)
        return model.weight, curves[5]["loss"]

    torch.testing.assert_close(trained(3), trained(None), atol=1e-5, rtol=1e-5)


def test_a_diverged_training_stops_within_its_epoch_and_saves_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
    model, runtime = torch.nn.Linear(1, 1), start(EXACT, checkpoints=tmp_path)
    with pytest.raises(InputError, match="diverged by step 1: its loss is nan"):
        fit(model, lambda _: model.weight.sum() * torch.nan, 999, TrainingSettings(), runtime)
    assert not list(tmp_path.iterdir())


def test_a_loss_that_is_not_finite_stops_training():
    model = torch.nn.Linear(1, 1)
    with pytest.raises(InputError, match="diverged by step 1"):
        fit(model, lambda _: model.weight.sum() * torch.inf, 4, TrainingSettings(), cpu())


def test_schedules():
    step, cosine = (schedule_of(name, 10, 10) for name in ("step", "cosine"))
    assert [step(0), step(29), step(30), step(60)] == pytest.approx([1, 1, 0.8, 0.64])
    assert [cosine(0), cosine(50), cosine(100)] == pytest.approx([0.2, 0.5, 0])


def test_progress_is_logged_while_work_goes_on(monkeypatch, caplog):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    with caplog.at_level(logging.INFO):
        lines_so_far = [len(caplog.messages) for _ in progress.progress("abcd", "letters")]
    assert lines_so_far == [0, 1, 2, 3]
    assert caplog.messages[1].startswith("letters 50% 2/4")


def test_the_papers_schedules():
    mcan, ban, noam = (schedule_of(name, 14, 10) for name in ("mcan", "ban", "noam"))
    rates = [2.5e-5, 5e-5, 7.5e-5, *[1e-4] * 7, 2e-5, 2e-5, 4e-6, 4e-6]
    for step in (0, 9):
        assert [1e-4 * mcan(10 * epoch + step) for epoch in range(14)] == pytest.approx(rates)
    assert [2e-3 * ban(10 * epoch) for epoch in (0, 3, 10)] == pytest.approx([5e-4, 2e-3, 5e-4])
    for step in (1, 5000, 10_000, 90_000):
        vaswani = 512**-0.5 * min(step**-0.5, step * 10_000**-1.5)
        assert 4.4e-4 * noam(step - 1) == pytest.approx(vaswani, rel=0.01)
