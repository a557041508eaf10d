"""Job records, with jobs that concatenate their settings and inputs."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from vqaflow.errors import InputError
from vqaflow.evaluation.queries import query_run, views_of
from vqaflow.jobs.provenance import read_packed_experiments
from vqaflow.jobs.records import RecordStore
from vqaflow.jobs.staleness import ChecksumSnapshot, JobSpec, reject_foreign_outputs

RUN, LABELS = Path("results/run"), Path("labels.csv")
STORE = RecordStore(RUN)
QUESTIONS, PREDICTIONS = "tables/questions.parquet", "tables/predictions.parquet"
MODEL = "models/plain"


class NamedList(list):
    def __init__(self, **values):
        super().__init__(values.values())
        self.items, self.get = values.items, values.get
        vars(self).update(values)


def make_spec(output, *inputs, code="a", workflow_directory=Path("workflow"), **settings):
    job = SimpleNamespace(
        input=NamedList(**{f"input{index}": str(file) for index, file in enumerate(inputs)}),
        output=NamedList(output=str(RUN / output)),
        log=[str(RUN / f"logs/{output}.log")],
        params=NamedList(stage=dict(run=str(RUN), code=code, settings=settings, sources=[])),
    )
    return JobSpec.from_job(job, workflow_directory)


def make_training(width=1, **options):
    return make_spec(MODEL, RUN / QUESTIONS, width=width, **options)


READING = make_spec(QUESTIONS, LABELS)
PREDICTION = make_spec(PREDICTIONS, RUN / MODEL, RUN / QUESTIONS)
SPECS = [READING, make_training(), PREDICTION]


def run_job(spec):
    """Returns whether the job computed its output. The model is a directory."""
    checksums = spec.hash_inputs()
    if spec.restore_outputs(checksums):
        return False
    inputs = (path / "weights" if path.is_dir() else path for path in spec.inputs.values())
    content = spec.settings + "".join(file.read_text().strip() for file in inputs)
    output = RUN / spec.first_output
    for file in (output / "weights" if spec.first_output == MODEL else output, RUN / spec.log):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)
    spec.record_outputs(checksums)
    return True


def find_changes(*specs):
    snapshot = ChecksumSnapshot(STORE)
    return [spec.find_change(snapshot.get_checksum) for spec in specs]


def list_results():
    return sorted(str(path.relative_to(RUN)) for path in RUN.glob("[tm]*/*"))


@pytest.fixture(autouse=True)
def finished_run(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    LABELS.write_text("old")
    assert all(map(run_job, SPECS))


def test_a_copy_with_other_modification_times_is_current(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "copy"))
    for index, path in enumerate(Path().rglob("*")):
        os.utime(path, (index, index))
    assert find_changes(*SPECS) == [None] * 3


def test_the_installation_path_does_not_count_but_a_querys_content_does(tmp_path):
    specs = []
    for name, query in [("first", "FROM a"), ("second", "FROM a"), ("third", "FROM b")]:
        (directory := tmp_path / name).mkdir()
        (directory / "query.sql").write_text(query)
        specs.append(make_spec("view", directory / "query.sql", workflow_directory=directory))
    run_job(specs[0])
    assert [find_changes(spec)[0] is None for spec in specs] == [True, True, False]


def test_code_settings_and_the_order_of_inputs_count():
    swapped = make_spec(PREDICTIONS, RUN / QUESTIONS, RUN / MODEL)
    assert all(find_changes(make_training(code="b"), make_training(width=2), swapped))


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (LABELS, [True, False, False]),
        (RUN / QUESTIONS, [True, True, True]),
        (RUN / MODEL / "weights", [False, True, True]),
        (RUN / f"records/{PREDICTIONS}.json", [False, False, True]),
    ],
)
def test_an_edit_with_the_same_size_and_time_makes_its_jobs_stale(file, expected):
    before = file.stat()
    file.write_text("x" * before.st_size)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert list(map(bool, find_changes(*SPECS))) == expected


def test_a_deleted_intermediate_output_leaves_its_consumers_current():
    shutil.rmtree(RUN / MODEL)
    assert find_changes(*SPECS) == [None] * 3
    assert run_job(make_training())


def test_superseding_takes_derived_outputs_too_and_equal_inputs_restore_them():
    LABELS.write_text("old\n")  # which reads alike
    STORE.supersede_outputs([QUESTIONS])
    assert list_results() == []
    with pytest.raises(InputError, match="is unfinished"):
        query_run(RUN, "FROM predictions")
    assert list(map(run_job, SPECS)) == [True, False, False]
    assert list_results() == [MODEL, PREDICTIONS, QUESTIONS]
    assert (RUN / PREDICTION.log).exists()


def test_a_damaged_output_is_not_restored():
    (RUN / MODEL / "weights").write_text("")
    STORE.supersede_outputs([MODEL])
    assert list(map(run_job, SPECS)) == [False, True, False]


def test_new_questions_cannot_be_joined_to_old_predictions():
    assert views_of(RUN).keys() == {"questions", "predictions"}
    LABELS.write_text("new")
    run_job(READING)
    with pytest.raises(InputError, match=f"two versions of {QUESTIONS}"):
        views_of(RUN)


def test_a_modified_table_is_refused():
    (RUN / PREDICTIONS).write_text("edited")
    with pytest.raises(InputError, match=r"predictions\.parquet was modified"):
        views_of(RUN)


def test_the_output_of_an_orphaned_job_with_other_settings_is_rejected():
    reject_foreign_outputs(STORE, SPECS)
    run_job(make_training(width=2))
    run_job(PREDICTION)
    assert find_changes(make_training()) != [None]
    with pytest.raises(InputError, match="models/plain was changed during this run"):
        reject_foreign_outputs(STORE, SPECS)
    assert list_results() == [QUESTIONS]


def test_two_versions_of_a_source_supersede_its_consumers_and_leave_the_source():
    LABELS.write_text("new")
    run_job(captions := make_spec("tables/captions.parquet", LABELS))
    with pytest.raises(InputError, match=r"^labels\.csv was changed during this run"):
        reject_foreign_outputs(STORE, [*SPECS, captions])
    assert (list_results(), LABELS.read_text()) == ([], "new")


def test_a_job_fails_if_its_input_changes_while_it_runs():
    checksums = READING.hash_inputs()
    READING.verify_inputs(checksums)
    LABELS.write_text("new")
    with pytest.raises(InputError, match=r"labels\.csv changed while"):
        READING.verify_inputs(checksums)


def test_checkpoints_are_keyed_by_code_settings_and_content():
    def get_key(**options):
        spec = make_training(**options)
        return spec.get_checkpoint_key(spec.hash_inputs())

    keys = [get_key(), get_key(code="b"), get_key(width=2)]
    os.utime(RUN / QUESTIONS, (1, 1))
    assert get_key() == keys[0]
    (RUN / QUESTIONS).write_text("new")
    assert len({*keys, get_key()}) == 4


def test_a_users_copy_of_a_model_is_not_among_the_packed_experiments():
    for name in ("backup", "stored"):
        shutil.copytree(RUN / MODEL, RUN / "models" / name)
    (RUN / "run.json").write_text('{"settings": {"experiments": {"stored": {}}, "models": []}}')
    assert read_packed_experiments(STORE) == {"plain", "stored"}


def test_accepting_records_existing_outputs_only():
    shutil.rmtree(STORE.records_directory)
    (RUN / PREDICTIONS).unlink()
    for spec in SPECS:
        spec.accept_outputs(ChecksumSnapshot(STORE).get_checksum)
    assert find_changes(*SPECS) == [None, None, "no record"]
