"""An nvidia-smi that reports the given GPUs."""

import os


def install_nvidia_smi(directory, monkeypatch, *rows, exit_code=0):
    """Each row is a line of output: UUID, total MiB, free MiB and MIG mode, or an error message."""
    (program := directory / "bin/nvidia-smi").parent.mkdir(exist_ok=True)
    lines = ["#!/bin/sh", *(f"echo '{row}'" for row in rows), f"exit {exit_code}"]
    program.write_text("\n".join(lines))
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    for name in ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "VQAFLOW_GPU_MEMORY_MB"):
        monkeypatch.setenv(name, "")  # so that a value set by the code under test is undone too
        monkeypatch.delenv(name)
