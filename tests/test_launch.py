import os
import subprocess
import sys
from pathlib import Path

import pytest
from snakemake.cli import parse_args

from vqaflow import launch
from vqaflow.errors import InputError


@pytest.fixture
def parse_launch(tmp_path, monkeypatch):
    """Returns the options that Snakemake would read, in a project with own data."""
    monkeypatch.chdir(tmp_path)
    Path("vqaflow.yaml").write_text("own: {images: images.zip}")
    Path("images.zip").write_text("images")
    commands = []
    monkeypatch.setattr(os, "execv", lambda _, command: commands.append(command))

    def parse_launch(*arguments):
        launch.run(list(arguments))
        return parse_args(commands.pop()[3:])[1]

    return parse_launch


def test_the_profile_sets_the_cores(parse_launch):
    assert parse_launch().cores == os.process_cpu_count()
    assert parse_launch("--workflow-profile", "slurm").cores == 1024


def test_a_target_is_not_taken_for_a_settings_file(parse_launch):
    options = parse_launch("summary")
    assert (options.configfile, options.targets) == ([Path("vqaflow.yaml")], ["summary"])


def test_a_named_preset_replaces_the_settings_file(parse_launch):
    expected = Path(__file__).parents[1] / "config/small.yaml"
    assert parse_launch("--configfile", "config/small.yaml").configfile == [expected]


@pytest.mark.parametrize("arguments", [["--report", "images.zip"], ["--report=images.zip"]])
def test_a_report_never_replaces_an_input(parse_launch, arguments):
    with pytest.raises(InputError, match="is an input"):
        parse_launch(*arguments)
    assert parse_launch("--report", "report.zip").report == Path("report.zip")


def test_a_dotted_setting_is_rejected_without_a_traceback():
    command = [sys.executable, "-m", "vqaflow.launch", "--config", "filter.keep=0.5"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: filter.keep=0.5: nested settings take braces")


def test_a_report_replaces_another_file_only_with_force(parse_launch):
    Path("notes.html").write_text("notes")
    with pytest.raises(InputError, match="--force"):
        parse_launch("--report", "notes.html")
    assert parse_launch("--report", "notes.html", "--force").report == Path("notes.html")
