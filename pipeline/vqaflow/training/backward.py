"""A step's forward and backward pass: plain, or with fewer kernels for a GPU."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call

from vqaflow.training.runtime import Runtime

Metrics = dict[str, Tensor]
Objective = Callable[..., tuple[Tensor, Metrics]]  # from a batch to its loss and its metrics
Backward = Callable[..., Metrics]  # from a batch to its metrics, with gradients in `.grad`

_AUTOCAST_LAYERS = nn.Linear, nn.Conv1d, nn.LSTMCell


def build_backward(model: nn.Module, objective: Objective, runtime: Runtime) -> Backward:
    """With `runtime.fixed_shapes`, batches must have them, and gradients do not accumulate."""
    if runtime.fixed_shapes:
        return _FusedCastBackward(model, objective, runtime)

    def run_backward(*batch: Any) -> Metrics:
        with runtime.autocast():
            loss, metrics = objective(*batch)
        loss.backward()
        return {name: value.detach() for name, value in metrics.items()}

    return run_backward


class _ObjectiveModule(nn.Module):
    """Lets `functional_call` substitute the parameters of the `model` that `objective` calls."""

    def __init__(self, model: nn.Module, objective: Objective) -> None:
        super().__init__()
        self.model, self.forward = model, objective


class _FusedCastBackward:
    """Casts weights and gradients in a few kernels, where autocast takes two for each weight."""

    def __init__(self, model: nn.Module, objective: Objective, runtime: Runtime) -> None:
        self._module, self._runtime = _ObjectiveModule(model, objective), runtime
        trainable = {n: p for n, p in self._module.named_parameters() if p.requires_grad}
        self._cast_weights: dict[str, Tensor] = {
            name: nn.Parameter(parameter.detach().to(runtime.dtype))
            for name, parameter in trainable.items()
            if parameter.dtype != runtime.dtype
            and type(self._module.get_submodule(name.rpartition(".")[0])) in _AUTOCAST_LAYERS
        }
        self._parameters = [trainable.pop(name) for name in self._cast_weights]
        self._parameters += trainable.values()
        self._gradients = [torch.empty_like(parameter) for parameter in self._parameters]

    def __call__(self, *batch: Any) -> Metrics:
        metrics = self._compute_gradients(*batch)
        for parameter, gradient in zip(self._parameters, self._gradients, strict=True):
            parameter.grad = gradient
        return metrics

    def _compute_gradients(self, *batch: Any) -> Metrics:
        cast_weights = [*self._cast_weights.values()]
        cast_count = len(cast_weights)
        _copy_tensors(cast_weights, self._parameters[:cast_count])
        with self._runtime.autocast():
            loss, metrics = functional_call(self._module, self._cast_weights, batch)
        leaves = [*cast_weights, *self._parameters[cast_count:]]
        gradients = torch.autograd.grad(loss, leaves, materialize_grads=True)
        for part in slice(cast_count), slice(cast_count, None):
            _copy_tensors(self._gradients[part], gradients[part])
        return {name: value.detach() for name, value in metrics.items()}


@torch.no_grad()
def _copy_tensors(targets: list[Tensor], sources: Sequence[Tensor]) -> None:
    """The fused kernel needs one type on each side, and equal strides."""
    if targets:
        torch._foreach_copy_(targets, [source.contiguous() for source in sources])
