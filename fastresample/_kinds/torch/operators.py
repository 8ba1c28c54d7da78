"""The operators in ``torch.ops.fastresample``, which are what compilers, tracers and subclasses see.

Every public operation has one. Their schemas end up in saved programs, so arguments may be added but never changed.
Options that no compiler needs to look into travel as one JSON string.
"""

from __future__ import annotations

import json
import numbers
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch

from ..._arrays.torch import TorchTensor, result_order
from ..._core.dtypes import ITEM_SIZES, name_of
from ..._core.frozen import Span, freeze
from ..._core.operation import OPERATIONS, replaced, without_axes
from ..._core.source import Source
from ..._ops.axes import Default
from ..._ops.resize.gradient import ResizeDerivative
from ..._ops.resize.options import Resize
from ..._ops.upfirdn import Filter, Upfirdn
from ..._run.executor import check_threads
from ..plain import compute, parsed, resolved
from . import maps

Operands = tuple[Any, ...]

# An operand that is not a tensor is passed as an option if it has at most this many numbers. A constant tensor on the
# CPU would make torch skip its CUDA graphs.
_MAX_NUMBERS = 1024


class Invocation(NamedTuple):
    """A parsed operation, and where to run it. While a call is traced, its lengths may be symbolic."""

    operation: Any
    threads: int | None
    backend: str | None

    def run(self, x: torch.Tensor, operands: Operands, out: Any = None) -> Any:
        if out is None and not x.is_quantized and x.numel() == 0:
            # The gradient of an empty window is zeros.
            return self.empty_result(x).zero_()
        return compute(self.operation, TorchTensor(x), operands, out, self.threads, self.backend)

    def empty_result(self, x: torch.Tensor) -> Any:
        """A tensor with the shape, type and strides that `run` would give. `x` needs no memory."""
        array = TorchTensor(x)
        task = resolved(self.operation, array)
        order = result_order(array.shape, array.strides, task.shape)
        result = torch.empty_permuted(task.shape, order, dtype=getattr(torch, task.dtype), device=x.device)
        return without_axes(result, task.dropped)

    def adjoint(self, x: torch.Tensor) -> Invocation | None:
        """The invocation that maps a gradient of the result to one of `x`. It keeps no reference to `x`."""
        operation = resolved(self.operation, TorchTensor(x)).adjoint()
        return None if operation is None else Invocation(operation, self.threads, self.backend)


class _Schema(NamedTuple):
    """An operator's arguments between `x` and the options, and the functions that encode and decode them."""

    arguments: str
    encode: Callable[[Any, torch.Tensor, Operands], tuple[list[Any], dict[str, Any]]]
    decode: Callable[..., tuple[Any, Operands]]


def dispatch(x: torch.Tensor, invocation: Invocation, operands: Operands) -> Any:
    """Runs an invocation as an operator."""
    operation, threads, backend = invocation
    check_threads(threads)
    arguments, options = _schema(operation.operator_name).encode(operation, x, operands)
    options |= {"threads": freeze(threads), "backend": backend}
    text = json.dumps({k: _to_json(k, value) for k, value in options.items() if value not in (None, Default.LEADING)})
    return getattr(torch.ops.fastresample, operation.operator_name).default(x, *arguments, text)


def gradients_of(
    run: Any, invocation: Invocation, adjoint: Any, x: Any, gradient: torch.Tensor, operands: Operands, needed: Any
) -> list[Any]:
    """The gradients of `x`, if there is an `adjoint`, and of each operand that is `needed`."""

    def run_operation(operation: Any, source: torch.Tensor, own: Operands) -> Any:
        return run(source, invocation._replace(operation=operation), own)

    of_x = run(gradient, adjoint, operands) if adjoint else None
    if not any(needed):
        return [of_x, *[None] * len(operands)]
    return [of_x, *maps.gradients(run_operation, invocation.operation, x, gradient, operands, needed)]


def _given_options(operation: Any) -> dict[str, Any]:
    """The options, apart from the size, that are not at their defaults."""
    if operation.dtype is not None:
        operation = operation._replace(dtype=name_of(operation.dtype))
    defaults = operation._field_defaults
    return {
        name: value
        for name, value in operation._asdict().items()
        if name != "size" and (name not in defaults or value != defaults[name])
    }


def _to_json(name: str, value: Any) -> Any:
    if isinstance(value, Span):
        return {"slice": _to_json(name, tuple(value))}
    if isinstance(value, tuple):
        return [_to_json(name, item) for item in value]
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, numbers.Complex):
        return float(value.real) if isinstance(value, numbers.Real) else {"complex": [value.real, value.imag]}
    raise TypeError(f"{name} has {value!r}: options must be numbers, strings or sequences of them")


def _from_json(value: dict[str, Any]) -> Any:
    return slice(*value["slice"]) if "slice" in value else complex(*value["complex"]) if "complex" in value else value


@lru_cache(maxsize=256)
def _load(text: str) -> dict[str, Any]:
    # A program was checked when it was traced, so no later rule may refuse its axes as ambiguous.
    return {"axes": Default.LEADING} | {k: freeze(v) for k, v in json.loads(text, object_hook=_from_json).items()}


def _encode(operation: Any, x: torch.Tensor, operands: Operands) -> tuple[list[Any], dict[str, Any]]:
    def is_option(operand: Any) -> bool:
        return not isinstance(operand, torch.Tensor) and np.size(operand) <= _MAX_NUMBERS

    constants = tuple(freeze(operand) if is_option(operand) else None for operand in operands)
    tensors = [_as_tensor(operand, x) for operand in operands if not is_option(operand)]
    size, options = getattr(operation, "size", None), _given_options(operation) | {"constants": constants or None}
    # Lengths may be symbolic, so none is an option. The operands give a stack's, and a source's follow the size.
    options.pop("entries", None)
    if original := getattr(operation, "original", None):
        size, options["original"] = [*(size or ()), *original[0]], (len(original[0]), original[1])
    return [tensors, size], options


def _as_tensor(operand: Any, x: torch.Tensor) -> torch.Tensor:
    return operand if isinstance(operand, torch.Tensor) else torch.tensor(np.array(operand), device=x.device)


def _decode(kind: Any, tensors: list[torch.Tensor], size: Any, constants: Operands = (), **options: Any) -> Any:
    given = iter(tensors)
    operands = tuple(next(given) if constant is None else constant for constant in constants)
    rank, dtype = options.pop("original", (0, None))
    # A symbolic size cannot be frozen, so it is added after parsing. A size that the operands give is kept.
    operation, operands = parsed(kind(**options | ({"size": None} if "size" in kind._fields else {})), operands)
    if rank:
        operation, size = operation._replace(original=(tuple(size[-rank:]), dtype)), size[:-rank] or None
    is_sized = size is not None and operation.size is None
    return replaced(operation, size=tuple(size)) if is_sized else operation, operands


def _encode_derivative(operation: ResizeDerivative, x: torch.Tensor, _: Operands) -> tuple[list[Any], dict[str, Any]]:
    options, source, transposed, dtype = operation
    derivative = source.dtype, source.order, transposed, dtype
    return [options.size, source.shape], _given_options(options) | {"derivative": derivative}


def _decode_derivative(size: Any, shape: Any, derivative: Any, **options: Any) -> tuple[Any, Operands]:
    source_dtype, order, transposed, dtype = derivative
    source = Source(tuple(shape), source_dtype, ITEM_SIZES[source_dtype], order)
    return ResizeDerivative(Resize(size and tuple(size), **options), source, transposed, dtype), ()


def _encode_upfirdn(operation: Upfirdn, x: torch.Tensor, operands: Operands) -> tuple[list[Any], dict[str, Any]]:
    given, (vertical, horizontal) = iter(operands), operation.padding
    taps = tuple(freeze(f.taps) if isinstance(f, Filter) else None for f in operation.filters)
    filters = [x.new_empty(0) if isinstance(f, Filter) else next(given).detach() for f in operation.filters]
    options = {name: getattr(operation, name) for name in ("up", "down", "flip", "gain", "axes")}
    return [*(*filters, None)[:2], [*vertical, *horizontal]], options | {"taps": taps if any(taps) else None}


def _decode_upfirdn(f: Any, horizontal: Any, pads: Any, taps: Any = (None, None), **options: Any) -> Any:
    parts = [tensor if own is None else list(own) for tensor, own in zip((f, horizontal), taps, strict=False)]
    operation, operands = Upfirdn(**options).parse(parts[0] if horizontal is None else tuple(parts))
    return operation._replace(padding=(tuple(pads[:2]), tuple(pads[2:]))), operands


# These three operators were released with schemas of their own, which saved programs use.
_SCHEMAS = {
    "resize": _Schema(
        "SymInt[]? size",
        lambda operation, x, operands: ([operation.size], _given_options(operation)),
        lambda size, **options: (Resize(size and tuple(size), **options), ()),
    ),
    "resize_derivative": _Schema("SymInt[]? size, SymInt[] source_shape", _encode_derivative, _decode_derivative),
    "upfirdn2d": _Schema("Tensor f, Tensor? horizontal, SymInt[] padding", _encode_upfirdn, _decode_upfirdn),
}


@cache
def _schema(name: str) -> _Schema:
    """The schema of the operator `name`. The first call also registers the operator."""
    general = _Schema("Tensor[] operands, SymInt[]? size", _encode, partial(_decode, OPERATIONS[name]))
    schema = _SCHEMAS.get(name, general)

    def decoded(*arguments: Any) -> tuple[Invocation, Operands]:
        options = dict(_load(arguments[-1]))
        run_args = options.pop("threads", None), options.pop("backend", None)
        operation, operands = schema.decode(*arguments[:-1], **options)
        return Invocation(operation, *run_args), operands

    def kernel(x: torch.Tensor, *arguments: Any) -> Any:
        # Autograd has already been handled above this kernel, but `x` may still have `requires_grad` set.
        with torch.no_grad():
            invocation, operands = decoded(*arguments)
            return invocation.run(x, operands)

    def fake(x: torch.Tensor, *arguments: Any) -> Any:
        with torch.no_grad():
            return decoded(*arguments)[0].empty_result(x)

    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        # With gradients enabled, decoding refuses an operand that requires one.
        with torch.enable_grad():  # type: ignore[no-untyped-call,unused-ignore]
            invocation, ctx.operands = decoded(*inputs[1:])
        ctx.invocation, ctx.adjoint = invocation, invocation.adjoint(inputs[0]) if inputs[0].requires_grad else None
        ctx.needed = [isinstance(each, torch.Tensor) and each.requires_grad for each in ctx.operands]
        if any(ctx.needed):
            maps.check(invocation.operation, inputs[0], "the map")
            ctx.save_for_backward(inputs[0])

    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
        others = [[None] * len(each) if isinstance(each, list) else None for each in ctx.needs_input_grad[1:]]
        x = ctx.saved_tensors[0] if any(ctx.needed) else None
        of_x, *rest = gradients_of(dispatch, ctx.invocation, ctx.adjoint, x, gradient, ctx.operands, ctx.needed)
        if x is not None:
            others[0] = [
                each for each, operand in zip(rest, ctx.operands, strict=True) if isinstance(operand, torch.Tensor)
            ]
        return of_x, *others

    qualified = f"fastresample::{name}"
    signature = f"(Tensor x, {schema.arguments}, str options) -> Tensor"
    torch.library.define(qualified, signature, tags=(torch.Tag.pt2_compliant_tag,))
    torch.library.impl(qualified, "default", kernel)
    torch.library.register_fake(qualified, fake)
    torch.library.register_autograd(qualified, backward, setup_context=setup_context)
    return schema


# A saved program needs its operators before any call has been made.
for _name in OPERATIONS:
    _schema(_name)
