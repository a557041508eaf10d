import os
import subprocess
import sys

import pytest
import torch

from support import requires_cuda
from vqaflow.errors import InputError
from vqaflow.training import devices
from vqaflow.training.devices import get_spare_bytes, has_native_bfloat16, select_device


@pytest.fixture
def set_machine(monkeypatch):
    def set_hardware(accelerator, nvidia_gpu=False):
        device = accelerator and torch.device(accelerator)
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: device)
        monkeypatch.setattr(devices, "has_nvidia_gpu", lambda: nvidia_gpu)

    return set_hardware


@pytest.mark.parametrize(
    ("accelerator", "name", "expected"),
    [(None, "auto", "cpu"), ("mps", "auto", "mps"), ("mps", "mps", "mps"), ("mps", "cpu", "cpu")],
)
def test_auto_selects_the_accelerator(set_machine, accelerator, name, expected):
    set_machine(accelerator)
    assert select_device(name).type == expected


@pytest.mark.parametrize(("accelerator", "name"), [(None, "cuda"), ("mps", "cuda"), (None, "mps")])
def test_a_missing_gpu_is_an_error(set_machine, accelerator, name):
    set_machine(accelerator)
    with pytest.raises(InputError, match=f"compute.device is {name}"):
        select_device(name)


@pytest.mark.parametrize(
    ("cuda_version", "remedy"), [("13.0", "Update the driver"), (None, "Install a CUDA build")]
)
def test_an_unusable_gpu_is_an_error_unless_the_cpu_is_named(
    set_machine, monkeypatch, cuda_version, remedy
):
    set_machine(None, nvidia_gpu=True)
    monkeypatch.setattr(torch.version, "cuda", cuda_version)
    with pytest.raises(InputError, match=remedy):
        select_device("auto")
    assert select_device("cpu").type == "cpu"


def test_a_gpu_without_kernels_is_an_error(set_machine, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    set_machine("cuda")
    monkeypatch.setattr(torch, "ones", fail)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 0))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Tesla V100")
    with pytest.raises(InputError, match=r"Tesla V100 \(sm_70\).*Install a PyTorch build"):
        select_device("auto")


def test_apple_gpus_compute_in_float32():
    assert not has_native_bfloat16(torch.device("mps"))


@pytest.mark.parametrize(("reserved_mb", "expected_mb"), [("", 32_000), ("10000", 2000)])
def test_data_may_fill_the_reservation_but_for_the_working_set(
    monkeypatch, reserved_mb, expected_mb
):
    monkeypatch.setattr(devices, "WORKING_SET_MB", 8000)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (40 * 10**9, 80 * 10**9))
    monkeypatch.setenv("VQAFLOW_GPU_MEMORY_MB", reserved_mb)
    assert get_spare_bytes(torch.device("cuda")) == expected_mb * 10**6


@requires_cuda
@pytest.mark.parametrize("visible", ["0", ""])
def test_a_real_gpu_is_selected_unless_it_is_hidden(visible):
    program = "from vqaflow.training.devices import select_device; print(select_device('auto'))"
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": visible}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert output.strip() == ("cuda" if visible else "cpu")
