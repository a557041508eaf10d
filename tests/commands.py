"""Calls the installed command."""

import logging
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import pytest


def vqaflow(*arguments, **options):
    command = [Path(sys.executable).with_name("vqaflow"), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def run_in_process(*arguments):
    """Like `vqaflow`, without the start-up time. An uncaught exception propagates."""
    from vqaflow.cli import main

    command = ["vqaflow", *map(str, arguments)]
    with (
        patch.object(sys, "argv", command),
        patch.object(logging.getLogger("vqaflow"), "handlers", []),
        redirect_stdout(StringIO()) as stdout,
        redirect_stderr(StringIO()) as stderr,
        pytest.raises(SystemExit) as raised,
    ):
        main()
    if isinstance(status := raised.value.code, str):
        status, message = 1, status
        stderr.write(message)
    return subprocess.CompletedProcess(command, status, stdout.getvalue(), stderr.getvalue())
