"""Copies to another device or type, none of which synchronises with the device."""

import torch
from torch import Tensor


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """A CUDA copy is asynchronous only if its source is pinned."""
    if tensor.is_cpu and device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def select_rows(tensor: Tensor, indices: Tensor) -> Tensor:
    """`tensor[indices]`, where `indices` may be on the host."""
    return tensor[to_device(indices, tensor.device)]


def is_autocast_enabled(device: torch.device) -> bool:
    return torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type)


def cast_to_autocast_type(tensor: Tensor) -> Tensor:
    """One cast for a tensor that several layers read, where autocast would make one for each."""
    if is_autocast_enabled(tensor.device):
        return tensor.to(torch.get_autocast_dtype(tensor.device.type))
    return tensor
