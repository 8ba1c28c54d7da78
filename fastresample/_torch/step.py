"""One call to the engine on a tensor, and the calls that are its derivatives."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch

from .._arrays import wrap_out
from .._arrays.torch import TorchTensor, result_order, torch_type
from .._core.dtypes import name_of
from .._ops.resize.gradient import ResizeDerivative, check_linear
from .._ops.resize.options import Resize
from .._ops.upfirdn import Filter, Upfirdn, refuse_gradient
from .._run import executor
from . import filters


class Step(NamedTuple):
    """Its filters may be tensors, and while a call is traced its lengths may be symbolic."""

    operation: Resize | ResizeDerivative | Upfirdn
    threads: int | None
    backend: str | None

    def run(self, x: torch.Tensor, out: Any = None) -> Any:
        operation = self.operation
        if isinstance(operation, ResizeDerivative) and x.numel() == 0:
            # An empty window used no sample.
            return self.empty_result(x).zero_()
        array = TorchTensor(x)
        if isinstance(operation, Upfirdn) and not type(operation.filters[0]) is type(operation.filters[-1]) is Filter:
            taps = [filters.settle(f, array, self.backend) for f in operation.filters]
            operation = operation._replace(filters=tuple(taps))
        return executor.run(operation, array, wrap_out(out), self.threads, self.backend)

    def empty_result(self, x: torch.Tensor) -> torch.Tensor:
        """A tensor with the shape, type and strides that `run` would give. `x` needs no memory."""
        array = TorchTensor(x)
        task = self.operation.resolve(array.describe())
        order = result_order(array.shape, array.strides)
        return torch.empty_permuted(task.shape, order, dtype=torch_type(task.dtype), device=x.device)

    def check_differentiable(self, x: torch.Tensor) -> None:
        if isinstance(self.operation, Resize):
            check_linear(self.operation, name_of(x.dtype))

    def derivatives(self, x: torch.Tensor, result: torch.Tensor) -> Derivatives:
        """Neither keeps `x` or `result`: a linear map's derivatives need only their shapes."""
        operation = self.operation
        direct: ResizeDerivative | Upfirdn
        transposed: ResizeDerivative | Upfirdn
        if isinstance(operation, Upfirdn):
            for f in operation.filters:
                refuse_gradient(getattr(f, "requires_grad", False))
            direct, transposed = operation, operation.transposed(x.shape, result.shape)
        else:
            if isinstance(operation, Resize):
                operation = ResizeDerivative(operation, TorchTensor(x).describe(), False, name_of(result.dtype))
            direct = operation
            transposed = ResizeDerivative(direct.options, direct.source, not direct.transposed, name_of(x.dtype))
        return Derivatives(Step(direct, self.threads, self.backend), Step(transposed, self.threads, self.backend))


class Derivatives(NamedTuple):
    #: Takes a tangent of the input to one of the result.
    direct: Step
    #: Takes a gradient of the result to one of the input.
    transposed: Step
