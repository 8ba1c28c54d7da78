"""Turns a caller's arguments into a step, and sends it the cheapest way that torch allows."""

from __future__ import annotations

from typing import Any

import torch
from torch._C import _are_functorch_transforms_active
from torch.compiler import is_dynamo_compiling

from .. import _arrays
from .._arrays.torch import TorchTensor, check_dense, has_tangent, is_plain, needs_derivative
from .._core.frozen import freeze, lengths
from .._ops import upfirdn as _upfirdn
from .._ops.resize.options import frozen
from .._run.executor import run
from . import filters, operators
from .step import Step

_SYMBOLIC_TYPES: dict[type, type] = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}


def resize(x: torch.Tensor, options: tuple[Any, ...], out: Any, threads: Any, backend: Any) -> Any:
    if is_plain(x):
        operation = frozen(options)
        if out is None and not needs_derivative(x):
            return run(operation, TorchTensor(x), None, threads, backend)
    else:
        operation = frozen((None, *_specialize(options[1:])))._replace(size=_symbolic_lengths(options[0]))
    if out is not None and operation.dtype is None:
        operation = operation._replace(dtype=_arrays.wrap(out).dtype)
    return _apply_into(x, Step(operation, threads, backend), out)


def upfirdn2d(x: torch.Tensor, f: Any, options: tuple[Any, ...], out: Any, threads: Any, backend: Any) -> Any:
    is_eager = is_plain(x)

    def read(part: Any) -> Any:
        if not isinstance(part, torch.Tensor):
            return _upfirdn.read_filter(part)
        filters.check(part)
        if is_eager and is_plain(part):
            if part.is_cpu or x.is_cpu:
                return filters.read(part)
            if needs_derivative(x):
                # The backward pass owes the taps that the filter has now.
                return part.detach().clone()
        return part.detach() if part.requires_grad else part

    operation = _upfirdn.parse(f, read, *(options if is_eager else _specialize(options)))
    return _apply_into(x, Step(operation, threads, backend), out)


def _symbolic_lengths(size: Any) -> Any:
    """As `lengths`, but a length that is being traced stays symbolic."""
    given = size if isinstance(size, (tuple, list)) else (size,)
    if not any(isinstance(length, torch.SymInt) for length in given):
        return lengths(size)
    checked = lengths([1 if isinstance(length, torch.SymInt) else length for length in given]) or ()
    return tuple([a if isinstance(a, torch.SymInt) else b for a, b in zip(given, checked, strict=True)])


def _specialize(value: Any) -> Any:
    """`value` frozen, with each traced number fixed at the value that it has now."""
    if isinstance(value, (tuple, list)):
        value = [_specialize(item) for item in value]
    elif isinstance(value, slice):
        value = slice(*_specialize((value.start, value.stop, value.step)))
    for symbolic, plain in _SYMBOLIC_TYPES.items():
        if isinstance(value, symbolic):
            return plain(value)
    return freeze(value)


def _apply_into(x: torch.Tensor, step: Step, out: Any) -> Any:
    if out is None:
        return _apply(x, step)
    if needs_derivative(x):
        raise ValueError("x requires a gradient, but out= has none: drop out=, or pass x.detach()")
    if not isinstance(out, torch.Tensor) or (is_plain(x) and is_plain(out)):
        return step.run(x, out)
    result = _apply(x, step)
    TorchTensor(out).check_as_out(TorchTensor(x), tuple(result.shape), TorchTensor(result).dtype)
    return out.copy_(result)


def _apply(x: torch.Tensor, step: Step) -> Any:
    is_followed = needs_derivative(x)
    if is_followed:
        step.check_differentiable(x)
    if _are_functorch_transforms_active():
        return _Transformed.apply(x, step)  # type: ignore[no-untyped-call]
    if is_followed and (is_plain(x) or has_tangent(x)):
        return _Recorded.apply(x, step)  # type: ignore[no-untyped-call]
    return _compute(x, step)


def _compute(x: torch.Tensor, step: Step) -> Any:
    # Forward mode makes tensors of zeros that have no memory; the dispatcher gives them some.
    if is_plain(x) and not x._is_zerotensor():
        return step.run(x)
    check_dense(x)
    return operators.dispatch(x, step)


class _Recorded(torch.autograd.Function):
    """Costs less than the dispatcher, and has forward mode, which `torch.library` lacks."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, step: Step) -> Any:
        result = _compute(x, step)
        ctx.steps = step.derivatives(x, result)
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        if is_dynamo_compiling():
            # A compiled function called backward() on a graph that was recorded outside it.
            from .untraced import untraced

            return untraced(_apply, gradients[0], ctx.steps.transposed), None
        return _apply(gradients[0], ctx.steps.transposed), None

    @staticmethod
    def jvp(ctx: Any, *tangents: torch.Tensor) -> Any:
        return _apply(tangents[0], ctx.steps.direct)


class _Transformed(_Recorded):
    """The form that `torch.func` needs. It is slower: torch inspects its signature on every call."""

    @staticmethod
    def forward(x: torch.Tensor, step: Step) -> Any:  # type: ignore[override]
        return _compute(x, step)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        x, step = inputs
        ctx.steps = step.derivatives(x, output)

    @staticmethod
    def vmap(info: Any, in_dims: Any, x: torch.Tensor, step: Step) -> tuple[torch.Tensor, int]:
        if any(isinstance(axis, int) for axis in getattr(in_dims[1].operation, "filters", ())):
            raise ValueError("vmap can batch x but not the filter f: give one filter for the whole batch")
        # An empty batch still needs the shape of a result.
        items = x.unbind(in_dims[0]) or [x.new_zeros(x.movedim(in_dims[0], 0).shape[1:])]
        return torch.stack([_apply(item, step) for item in items])[: x.shape[in_dims[0]]], 0
