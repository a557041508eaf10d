"""Stores a model as safetensors, with the arguments that rebuild it."""

import json
from inspect import signature
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import nn

from vqaflow.errors import InputError, reading

FORMAT = 1


class StoredModel(nn.Module):
    """Remembers its constructor's arguments, which must be plain JSON values."""

    arguments: dict[str, Any]

    def __new__(cls, *values: Any, **named: Any) -> Self:
        model = super().__new__(cls)
        _, *names = signature(cls.__init__).parameters
        model.arguments = dict(zip(names, values, strict=False)) | named
        return model

    def save(self, path: Path) -> None:
        header = {"format": FORMAT, "model": type(self).__name__, "arguments": self.arguments}
        weights = {name: value.cpu() for name, value in self.state_dict().items()}
        path.write_bytes(save(weights, {"vqaflow": json.dumps(header)}))

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Self:
        with reading(path, SafetensorError, ValueError), safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {}).get("vqaflow", "{}"))
        if (header.get("format"), header.get("model")) != (FORMAT, cls.__name__):
            raise InputError(f"{path} is not a {cls.__name__} that this version of vqaflow reads")
        model, weights = cls(**header["arguments"]), load_file(path)
        with reading(path, RuntimeError):  # a missing tensor, or one of another shape
            model.load_state_dict(weights)
        return model.to(device).eval()
