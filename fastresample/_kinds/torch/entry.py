"""Turns a caller's arguments into an invocation, and runs it by the cheapest route that torch allows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch._C import _are_functorch_transforms_active
from torch.compiler import is_dynamo_compiling

from ... import _arrays
from ..._arrays.torch import TorchTensor, check_dense, is_plain
from ..._core.autograd import has_tangent, needs_derivative
from ..._core.frozen import lengths
from ..._core.operation import replaced
from ..plain import compute, parsed, resolved
from ..quantized import with_stored_fill
from . import maps
from .operators import Invocation, dispatch, gradients_of

_SYMBOLIC_TYPES: dict[type, type] = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}


def apply(operation: Any, x: torch.Tensor, operands: tuple[Any, ...], out: Any, threads: Any, backend: Any) -> Any:
    if hasattr(operation, "map"):
        operands = tuple([maps.stacked(each) for each in operands])
    is_eager = is_plain(x) and not (operands and _has_wrapped(operands))
    operation, operands = parsed(operation, operands) if is_eager else _parsed_while_traced(operation, x, operands)
    if x.is_quantized:
        operation = with_stored_fill(operation, *TorchTensor(x).quantization)  # type: ignore[misc]
    needs_grad = bool(operands and _check_operands(operation, x, operands)) or needs_derivative(x)
    if is_eager and not needs_grad and not x._is_zerotensor():
        return compute(operation, TorchTensor(x), operands, out, threads, backend)
    if needs_grad and operands and out is None:
        with _jit_paused():
            task = resolved(operation, TorchTensor(x))
        if (stack := task.stack) and not stack.has_adjoint:
            calls = stack.single_calls(operation, task.shape[0], operands)
            sources = torch.split(x, 1) if stack.sources == "own" else [x] * len(calls)
            pairs = zip(calls, sources, strict=False)
            results = [apply(each, one, own, None, threads, backend) for (each, own), one in pairs]
            join = torch.stack if stack.sources == "added" else torch.cat
            # An empty stack still belongs to the graph, and gives x a gradient of zero.
            return join(results) if calls else x.flatten()[:0].to(getattr(torch, task.dtype)).reshape(task.shape)
    if out is None:
        return _apply(x, Invocation(operation, threads, backend), operands)
    if operation.dtype is None:
        operation = replaced(operation, dtype=_arrays.wrap(out).dtype)
    invocation = Invocation(operation, threads, backend)
    if needs_grad and (not needs_derivative(x) or invocation.adjoint(x) is not None):
        name = "x" if needs_derivative(x) else operation.map
        raise ValueError(f"{name} requires a gradient, but out= has none: drop out=, or pass {name}.detach()")
    if not isinstance(out, torch.Tensor) or (is_eager and is_plain(out)):
        return invocation.run(x, operands, out)
    result = _apply(x, invocation, operands)
    TorchTensor(out).check_as_out(TorchTensor(x), tuple(result.shape), TorchTensor(result).dtype)
    return out.copy_(result)


def _check_operands(operation: Any, x: torch.Tensor, operands: tuple[Any, ...]) -> bool:
    """Whether any operand needs a gradient. Only a warp's maps get this far with one, and only in reverse mode."""
    is_needed = False
    for k, operand in enumerate(operands):
        if isinstance(operand, torch.Tensor) and needs_derivative(operand):
            is_needed, name = True, (operation.map, "displacement", "a gradient")[k]
            if has_tangent(operand):
                raise ValueError(f"{name} has a tangent, but a warp's map has only a reverse-mode gradient: use that")
            with _jit_paused():
                maps.check(operation, x, name)
    return is_needed


def _has_wrapped(operands: Any) -> bool:
    """Whether a subclass, a transform or a tracer needs to see any operand."""
    if isinstance(operands, tuple):
        return any(map(_has_wrapped, operands))
    return isinstance(operands, torch.Tensor) and not is_plain(operands)


def _parsed_while_traced(operation: Any, x: torch.Tensor, operands: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
    """Parses a traced call. Only `size` stays symbolic. The call is checked now, so a saved program need not be."""
    check_dense(x)
    size = getattr(operation, "size", None)
    given = dict(enumerate(size if isinstance(size, (tuple, list)) else [size]))
    symbols = {k: n for k, n in given.items() if type(n) is torch.SymInt}
    if size is not None:
        size = lengths([1 if k in symbols else n for k, n in given.items()] if symbols else size)
    with _jit_paused():
        operation = operation._make(_specialized(tuple(replaced(operation, size=size))))
        operation, operands = parsed(operation, _specialized(operands))
        if symbols:
            operation = operation._replace(size=tuple(symbols.get(k, n) for k, n in enumerate(operation.size)))
        resolved(operation, TorchTensor(x))
    return operation, operands


@contextmanager
def _jit_paused() -> Iterator[None]:
    """Pauses `torch.jit.trace`, under which a tensor's lengths are tensors and reading one warns."""
    state = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)  # type: ignore[attr-defined,unused-ignore]
    try:
        yield
    finally:
        torch._C._set_tracing_state(state)  # type: ignore[attr-defined,unused-ignore]


def _specialized(value: Any) -> Any:
    """`value`, with each traced number fixed at the value that it has now."""
    if isinstance(value, slice):
        return slice(*_specialized((value.start, value.stop, value.step)))
    if isinstance(value, (tuple, list)) and not hasattr(value, "_fields"):
        return (tuple if isinstance(value, tuple) else list)(map(_specialized, value))
    return _SYMBOLIC_TYPES[type(value)](value) if type(value) in _SYMBOLIC_TYPES else value


def _apply(x: torch.Tensor, invocation: Invocation, operands: tuple[Any, ...]) -> Any:
    needs_grad = needs_derivative(x)
    with _jit_paused():
        adjoint = invocation.adjoint(x) if needs_grad else None
    if needs_grad and adjoint is None:
        x, needs_grad = x.detach(), False
    if _are_functorch_transforms_active():
        return _Transformed.apply(x, invocation, adjoint, *operands)  # type: ignore[no-untyped-call,unused-ignore]
    needs_grad = needs_grad or any([isinstance(each, torch.Tensor) and needs_derivative(each) for each in operands])
    if needs_grad and ((is_plain(x) and not _has_wrapped(operands)) or has_tangent(x)):
        return _Recorded.apply(x, invocation, adjoint, *operands)  # type: ignore[no-untyped-call,unused-ignore]
    return _compute(x, invocation, operands)


def _compute(x: torch.Tensor, invocation: Invocation, operands: tuple[Any, ...]) -> Any:
    # Forward mode makes zero tensors that have no memory. The dispatcher materializes them.
    if is_plain(x) and not x._is_zerotensor() and not (operands and _has_wrapped(operands)):
        return invocation.run(x, operands)
    return dispatch(x, invocation, operands)


class _Recorded(torch.autograd.Function):
    """Records a call for autograd. It is faster than the dispatcher, and has forward mode, unlike `torch.library`."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, invocation: Invocation, adjoint: Invocation, *operands: Any) -> Any:
        result = _compute(x, invocation, operands)
        _save_for_backward(ctx, x, invocation, adjoint, operands, result)
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[Any, ...]:
        # A compiled function may call backward() on a graph that was recorded outside it.
        function: Any = torch.compiler.disable(_apply) if is_dynamo_compiling() else _apply  # type: ignore[no-untyped-call]
        needs = ctx.needs_input_grad
        x, *operands = ctx.saved_tensors if any(needs[3:]) else (None,)
        saved: Iterator[Any] = iter(operands)
        own = tuple([next(saved) if need else each for each, need in zip(ctx.operands, needs[3:], strict=True)])
        of_x, *rest = gradients_of(function, ctx.invocation, needs[0] and ctx.adjoint, x, gradients[0], own, needs[3:])
        return of_x, None, None, *rest

    @staticmethod
    def jvp(ctx: Any, *tangents: torch.Tensor) -> Any:
        # The adjoint of the adjoint is the operation without any constant term, such as a border's fill.
        shape, dtype = ctx.result
        return _apply(tangents[0], ctx.adjoint.adjoint(torch.empty(shape, dtype=dtype, device="meta")), ctx.operands)


def _save_for_backward(
    ctx: Any, x: torch.Tensor, invocation: Invocation, adjoint: Any, operands: tuple[Any, ...], result: torch.Tensor
) -> None:
    """Copies the operands that need no gradient, since the backward pass must use the values that they have now."""
    ctx.invocation, ctx.adjoint, ctx.result = invocation, adjoint, (result.shape, result.dtype)
    pairs = list(zip(operands, ctx.needs_input_grad[3:], strict=True))
    ctx.operands = tuple([None if need else _copied(each) for each, need in pairs])
    if needed := [each for each, need in pairs if need]:
        ctx.save_for_backward(x, *needed)


def _copied(operand: Any) -> Any:
    if isinstance(operand, torch.Tensor):
        return operand.detach().clone()
    return operand.copy() if isinstance(operand, np.ndarray) else operand


class _Transformed(_Recorded):
    """The form of `_Recorded` that `torch.func` needs. It is slower, since torch inspects it on every call."""

    @staticmethod
    def forward(x: torch.Tensor, invocation: Invocation, adjoint: Any, *operands: Any) -> Any:  # type: ignore[override]
        return _compute(x, invocation, operands)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        x, invocation, adjoint, *operands = inputs
        # An outer transform may be differentiating x, even though this one is not.
        needs_grad = adjoint is None and output.dtype == x.dtype and ctx.needs_input_grad[0]
        adjoint = invocation.adjoint(x) if needs_grad else adjoint
        _save_for_backward(ctx, x, invocation, adjoint, tuple(operands), output)

    @staticmethod
    def vmap(info: Any, in_dims: Any, x: torch.Tensor, invocation: Invocation, _: Any, *operands: Any) -> Any:
        def entries(value: Any, dim: Any) -> Any:
            if not isinstance(dim, int):
                return [value] * max(info.batch_size, 1)
            # An empty batch still needs the shape of a result.
            return value.unbind(dim) or [value.new_ones(value.movedim(dim, 0).shape[1:])]

        columns = map(entries, (x, *operands), (in_dims[0], *in_dims[3:]))
        results = [_apply(item, invocation, tuple(own)) for item, *own in zip(*columns, strict=True)]
        return torch.stack(results)[: info.batch_size], 0
