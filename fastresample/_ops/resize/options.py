# cython: annotation_typing=False
"""Checks `resize`'s arguments against an array, and turns them into a request."""

from __future__ import annotations

import math
import numbers
from typing import Any, NamedTuple

from ..._core import dtypes
from ..._core.frozen import Span, as_options
from ..._core.limits import MAX_LENGTH
from ..._core.operation import Source
from ..axes import refuse_ambiguous, resized_axes
from . import conventions
from .request import Convention, Request

_ALIASES = {"bilinear": "linear", "trilinear": "linear", "bicubic": "cubic", "lanczos": "lanczos3"}
_COPYING = ("nearest", "nearest-exact")
# A few of float32's last places.
_BOX_SLACK = 2.5e-7


class Resize(NamedTuple):
    """`resize`'s options, frozen but not yet checked."""

    size: Any
    method: Any = "linear"
    scale: Any = None
    axes: Any = None
    like: Any = None
    antialias: Any = None
    align_corners: Any = False
    box: Any = None
    window: Any = None
    alpha: Any = None
    linear_light: Any = False
    nodata: Any = None
    dtype: Any = None

    def resolve(self, source: Source) -> Request:
        convention, shape = conventions.find(self.like), source.shape
        method = self.method_in(convention)
        dtype = source.dtype if self.dtype is None else dtypes.name_of(self.dtype)
        _check_options(self, convention, source, dtype)
        _check_types(source, dtype, method)
        indices, channel_axis = _axes(self, shape)
        if self.alpha is not None:
            _check_alpha(self, shape, channel_axis)
        antialias = convention.antialias if self.antialias is None else self.antialias
        nodata = None if self.nodata is None else _nodata(self.nodata, source.dtype, dtype)
        if self.axes is None:
            self.refuse_ambiguous(shape)
        spans = [
            _span(self, convention, index, indices.index(index), shape[index], len(indices))
            for index in range(len(shape))
            if index in indices
        ]
        return Request(
            convention,
            source,
            spans,
            dtype,
            method,
            antialias,
            self.align_corners,
            channel_axis,
            self.alpha,
            self.linear_light,
            nodata,
        )

    def between(self, x: Any, out: Any) -> Resize:
        """For the arrays `x` and `out`, whose type the result takes unless another was asked for."""
        return self if out is None or self.dtype is not None or out.dtype == x.dtype else self._replace(dtype=out.dtype)

    def refuse_ambiguous(self, shape: tuple[int, ...]) -> None:
        given = self.size or self.scale
        refuse_ambiguous(shape, len(given) if isinstance(given, tuple) else None)

    def method_in(self, convention: Convention) -> str:
        """The method's own name, if `convention` has it."""
        name = self.method.lower() if isinstance(self.method, str) else ""
        method = _ALIASES.get(name, name)
        if method not in convention.methods:
            under = "" if self.like is None else f" under like={self.like!r}"
            error = ValueError if isinstance(self.method, str) else TypeError
            raise error(f"method={self.method!r} is not known{under}: use one of {', '.join(convention.methods)}")
        if self.align_corners and (self.box is not None or method in (*_COPYING, "area")):
            clash = "box=" if self.box is not None else f"method={self.method!r}"
            raise ValueError(f"align_corners=True cannot be used with {clash}: drop one of them")
        return method


def frozen(options: tuple[Any, ...]) -> Resize:
    """The fields of `Resize` as a caller gave them, in a form that can be a cache key."""
    return as_options(Resize, options)


def _check_options(options: Resize, convention: Convention, source: Source, dtype: str) -> None:
    for name in ("antialias", "align_corners", "linear_light"):
        flag = getattr(options, name)
        if flag is not None and flag is not False and flag not in (True, False):
            raise TypeError(f"{name}={flag!r} must be True or False")
    if options.size is None and options.scale is None:
        raise ValueError("give size=, such as (224, 224), or scale=, such as 0.5")
    if options.size is not None and options.scale is not None and "size and scale" not in convention.options:
        raise ValueError(f"size={options.size} and scale={options.scale!r} were both given: give one")
    if options.like is None:
        return
    _check_option(options, convention, "antialias", options.antialias not in (None, convention.antialias))
    _check_option(options, convention, "align_corners", options.align_corners)
    _check_option(options, convention, "box", options.box is not None)
    _check_option(options, convention, "alpha", options.alpha == "straight")
    _check_option(options, convention, "linear_light", options.linear_light)
    _check_option(options, convention, "nodata", options.nodata is not None)
    _check_option(options, convention, "dtype", dtype != source.dtype)


def _check_option(options: Resize, convention: Convention, name: str, is_used: bool) -> None:
    if is_used and name not in convention.options:
        raise ValueError(f"like={options.like!r} has no {name}={getattr(options, name)!r}: drop it, or drop like=")


def _check_alpha(options: Resize, shape: tuple[int, ...], channel_axis: int | None) -> None:
    if options.alpha not in ("straight", "premultiplied"):
        raise ValueError(f"alpha={options.alpha!r} is not known: use 'straight', 'premultiplied' or None")
    if options.nodata is not None:
        raise ValueError(f"alpha={options.alpha!r} cannot be used with nodata={options.nodata!r}: drop one of them")
    if channel_axis is None and options.alpha == "straight":
        raise ValueError(f"alpha='straight' needs a channel axis that ends in opacity, but x has shape {shape}")


def _axes(options: Resize, shape: tuple[int, ...]) -> tuple[tuple[int, ...], int | None]:
    if options.size is not None:
        return resized_axes(options.axes, shape, len(options.size), "size has {} lengths")
    if isinstance(options.scale, tuple):
        return resized_axes(options.axes, shape, len(options.scale), "scale has {} factors")
    return resized_axes(options.axes, shape, None, "scale is one factor")


def _span(options: Resize, convention: Convention, index: int, place: int, n: int, count: int) -> tuple[Any, ...]:
    """Axis `index`, of length `n`, is at `place` among the `count` that are resized. Gives its fields."""
    if not 1 <= n <= MAX_LENGTH:
        raise ValueError(f"axis {index} of x has length {n}: a resized axis needs 1 to {MAX_LENGTH} samples")
    size, scale, box = options.size, options.scale, options.box
    if scale is not None:
        scale = _scale(_per_axis(options, "scale", count, not isinstance(scale, tuple))[place], n)
    m = convention.scaled_length(n, scale) if size is None else size[place]
    if not 1 <= m <= MAX_LENGTH:
        cause = f"size={size}" if size else f"scale={options.scale!r}"
        raise ValueError(f"{cause} makes axis {index} {m} long: lengths are from 1 to {MAX_LENGTH}")
    start, stop = 0, m
    if options.window is not None:
        windows = _per_axis(options, "window", count, count == 1 and isinstance(options.window, Span))
        start, stop = _window(windows[place], m)
    if box is not None:
        box = _box(_per_axis(options, "box", count, count == 1 and isinstance(box, tuple) and len(box) == 2)[place], n)
    return index, n, m, start, stop, scale, box


def _per_axis(options: Resize, name: str, count: int, is_lone: bool) -> tuple[Any, ...]:
    value = getattr(options, name)
    if is_lone:
        return (value,) * count
    if type(value) is not tuple or len(value) != count:
        each = {"scale": "a factor", "box": "a (start, stop) pair", "window": "a slice"}[name]
        raise ValueError(f"{name}={value!r} must have {each} for each of the {count} resized axes")
    return value


def _check_types(source: Source, dtype: str, method: str) -> None:
    if source.quantized and dtype != source.dtype:
        raise TypeError(f"dtype={dtype} would break the scale and zero point of quantized {source.dtype}: drop it")
    if method in _COPYING and dtype == source.dtype:
        return
    for name, kind in (("x has type", source.dtype), ("dtype is", dtype)):
        if kind not in dtypes.ITEM_SIZES:
            raise TypeError(
                f"{name} {kind}, which only method='nearest' can resize, with the type unchanged: "
                f"use that, or one of {', '.join(dtypes.ITEM_SIZES)}"
            )


def _scale(scale: Any, n: int) -> float:
    if not isinstance(scale, numbers.Real):
        raise TypeError(f"scale={scale!r} must be a number, or one for each axis")
    factor: Any = scale
    if not 0 < factor * n <= 2 * MAX_LENGTH:
        raise ValueError(f"scale={scale!r} must be positive, and give a length of at most {MAX_LENGTH}")
    return float(scale)


def _box(pair: Any, n: int) -> tuple[float, float]:
    if type(pair) is not tuple or len(pair) != 2 or not all(isinstance(edge, numbers.Real) for edge in pair):
        raise ValueError(f"box has {pair!r} for an axis: give a (start, stop) pair of numbers for each")
    # An edge that was worked out from a scale may be a rounding error outside.
    slack, start, stop = n * _BOX_SLACK, max(float(pair[0]), 0.0), min(float(pair[1]), n)
    if not (-slack <= pair[0] and start < stop and pair[1] <= n + slack):
        raise ValueError(f"box has {pair!r} for an axis of length {n}: it needs 0 <= start < stop <= {n}")
    return start, float(stop)


def _window(span: Any, m: int) -> tuple[int, int]:
    if not isinstance(span, Span) or not all(edge is None or isinstance(edge, int) for edge in span):
        raise TypeError(
            f"window has {span!r} for an axis: give a slice of integers for each, as np.s_[0:8, 16:32] does"
        )
    start, stop, step = slice(*span).indices(m) if span.step != 0 else (0, 0, 0)
    if step != 1:
        raise ValueError(f"window has {slice(*span)}: its step must be 1")
    return start, max(start, stop)


def _nodata(value: Any, source: str, result: str) -> float:
    """`value`, once it is known to fit both types."""
    if not isinstance(value, (int, float)):
        raise TypeError(f"nodata={value!r} must be a number, such as -9999 or float('nan')")
    for dtype in (source, result):
        if dtype in dtypes.INTEGERS:
            low, high = dtypes.INTEGERS[dtype]
            fits = low <= value <= high and value == int(value)
        elif dtype in dtypes.FLOATS and math.isfinite(value):
            # A decimal such as -9999.9 may round as the data did, but not to another whole number.
            rounded = dtypes.stored(value, dtype)
            fits = math.isclose(rounded, value, rel_tol=1e-7) and (
                rounded == value or not abs(value) <= 2**31 or value % 1 != 0
            )
        else:
            fits = True
        if not fits:
            raise ValueError(f"nodata={value!r} does not fit {dtype}: use a value that both x and the result can hold")
    # -0.0 equals 0.0, so the two share a cached call.
    return value + 0
