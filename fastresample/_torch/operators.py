"""The operators in ``torch.ops.fastresample``, which are what compilers, tracers and subclasses see.

Their schemas end up in exported programs, so arguments may be added but never changed. Options
that no compiler needs to look into travel as one JSON string.
"""

from __future__ import annotations

import json
import numbers
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import torch

from .._core.dtypes import ITEM_SIZES, name_of
from .._core.frozen import Span, freeze
from .._core.operation import Source
from .._ops.axes import Default
from .._ops.resize.gradient import ResizeDerivative
from .._ops.resize.options import Resize
from .._ops.upfirdn import Filter, Upfirdn, read_filter
from .._run.executor import check_threads
from .step import Step


def dispatch(x: torch.Tensor, step: Step) -> Any:
    """Runs `step` as an operator."""
    operation, operators = step.operation, torch.ops.fastresample
    check_threads(step.threads)
    if isinstance(operation, (Resize, Upfirdn)) and operation.axes is None:
        operation.refuse_ambiguous(tuple(x.shape))
    if isinstance(operation, Upfirdn):
        # Taps that are numbers travel as options. A constant on the CPU would make torch skip its CUDA graphs.
        taps = tuple(freeze(f.taps) if isinstance(f, Filter) else None for f in operation.filters)
        filters = [x.new_empty(0) if isinstance(f, Filter) else f for f in operation.filters]
        f, horizontal = filters if len(filters) == 2 else (filters[0], None)
        chosen = {name: getattr(operation, name) for name in ("up", "down", "flip", "gain", "axes")}
        text = _dump(step, chosen | {"taps": taps if any(taps) else None})
        return operators.upfirdn2d.default(x, f, horizontal, [*operation.padding[0], *operation.padding[1]], text)
    if isinstance(operation, Resize):
        return operators.resize.default(x, operation.size, _dump(step, _chosen(operation)))
    options, source = operation.options, operation.source
    derivative = (source.dtype, source.order, operation.transposed, operation.dtype)
    text = _dump(step, _chosen(options) | {"derivative": derivative})
    return operators.resize_derivative.default(x, options.size, source.shape, text)


def _chosen(options: Resize) -> dict[str, Any]:
    """The options, apart from the size, that are not at their defaults."""
    if options.dtype is not None:
        options = options._replace(dtype=name_of(options.dtype))
    defaults = Resize._field_defaults
    return {name: getattr(options, name) for name in defaults if getattr(options, name) != defaults[name]}


def _dump(step: Step, options: dict[str, Any]) -> str:
    options |= {"threads": freeze(step.threads), "backend": step.backend}
    return json.dumps(
        {name: _to_json(name, value) for name, value in options.items() if value not in (None, Default.LEADING)}
    )


def _to_json(name: str, value: Any) -> Any:
    if isinstance(value, Span):
        return {"slice": _to_json(name, tuple(value))}
    if isinstance(value, tuple):
        return [_to_json(name, item) for item in value]
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, numbers.Real):
        return float(value)
    raise TypeError(f"{name} has {value!r}: options must be numbers, strings or sequences of them")


@lru_cache(maxsize=256)
def _load(text: str) -> tuple[dict[str, Any], int | None, str | None]:
    loaded = json.loads(text, object_hook=lambda value: slice(*value["slice"]) if "slice" in value else value)
    options: dict[str, Any] = {"axes": Default.LEADING} | {name: freeze(value) for name, value in loaded.items()}
    return options, options.pop("threads", None), options.pop("backend", None)


def _resize(size: Sequence[int] | None, text: str) -> Step:
    options, threads, backend = _load(text)
    fields = {name: value for name, value in options.items() if name != "derivative"}
    return Step(Resize(None if size is None else tuple(size), **fields), threads, backend)


def _resize_derivative(size: Sequence[int] | None, source_shape: Sequence[int], text: str) -> Step:
    options: Any
    options, threads, backend = _resize(size, text)
    source_dtype, order, transposed, dtype = _load(text)[0]["derivative"]
    source = Source(tuple(source_shape), source_dtype, ITEM_SIZES[source_dtype], order)
    return Step(ResizeDerivative(options, source, transposed, dtype), threads, backend)


def _upfirdn2d(f: Any, horizontal: Any, padding: Sequence[int], text: str) -> Step:
    options, threads, backend = _load(text)
    top, bottom, left, right = padding
    fields: dict[str, Any] = {"padding": ((top, bottom), (left, right))} | options
    pairs = zip((f, horizontal), fields.pop("taps", (None, None)), strict=False)
    filters = tuple(tensor if taps is None else read_filter(list(taps)) for tensor, taps in pairs if tensor is not None)
    return Step(Upfirdn(filters, **fields), threads, backend)


def _define(name: str, schema: str, to_step: Callable[..., Step]) -> None:
    """Registers an operator whose arguments after the first describe a step."""

    def kernel(x: torch.Tensor, *arguments: Any) -> Any:
        # Autograd is above this kernel, yet `x` may still say that it requires a gradient.
        with torch.no_grad():
            return to_step(*arguments).run(x)

    def fake(x: torch.Tensor, *arguments: Any) -> torch.Tensor:
        return to_step(*arguments).empty_result(x)

    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        x, *arguments = inputs
        step = to_step(*arguments)
        step.check_differentiable(x)
        ctx.step = step.derivatives(x, output).transposed

    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
        return dispatch(gradient, ctx.step), *[None] * (len(ctx.needs_input_grad) - 1)

    qualified = f"fastresample::{name}"
    torch.library.define(qualified, schema, tags=(torch.Tag.pt2_compliant_tag,))
    torch.library.impl(qualified, "default", kernel)
    torch.library.register_fake(qualified, fake)
    torch.library.register_autograd(qualified, backward, setup_context=setup_context)


_define("resize", "(Tensor x, SymInt[]? size, str options) -> Tensor", _resize)
_define(
    "resize_derivative", "(Tensor x, SymInt[]? size, SymInt[] source_shape, str options) -> Tensor", _resize_derivative
)
_define("upfirdn2d", "(Tensor x, Tensor f, Tensor? horizontal, SymInt[] padding, str options) -> Tensor", _upfirdn2d)
