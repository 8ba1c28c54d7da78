"""Checks `resize`'s arguments against an array, and turns them into a request."""

from __future__ import annotations

import math
import numbers
from typing import Any, NamedTuple

from . import _axes, _conventions, _dtypes
from ._axis import Axis
from ._frozen import Span
from ._limits import MAX_LENGTH
from ._operation import Source
from ._request import Convention, Request

_ALIASES = {"bilinear": "linear", "trilinear": "linear", "bicubic": "cubic", "lanczos": "lanczos3"}
_COPYING = ("nearest", "nearest-exact")
# A few of float32's last places.
_BOX_SLACK = 2.5e-7


class _Checked(NamedTuple):
    """What follows from the options and from an array's type and rank."""

    convention: Convention
    dtype: str
    #: Each resized axis, in ascending order, and its place among the caller's values.
    axes: list[tuple[int, int]]
    #: The fields of a `Request` from `method` on.
    choices: tuple[Any, ...]


# A stream of new geometries checks its options once.
_CHECKED: dict[tuple[Any, ...], _Checked] = {}
_MOST_CHECKED = 256


class Resize(NamedTuple):
    """`resize`'s options, frozen but not yet checked."""

    size: tuple[int, ...] | None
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
        key = (self[1:], self.size and len(self.size), source.dtype, source.quantized, len(source.shape))
        checked = _CHECKED.get(key)
        if checked is None:
            if len(_CHECKED) >= _MOST_CHECKED:
                _CHECKED.clear()
            checked = _CHECKED[key] = self._check(source)
        convention, dtype, places, choices = checked
        if self.axes is None:
            self.refuse_ambiguous(source.shape)
        shape, axes = list(source.shape), []
        for index, place in places:
            axes.append(axis := self._axis(convention, index, place, shape[index], len(places)))
            shape[index] = axis.stop - axis.start
        return Request(convention, source, tuple(shape), dtype, tuple(axes), *choices)

    def refuse_ambiguous(self, shape: tuple[int, ...]) -> None:
        given = self.size or self.scale
        _axes.refuse_ambiguous(shape, len(given) if isinstance(given, tuple) else None)

    def _check(self, source: Source) -> _Checked:
        convention = _conventions.find(self.like)
        method = self.method_in(convention)
        dtype = source.dtype if self.dtype is None else _dtypes.name_of(self.dtype)
        self._check_options(convention, source, dtype)
        _check_types(source, dtype, method)
        indices, channel_axis = self._axes(source.shape)
        if self.alpha is not None:
            self._check_alpha(source.shape, channel_axis)
        antialias = convention.antialias if self.antialias is None else bool(self.antialias)
        nodata = None if self.nodata is None else _nodata(self.nodata, source.dtype, dtype)
        choices = method, antialias, bool(self.align_corners), channel_axis, self.alpha, bool(self.linear_light), nodata
        return _Checked(convention, dtype, sorted((index, place) for place, index in enumerate(indices)), choices)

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

    def _check_options(self, convention: Convention, source: Source, dtype: str) -> None:
        if self.antialias not in (None, True, False) or not {self.align_corners, self.linear_light} <= {None, 0, 1}:
            flags = {name: getattr(self, name) for name in ("antialias", "align_corners", "linear_light")}
            name = next(name for name, flag in flags.items() if flag not in (None, True, False))
            raise TypeError(f"{name}={flags[name]!r} must be True or False")
        if self.size is None and self.scale is None:
            raise ValueError("give size=, such as (224, 224), or scale=, such as 0.5")
        if self.size is not None and self.scale is not None and "size and scale" not in convention.options:
            raise ValueError(f"size={self.size} and scale={self.scale!r} were both given: give one")
        if self.like is None:
            return
        for name, used in (
            ("antialias", self.antialias not in (None, convention.antialias)),
            ("align_corners", self.align_corners),
            ("box", self.box is not None),
            ("alpha", self.alpha == "straight"),
            ("linear_light", self.linear_light),
            ("nodata", self.nodata is not None),
            ("dtype", dtype != source.dtype),
        ):
            if used and name not in convention.options:
                raise ValueError(f"like={self.like!r} has no {name}={getattr(self, name)!r}: drop it, or drop like=")

    def _check_alpha(self, shape: tuple[int, ...], channel_axis: int | None) -> None:
        if self.alpha not in ("straight", "premultiplied"):
            raise ValueError(f"alpha={self.alpha!r} is not known: use 'straight', 'premultiplied' or None")
        if self.nodata is not None:
            raise ValueError(f"alpha={self.alpha!r} cannot be used with nodata={self.nodata!r}: drop one of them")
        if channel_axis is None and self.alpha == "straight":
            raise ValueError(f"alpha='straight' needs a channel axis that ends in opacity, but x has shape {shape}")

    def _axes(self, shape: tuple[int, ...]) -> tuple[tuple[int, ...], int | None]:
        if self.size is not None:
            count, given = len(self.size), f"size has {len(self.size)} lengths"
        elif isinstance(self.scale, tuple):
            count, given = len(self.scale), f"scale has {len(self.scale)} factors"
        else:
            count, given = None, "scale is one factor"
        return _axes.resolve(self.axes, shape, count, given)

    def _axis(self, convention: Convention, index: int, place: int, n: int, count: int) -> Axis:
        """Axis `index`, of length `n`, is at `place` among the `count` that are resized."""
        if not 1 <= n <= MAX_LENGTH:
            raise ValueError(f"axis {index} of x has length {n}: a resized axis needs 1 to {MAX_LENGTH} samples")
        size, scale, box = self.size, self.scale, self.box
        if scale is not None:
            scale = _scale(self._per_axis("scale", count, not isinstance(scale, tuple))[place], n)
        m = convention.scaled_length(n, scale) if size is None else size[place]
        if not 1 <= m <= MAX_LENGTH:
            cause = f"size={size}" if size else f"scale={self.scale!r}"
            raise ValueError(f"{cause} makes axis {index} {m} long: lengths are from 1 to {MAX_LENGTH}")
        start, stop = 0, m
        if self.window is not None:
            windows = self._per_axis("window", count, count == 1 and isinstance(self.window, Span))
            start, stop = _window(windows[place], m)
        if box is not None:
            box = _box(self._per_axis("box", count, count == 1 and isinstance(box, tuple) and len(box) == 2)[place], n)
        return Axis(index, n, m, start, stop, scale, box)

    def _per_axis(self, name: str, count: int, is_lone: bool) -> tuple[Any, ...]:
        value = getattr(self, name)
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
        if kind not in _dtypes.ITEM_SIZES:
            raise TypeError(
                f"{name} {kind}, which only method='nearest' can resize, with the type unchanged: "
                f"use that, or one of {', '.join(_dtypes.ITEM_SIZES)}"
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
        if dtype in _dtypes.INTEGERS:
            low, high = _dtypes.INTEGERS[dtype]
            fits = low <= value <= high and value == int(value)
        elif dtype in _dtypes.FLOATS and math.isfinite(value):
            # A decimal such as -9999.9 may round as the data did, but not to another whole number.
            rounded = _dtypes.stored(value, dtype)
            fits = math.isclose(rounded, value, rel_tol=1e-7) and (
                rounded == value or not abs(value) <= 2**31 or value % 1 != 0
            )
        else:
            fits = True
        if not fits:
            raise ValueError(f"nodata={value!r} does not fit {dtype}: use a value that both x and the result can hold")
    # -0.0 equals 0.0, so the two share a cached call.
    return value + 0
