"""Checks the options of `resize` that most calls leave out."""

import math
import numbers
from typing import Any

from ..._core import dtypes
from ..._core.frozen import Span
from ..._core.limits import MAX_LENGTH
from ..._core.source import Source
from ..._tables.axis import BORDERS
from .. import hints


def check_types(source: Source, dtype: str) -> None:
    """Refuses types that cannot be filtered or converted."""
    if source.quantized and dtype != source.dtype:
        raise TypeError(f"dtype={dtype} would break the scale and zero point of quantized {source.dtype}: drop it")
    for name, kind in (("x has type", source.dtype), ("dtype is", dtype)):
        if kind not in dtypes.ITEM_SIZES:
            raise TypeError(
                f"{name} {kind}, which only method='nearest' can resample, with the type unchanged: "
                f"use that, or one of {', '.join(dtypes.ITEM_SIZES)}"
            )


def check_ids(source: Source, other: str) -> None:
    if source.dtype not in (*dtypes.INTEGERS, "bool") or source.quantized:
        raise TypeError(f"x has type {source.dtype}, but ids are integers or bools: convert it, or use {other}")


def check_alpha(alpha: Any, shape: tuple[int, ...], channel_axis: int | None, nodata: Any = None) -> None:
    if alpha not in ("straight", "premultiplied"):
        raise ValueError(f"alpha={alpha!r} is not known: use 'straight', 'premultiplied' or None")
    if nodata is not None:
        raise ValueError(f"alpha={alpha!r} cannot be used with nodata={nodata!r}: drop one of them")
    if channel_axis is None and alpha == "straight":
        raise ValueError(f"alpha='straight' needs a channel axis that ends in alpha, but x has shape {shape}")


def per_axis(name: str, value: Any, count: int, is_lone: bool) -> tuple[Any, ...]:
    if is_lone:
        return (value,) * count
    if type(value) is not tuple or len(value) != count:
        each = {"scale": "a factor", "box": "a (start, stop) pair", "window": "a slice", "border": "a name"}[name]
        raise ValueError(f"{name}={value!r} must have {each} for each of the {count} resized axes")
    return value


def scale_of(scales: Any, place: int, count: int, n: int) -> float:
    """The scale of the axis at `place` among the `count` that are resized."""
    scale = per_axis("scale", scales, count, not isinstance(scales, tuple))[place]
    if not isinstance(scale, (float, int, numbers.Real)):
        raise TypeError(f"scale={scale!r} must be a number, or one for each axis")
    factor: Any = scale
    if not 0 < factor * n <= 2 * MAX_LENGTH:
        raise ValueError(f"scale={scale!r} must be positive, and give a length of at most {MAX_LENGTH}")
    return float(scale)


def window_of(windows: Any, place: int, count: int, m: int) -> tuple[int, int]:
    span = per_axis("window", windows, count, count == 1 and isinstance(windows, Span))[place]
    if not isinstance(span, Span) or not all(edge is None or isinstance(edge, int) for edge in span):
        raise TypeError(
            f"window has {span!r} for an axis: give a slice of integers for each, as np.s_[0:8, 16:32] does"
        )
    start, stop, step = slice(*span).indices(m) if span.step != 0 else (0, 0, 0)
    if step != 1:
        raise ValueError(f"window has {slice(*span)}: its step must be 1")
    return start, max(start, stop)


def nodata_of(value: Any, source: str, result: str) -> float:
    """Checks that `value` fits both the source and the result type, and returns it."""
    if not isinstance(value, (int, float)):
        raise TypeError(f"nodata={value!r} must be a number, such as -9999 or float('nan')")
    for dtype in (source, result):
        if dtype in dtypes.INTEGERS:
            fits = dtypes.holds(dtype, value)
        elif dtype in dtypes.FLOATS and math.isfinite(value):
            # A decimal such as -9999.9 may round as the data did, but a whole number may not round to another one.
            rounded = dtypes.stored(value, dtype)
            fits = math.isclose(rounded, value, rel_tol=1e-7) and (
                rounded == value or not abs(value) <= 2**31 or value % 1 != 0
            )
        else:
            fits = True
        if not fits:
            raise ValueError(f"nodata={value!r} does not fit {dtype}: use a value that both x and the result can hold")
    return value


def min_valid_of(share: Any) -> float:
    if not isinstance(share, (int, float)) or not 0 <= share <= 1:
        raise ValueError(f"min_valid={share!r} must be a share from 0 to 1")
    return float(share)


def borders_of(border: Any, count: int) -> tuple[str | None, ...]:
    borders = per_axis("border", border, count, not isinstance(border, tuple))
    for name in borders:
        if name not in BORDERS:
            raise hints.unknown_border(name, BORDERS)
    return borders


def fill_of(fill: Any, borders: Any, source: Source, channel_axis: int | None) -> tuple[Any, ...]:
    """The checked fill: one value, one for each channel, or nothing if no border is constant."""
    if "constant" not in (borders or ()):
        if fill != 0:
            raise ValueError(f"fill={fill!r} means nothing without border='constant': give both, or neither")
        return ()
    levels = fill if isinstance(fill, tuple) else (fill,)
    channels = 1 if channel_axis is None else source.shape[channel_axis]
    if len(levels) not in (1, channels) or not all(isinstance(level, (int, float)) for level in levels):
        raise ValueError(f"fill={fill!r} must be a number, or one for each of the {channels} channels")
    if source.dtype in dtypes.FLOATS:
        return tuple(dtypes.stored(level, source.dtype) for level in levels)
    if source.dtype not in (*dtypes.INTEGERS, "bool"):
        # 1.0 and 1 share a cached job, so both must give the same fill in an array of strings.
        return tuple(int(level) if level % 1 == 0 else level for level in levels)
    if not all(dtypes.holds(source.dtype, level) for level in levels):
        raise ValueError(f"fill={fill!r} does not fit {source.dtype}, the type of x: give a value that x could hold")
    return tuple(map(int, levels))
