"""Starts Snakemake on the workflow that comes with the package."""

import argparse
import os
import re
import sys
from pathlib import Path

from vqaflow.errors import InputError

SETTINGS = Path("vqaflow.yaml")
_PACKAGE = Path(__file__).parent
# A wheel holds the workflow, and in a checkout it lies beside pipeline/.
WORKFLOW = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]


def check_arguments(arguments: list[str]) -> None:
    """Rejects dotted settings, and a --report file that `check_output` refuses."""
    for argument in arguments:
        if re.match(r"[a-z_]+(\.[a-z_]+)+=", argument):
            raise InputError(
                f"{argument}: nested settings take braces, as in 'filter={{keep: 0.5}}'"
            )
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--report", nargs="?", const="report.html", type=Path)
    if report := parser.parse_known_args(arguments)[0].report:
        from vqaflow.exporting.guard import check_output  # which imports this module

        check_output(report, force="--force" in arguments)


def exec_snakemake(arguments: list[str]) -> None:
    """Replaces this process, so that signals and the exit status are Snakemake's.

    config/NAME.yaml is a bundled preset, unless the working directory has that file.
    """
    check_arguments(arguments)
    presets = {f"config/{file.name}": str(file) for file in WORKFLOW.glob("config/*.yaml")}
    resolved = [presets[a] if a in presets and not Path(a).exists() else a for a in arguments]
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile")]
    os.execv(sys.executable, [*command, *resolved])


def run(arguments: list[str]) -> None:
    """Adds vqaflow.yaml, unless `arguments` name another settings file."""
    if SETTINGS.exists() and not any(a.startswith("--configfile") for a in arguments):
        # With a space in place of =, the option would also consume the targets that follow.
        arguments = [f"--configfile={SETTINGS}", *arguments]
    exec_snakemake(arguments)


if __name__ == "__main__":  # as ./run calls it
    try:
        exec_snakemake(sys.argv[1:])
    except InputError as error:
        sys.exit(f"Error: {error}")
