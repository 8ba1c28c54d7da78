"""The gradients of a warp's matrix, positions and displacement, by the chain rule from each output's position.

Every sum over outputs is the adjoint of a resize, so the bytes do not depend on the thread count as torch's would.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..._arrays.torch import TorchTensor
from ..._core.source import Source
from ..._ops.resize.options import Resize
from ..._ops.warp.gradient import check_linear
from ..plain import resolved

#: This runs a parsed operation on a tensor and its operands.
Run = Callable[[Any, torch.Tensor, tuple[Any, ...]], torch.Tensor]


def stacked(items: Any) -> Any:
    """Nested sequences as one tensor if they hold any, so that those keep their gradients."""
    if not isinstance(items, (list, tuple)):
        return items
    parts = [stacked(item) for item in items]
    first = next((part for part in parts if isinstance(part, torch.Tensor)), None)
    if first is None:
        return items
    return torch.stack([torch.as_tensor(part, dtype=torch.float64, device=first.device) for part in parts])


def _sampling_of(operation: Any, x: torch.Tensor) -> Any:
    task: Any = resolved(operation, TorchTensor(x))
    return task.sampling


def check(operation: Any, x: torch.Tensor, name: str) -> None:
    if x.is_complex() or operation.mode == "position_gradient":
        raise ValueError(f"{name} requires a gradient, but has none for a complex x or a second time: detach it")
    check_linear(_sampling_of(operation, x), name)


def gradients(
    run: Run, operation: Any, x: torch.Tensor, given: torch.Tensor, operands: tuple[Any, ...], needed: Sequence[bool]
) -> list[torch.Tensor | None]:
    """The gradient of each operand that is `needed`. `given` is that of the result of `operation` on `x`."""
    own = tuple([each.detach() if isinstance(each, torch.Tensor) else each for each in operands])
    results = _gradients(run, operation, x.detach(), given.detach(), own, needed)
    if not torch.is_grad_enabled():
        return results
    inputs = [each for each in (x, given, *operands) if isinstance(each, torch.Tensor)]
    return [each if each is None else _Final.apply(each, *inputs) for each in results]  # type: ignore[no-untyped-call,unused-ignore]


class _Final(torch.autograd.Function):
    """Passes a gradient on, and raises an error only if that is differentiated in turn."""

    generate_vmap_rule = True

    @staticmethod
    def forward(gradient: torch.Tensor, *inputs: torch.Tensor) -> torch.Tensor:
        return gradient.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> Any:
        raise RuntimeError("the gradient of a warp's map cannot be differentiated again: detach the map")


def _gradients(
    run: Run, operation: Any, x: torch.Tensor, given: torch.Tensor, operands: tuple[Any, ...], needed: Sequence[bool]
) -> list[torch.Tensor | None]:
    if operation.mode == "transposed":
        operation, x, given = operation._replace(mode="sum", original=None, fill=0), given, x
    if not given.numel():
        return [torch.zeros_like(each) if need else None for each, need in zip(operands, needed, strict=True)]
    task = _sampling_of(operation, x)
    operation = operation._replace(mode="position_gradient")
    by_axis = run(operation, x, (*operands, given.to(getattr(torch, task.working))))
    # This has the shape of a stack of positions. The outputs outside a window have no gradient.
    axes = [line.axis + 1 for line in task.lines]
    others = [axis for axis in range(1, by_axis.ndim) if axis not in axes]
    by_output = by_axis.permute(*others, *axes, 0).reshape(-1, *[by_axis.shape[axis] for axis in axes], len(axes))
    if operation.window is not None:
        ends = [(line.start, line.m - line.start - task.shape[line.axis]) for line in reversed(task.lines)]
        by_output = torch.nn.functional.pad(by_output, [0, 0, *[edge for pair in ends for edge in pair]])
    if operation.map != "matrix":
        if operation.normalised is not None:
            scales = [by_output[..., k] * line.normalised[0] for k, line in enumerate(task.lines)]
            by_output = torch.stack(scales[::-1], -1)
        return [by_output.reshape(operands[0].shape).to(operands[0].dtype)]
    results = [_of_matrix(run, by_output.double(), operands[0]) if needed[0] else None]
    return results + [_summed_onto(run, by_output, field) if needed[1] else None for field in operands[1:]]


def _spread(shape: Sequence[int]) -> Resize:
    """The linear interpolation of a stack of fields to `shape`, with its corners on the corners."""
    return Resize(tuple(shape[:-1]), axes=tuple(range(len(shape) - 1)), antialias=False, align_corners=True)


def _summed_onto(run: Run, by_output: torch.Tensor, field: torch.Tensor) -> torch.Tensor:
    shape, name = (1, *field.shape)[-by_output.ndim :], str(by_output.dtype).removeprefix("torch.")
    source = Source(shape, name, by_output.itemsize, tuple(range(len(shape))))
    return run(_spread(by_output.shape).transposed(source, name), by_output, ()).reshape(field.shape).to(field.dtype)


def _of_matrix(run: Run, by_output: torch.Tensor, given: torch.Tensor) -> torch.Tensor:
    """A matrix's products are linear in the indices, and so are interpolated exactly from their values at corners."""
    matrix, size = given.to(by_output).reshape(-1, *given.shape[-2:]), by_output.shape[1:-1]
    ends = torch.meshgrid(*[torch.arange(2).to(matrix) * (m - 1) for m in size], indexing="ij")
    corners = torch.stack([*ends, torch.ones_like(ends[0])], -1)[..., None, :]
    at_corners = (matrix.reshape(-1, *[1] * len(size), *matrix.shape[1:]) * corners).sum(-1)
    if matrix.shape[1] > len(size):
        products = run(_spread(by_output.shape), at_corners, ())
        divisors = products[..., -1:]
        by_output = torch.where(by_output == 0, 0, by_output / divisors)
        by_divisor = torch.where(by_output == 0, 0, by_output * products[..., :-1] / divisors).sum(-1, keepdim=True)
        by_output = torch.cat([by_output, -by_divisor], -1)
    by_corner = _summed_onto(run, by_output, at_corners)
    return (by_corner[..., None] * corners).flatten(1, len(size)).sum(1).reshape(given.shape).to(given)
