"""Selects the device, and checks that PyTorch can use it."""

import os

import torch

from vqaflow.errors import InputError
from vqaflow.jobs.gpus import MEMORY_VARIABLE, WORKING_SET_MB, has_nvidia_gpu

_CPU_HINT = "To run on the CPU instead, set the device to cpu."


def select_device(name: str) -> torch.device:
    """`auto` is the accelerator if there is one. A GPU that PyTorch cannot use is an error."""
    if name == "cpu":
        return torch.device("cpu")
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is None and name != "mps" and has_nvidia_gpu():
        raise InputError(f"{_describe_unavailable_cuda()} {_CPU_HINT}")
    device = torch.device(accelerator.type if accelerator else "cpu")
    if name not in ("auto", device.type):
        raise InputError(f"compute.device is {name}, but PyTorch finds no such GPU")
    if device.type == "cuda":
        _check_kernels(device)
    return device


def has_native_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def get_spare_bytes(device: torch.device) -> int:
    """The CUDA memory that this job may fill with data, besides its working set."""
    if device.type != "cuda":
        return 0
    available, _ = torch.cuda.mem_get_info(device)
    if reserved_mb := os.environ.get(MEMORY_VARIABLE):
        available = min(available, int(reserved_mb) * 10**6)
    return available - WORKING_SET_MB * 10**6


def _describe_unavailable_cuda() -> str:
    if not torch.version.cuda:
        return (
            f"This machine has an NVIDIA GPU, but PyTorch {torch.__version__} is built without "
            "CUDA. Install a CUDA build of PyTorch."
        )
    return (
        f"This machine has an NVIDIA GPU, but its driver cannot run CUDA {torch.version.cuda}, "
        "which PyTorch is built for. Update the driver, or install a PyTorch build for the CUDA "
        "version that nvidia-smi shows."
    )


def _check_kernels(device: torch.device) -> None:
    try:
        torch.ones(1, device=device).item()
    except RuntimeError as error:
        if "no kernel image" not in str(error):
            raise
        major, minor = torch.cuda.get_device_capability(device)
        raise InputError(
            f"PyTorch {torch.__version__} has no kernels for the {torch.cuda.get_device_name()} "
            f"(sm_{major}{minor}), only for {', '.join(torch.cuda.get_arch_list())}. Install a "
            f"PyTorch build that includes sm_{major}{minor}. {_CPU_HINT}"
        ) from None
