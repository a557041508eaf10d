import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import rows_of, write_table
from vqaflow import tables
from vqaflow.data.splits import hold_out
from vqaflow.errors import InputError
from vqaflow.evaluation.verdict import hand_over, judge


def labels(path, images):
    rows = [{"question_id": n, "image_id": i, "answers": ["yes"]} for n, i in enumerate(images)]
    return write_table(path, tables.QUESTIONS, rows)


def verdict_on(folder, taught, plain, images=range(100)):
    """`taught` and `plain` are the questions that each model gets right, of 100 in two folds."""

    def folds(name, right):
        rows = [{"question_id": n, "answer": "yes" if n in right else "no"} for n in range(100)]
        return [write_table(folder / f"{name}{k}", tables.PREDICTIONS, rows[k::2]) for k in (0, 1)]

    known = labels(folder / "labels", images)
    judge(folds("a", taught), folds("b", plain), known, folder / "verdict", "With", "Without")
    return rows_of(folder / "verdict")[0]


@pytest.mark.parametrize(
    ("taught", "plain", "difference", "verdict", "model"),
    [
        (range(70), range(50), 20, "helped", "With"),
        (range(50), range(70), -20, "hurt", "Without"),
        (range(52), range(50, 100), 2, "made no clear difference", "With"),
        (range(48), range(50, 100), -2, "made no clear difference", "Without"),
        (range(50), range(50), 0, "made no clear difference", "Without"),
    ],
)
def test_the_model_follows_the_verdict(tmp_path, taught, plain, difference, verdict, model):
    row = verdict_on(tmp_path, taught, plain)
    assert (row["difference"], row["verdict"], row["questions"]) == (difference, verdict, 100)
    for name in ("With", "Without"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "weights").write_text(name)
    hand_over([tmp_path / "verdict"], [tmp_path / "With", tmp_path / "Without"], tmp_path / "out")
    assert (tmp_path / "out/weights").read_text() == model


def test_a_gain_on_one_image_of_five_is_not_clear(tmp_path):
    row = verdict_on(tmp_path, range(20), [], images=[n // 20 for n in range(100)])
    assert (row["difference"], row["ci_low"]) == (20, 0)


@given(st.lists(st.integers(0, 30), min_size=6).filter(lambda ids: len(set(ids)) >= 6))
def test_folds_hold_out_each_question_once_with_all_of_its_image(tmp_path_factory, images):
    folder, held = tmp_path_factory.mktemp("folds"), []
    for fold in range(3):
        hold_out(labels(folder / "all", images), folder / "known", folder / "held", fold, 3)
        known, prompts = rows_of(folder / "known"), rows_of(folder / "held")
        assert len(known) + len(prompts) == len(images)
        assert not {row["image_id"] for row in known} & {row["image_id"] for row in prompts}
        held += [row["question_id"] for row in prompts]
    assert sorted(held) == list(range(len(images)))


def test_too_few_images_for_the_folds_are_refused(tmp_path):
    with pytest.raises(InputError, match="needs 6 labelled images"):
        hold_out(labels(tmp_path / "all", range(5)), tmp_path / "known", tmp_path / "held", 0, 3)
