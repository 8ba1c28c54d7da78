"""One call to the executor on a tensor."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch

from ..._arrays.torch import TorchTensor, result_order, torch_type
from ..._core.operation import without_axes
from ..plain import compute, resolved


class Invocation(NamedTuple):
    """A parsed operation, and where to run it. While a call is traced, its lengths may be symbolic."""

    operation: Any
    threads: int | None
    backend: str | None

    def run(self, x: torch.Tensor, operands: tuple[Any, ...], out: Any = None) -> Any:
        if out is None and not x.is_quantized and x.numel() == 0:
            # The gradient of an empty window is zeros.
            return self.empty_result(x).zero_()
        return compute(self.operation, TorchTensor(x), operands, out, self.threads, self.backend)

    def empty_result(self, x: torch.Tensor) -> Any:
        """A tensor with the shape, type and strides that `run` would give. `x` needs no memory."""
        array = TorchTensor(x)
        task, order = resolved(self.operation, array), result_order(array.shape, array.strides)
        result = torch.empty_permuted(task.shape, order, dtype=torch_type(task.dtype), device=x.device)
        return without_axes(result, task.dropped)

    def adjoint(self, x: torch.Tensor) -> Invocation | None:
        """What takes a gradient of the result to one of `x`. It does not keep `x`."""
        operation = resolved(self.operation, TorchTensor(x)).adjoint()
        return None if operation is None else Invocation(operation, self.threads, self.backend)
