import json
import os
import shutil
import stat
from pathlib import Path

import pytest

from commands import run_in_process
from model_directories import FORMAT_1_MODEL, write_images
from support import write_table
from vqaflow import tables
from vqaflow.atomic import writing
from vqaflow.errors import InputError
from vqaflow.exporting.guard import check_output

COMMANDS = [
    "predict p/results/own q.csv p/images -o {output}",
    "label p/results/own/model p/images --format csv -o {output}",
    "export p/results/own --format csv -o {output}",
    "ask p/results/own p/images/1.png What? --attention {output}",
]
INPUTS = [
    "p/labels.csv",
    "p/captions.csv",
    "p/vqaflow.yaml",
    "p/images/0.png",
    "linked.png",
    "labels-link.csv",
    "p/results/own/run.json",
    "p/results/own/tables/captions.parquet",
    "p/results/own/model/questions.parquet",
]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A project `p` below the working directory. Only its run record names captions.csv."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FORMAT_1_MODEL, "p/results/own/model")
    Path("p/results/own/tables").mkdir()
    write_table(Path("p/results/own/tables/captions.parquet"), tables.CAPTIONS, [])
    texts = {
        "q.csv": "image,question\n0.png,Is it B+?\n",
        "p/labels.csv": "labels",
        "p/captions.csv": "captions",
        "p/vqaflow.yaml": "own: {labels: labels.csv, images: images}",
        "p/results/own/run.json": json.dumps({"inputs": [{"file": "captions.csv"}]}),
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    *_, linked = write_images(Path("p/images"), 3)
    linked.symlink_to(linked.rename(tmp_path / "linked.png"))
    Path("labels-link.csv").symlink_to("p/labels.csv")


def read_all_files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def assert_rejected(arguments, message):
    expected = read_all_files()
    result = run_in_process(*arguments)
    assert (result.returncode, message in result.stderr) == (1, True), result.stderr
    assert read_all_files() == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_replaces_an_input_even_with_force(command):
    for output in INPUTS:
        assert_rejected([*command.format(output=output).split(), "--force"], "is an input")


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_replaces_a_file_without_force(command):
    Path("corrected.csv").write_text("corrected")
    assert_rejected(command.format(output="corrected.csv").split(), "add --force")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("output", ["q.csv/out.csv", "x" * 300 + ".csv"], ids=["parent", "name"])
def test_an_unwritable_output_is_rejected_before_any_image_is_read(command, output):
    shutil.rmtree("p/images")
    assert_rejected(command.format(output=output).split(), "Cannot write")


def test_force_replaces_an_earlier_output_among_the_images():
    Path("p/images/answers.csv").write_text("earlier")
    arguments = COMMANDS[0].format(output="p/images/answers.csv").split()
    assert run_in_process(*arguments, "--force").returncode == 0
    assert "1,0.png,Is it B+?," in Path("p/images/answers.csv").read_text()


def test_a_commands_own_inputs_are_protected_outside_any_project():
    [image] = write_images(Path("new"), 1)
    for output in (Path("q.csv"), image):
        with pytest.raises(InputError, match="is an input"):
            check_output(output, True, [Path("q.csv"), Path("new")])


def test_labels_outside_the_project_are_found_through_the_model_or_working_directory(monkeypatch):
    labels = Path("q.csv").absolute()
    Path("p/vqaflow.yaml").write_text("own: {labels: [../q.csv]}")
    with pytest.raises(InputError, match="is an input"):
        check_output(labels, True, [Path("p/results/own/model")])
    monkeypatch.chdir("p/images")
    with pytest.raises(InputError, match="is an input"):
        check_output(labels, True)


def test_malformed_settings_do_not_hide_the_run_record():
    Path("p/vqaflow.yaml").write_text("{")
    with pytest.raises(InputError, match="is an input"):
        check_output(Path("p/captions.csv"), True)


def test_directories_and_special_files_are_never_replaced():
    os.mkfifo("pipe.csv")
    for output in ("pipe.csv", "p"):
        with pytest.raises(InputError, match="regular file"):
            check_output(Path(output), True)


def test_sql_copy_follows_the_same_rules():
    def get_arguments(output):
        return ["sql", "p/results/own", f"copy (SELECT 'to' AS a)\nto '{output}' (HEADER)"]

    assert_rejected([*get_arguments("p/labels.csv"), "--force"], "is an input")
    assert_rejected(get_arguments("q.csv"), "add --force")
    assert run_in_process(*get_arguments("q.csv"), "--force").returncode == 0
    assert Path("q.csv").read_text() == "a\nto\n"


def test_of_two_concurrent_writers_without_force_the_later_fails():
    output = Path("out/a.csv")
    with pytest.raises(InputError, match="exists"), writing(output) as slow:
        slow.write_text("slow")
        with writing(output) as fast:
            fast.write_text("fast")
    assert {file.name: file.read_text() for file in Path("out").iterdir()} == {"a.csv": "fast"}


def test_of_two_concurrent_writers_with_force_the_later_file_is_complete():
    output = Path("out/a.csv")
    with writing(output, force=True) as slow, slow.open("w", buffering=1) as stream:
        stream.write("first\n")
        with writing(output, force=True) as fast:
            fast.write_text("fast")
        stream.write("second\n")
    assert [file.read_text() for file in Path("out").iterdir()] == ["first\nsecond\n"]


def test_a_replaced_file_keeps_its_permissions_and_symbolic_links():
    Path("q.csv").chmod(0o600)
    Path("link.csv").symlink_to("q.csv")
    with writing(Path("link.csv"), force=True) as draft:
        draft.write_text("new")
    assert Path("q.csv").read_text() == "new"
    assert stat.S_IMODE(Path("q.csv").stat().st_mode) == 0o600
