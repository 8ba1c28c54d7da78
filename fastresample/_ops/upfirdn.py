"""The options of `upfirdn2d`, and their plan."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.dtypes import FLOATS
from .._core.frozen import freeze, freeze_option
from .._core.limits import MAX_FACTOR, MAX_FILTER_TAPS, MAX_LENGTH
from .._core.operation import Source
from ..plan import DeviceFilter, Fir
from .axes import refuse_ambiguous, resized_axes

Pair = tuple[int, int]


def parse(
    f: Any, read: Callable[[Any], Any], up: Any, down: Any, padding: Any, flip: Any, gain: Any, axes: Any
) -> Upfirdn:
    """The caller's arguments, checked. `read` turns each filter into a `Filter`, or anything with its shape."""
    if not isinstance(gain, (float, int, numbers.Real)):
        raise TypeError(f"gain={gain!r} must be a number")
    factors, gain = (_factors("up", up), _factors("down", down)), freeze(float(gain))
    return Upfirdn(_filters(f, read), *factors, _padding(padding), bool(flip), gain, freeze_option("axes", axes))


class Filter(NamedTuple):
    """float64 taps in a form that can be hashed."""

    shape: tuple[int, ...]
    content: bytes

    @property
    def taps(self) -> NDArray[np.float64]:
        return np.frombuffer(self.content).reshape(self.shape)


@dataclass(slots=True, unsafe_hash=True)
class ResidentFilter:
    """A filter in a device's memory. Those of one layout share a job, which is told the address on each call."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str
    address: int = field(compare=False)


class Upfirdn(NamedTuple):
    """`upfirdn2d`'s options: one 2-D filter, or a 1-D filter for each axis."""

    filters: tuple[Filter | ResidentFilter, ...]
    up: Pair
    down: Pair
    padding: tuple[Pair, Pair]
    flip: bool
    gain: float
    axes: Any
    dtype: None = None

    @property
    def addresses(self) -> list[int]:
        """What a job is given after its threads."""
        addresses = [f.address if isinstance(f, ResidentFilter) else 0 for f in self.filters]
        return addresses if any(addresses) else []

    def resolve(self, source: Source) -> _Task:
        if source.dtype not in FLOATS:
            raise TypeError(f"x has type {source.dtype}: upfirdn2d takes {', '.join(FLOATS)}")
        (rows, columns), widths = self._axes(source.shape), self._widths()
        shape = list(source.shape)
        for k, axis in enumerate((rows, columns)):
            n = source.shape[axis]
            shape[axis] = (n * self.up[k] + sum(self.padding[k]) - widths[k]) // self.down[k] + 1
            if not (1 <= n <= MAX_LENGTH and 1 <= shape[axis] <= MAX_LENGTH):
                raise ValueError(
                    f"axis {axis} of length {n} gives {max(shape[axis], 0)} samples with up={self.up[k]}, "
                    f"down={self.down[k]}, padding={self.padding[k]} and a filter f of {widths[k]} taps: "
                    f"both lengths must be from 1 to {MAX_LENGTH}"
                )
        return _Task(self, source, (rows, columns), tuple(shape), source.dtype)

    def transposed(self, source_shape: Sequence[int], shape: Sequence[int]) -> Upfirdn:
        """What takes the gradient of a result of `shape` back to `source_shape`."""
        axes, padding = self._axes(tuple(source_shape)), []
        for axis, width, up, down, pads in zip(axes, self._widths(), self.up, self.down, self.padding, strict=True):
            before = width - 1 - pads[0]
            padding.append((before, (source_shape[axis] - 1) * up + width - shape[axis] * down - before))
        return Upfirdn(self.filters, self.down, self.up, (padding[0], padding[1]), not self.flip, self.gain, axes)

    def refuse_ambiguous(self, shape: tuple[int, ...]) -> None:
        refuse_ambiguous(shape, 2)

    def _axes(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        if len(shape) < 2:
            raise ValueError(
                f"upfirdn2d works on 2 axes, but x has shape {shape}: for a signal give x[None] and f=([1], f)"
            )
        if self.axes is None:
            self.refuse_ambiguous(shape)
        return resized_axes(self.axes, shape, 2, "upfirdn2d works on 2 axes")[0]

    def _widths(self) -> list[int]:
        return [width for f in self.filters for width in f.shape]


@dataclass(slots=True)
class _Task:
    options: Upfirdn
    source: Source
    axes: Pair
    shape: tuple[int, ...]
    dtype: str

    def plan(self) -> tuple[None, Fir]:
        options = self.options
        working: Any = np.float64 if self.dtype == "float64" else np.float32
        filters = [_as_correlation(f, options.flip) for f in options.filters]
        if len(filters) == 1 and isinstance(filters[0], np.ndarray):
            filters = [*_factorize(filters[0], float(np.finfo(working).eps))]
        taps = tuple([_scaled(f, 1.0 if k else options.gain, working) for k, f in enumerate(filters)])
        before = options.padding[0][0], options.padding[1][0]
        return None, Fir(self.source.shape, self.shape, self.dtype, self.axes, taps, options.up, options.down, before)


def _as_correlation(f: Filter | ResidentFilter, is_one: bool) -> NDArray[Any] | DeviceFilter:
    if isinstance(f, Filter):
        return f.taps if is_one else np.flip(f.taps)
    if is_one:
        return DeviceFilter(f.shape, f.strides, 0, f.dtype, 1.0)
    last = sum([(length - 1) * stride for length, stride in zip(f.shape, f.strides, strict=True)])
    return DeviceFilter(f.shape, tuple([-stride for stride in f.strides]), last, f.dtype, 1.0)


def _scaled(f: NDArray[Any] | DeviceFilter, gain: float, working: Any) -> NDArray[Any] | DeviceFilter:
    return replace(f, gain=gain) if isinstance(f, DeviceFilter) else np.ascontiguousarray(f * gain, working)


def _factorize(f: NDArray[np.float64], epsilon: float) -> list[NDArray[np.float64]]:
    """Two 1-D filters, if their outer product is `f` to the rounding of its taps; else `f`."""
    row, column = np.unravel_index(np.argmax(np.abs(f)), f.shape)
    if not 0 < abs(f[row, column]) < math.inf:
        return [f]
    vertical, horizontal = f[:, column], f[row] / f[row, column]
    separable = np.all(np.abs(np.outer(vertical, horizontal) - f) <= 2 * epsilon * np.abs(f))
    return [vertical, horizontal] if separable else [f]


def _filters(f: Any, read: Callable[[Any], Any]) -> tuple[Filter, ...]:
    is_pair = isinstance(f, tuple) and len(f) == 2 and not any(isinstance(part, numbers.Number) for part in f)
    filters = (read(f[0]), read(f[1])) if is_pair else (read(f),)
    ranks = [len(part.shape) for part in filters]
    if ranks not in ([1], [2], [1, 1]):
        shapes = " and ".join(str(tuple(part.shape)) for part in filters)
        raise ValueError(f"f has shape {shapes}: give a 2-D filter, a 1-D one, or a tuple of two 1-D ones")
    return filters * 2 if ranks == [1] else filters


def check_filter_shape(shape: Sequence[int]) -> None:
    if not 0 < math.prod(shape) <= MAX_FILTER_TAPS:
        raise ValueError(f"f has shape {tuple(shape)}: a filter needs 1 to {MAX_FILTER_TAPS} taps, and is never empty")


def refuse_gradient(filter_requires_one: bool) -> None:
    if filter_requires_one:
        raise ValueError("f requires a gradient, but only x gets one: pass f.detach()")


def read_filter(f: Any) -> Filter:
    refuse_gradient(getattr(f, "requires_grad", False))
    try:
        shape = np.shape(f)
    except ValueError:
        raise ValueError("f has rows of different lengths: for two 1-D filters, give a tuple, not a list") from None
    check_filter_shape(shape)
    # tolist serves every library, type and device.
    taps = np.asarray(f if isinstance(f, np.ndarray) or not hasattr(f, "tolist") else f.tolist())
    if not np.can_cast(taps.dtype, np.float64, "same_kind"):
        raise TypeError(f"f has type {taps.dtype}: give real numbers")
    return Filter(taps.shape, taps.astype(np.float64).tobytes())


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], int) and isinstance(value[1], int)


def _factors(name: str, given: Any) -> Pair:
    value = freeze(given)
    pair = value if isinstance(value, tuple) else (value, value)
    if not _is_pair(pair):
        raise TypeError(f"{name}={given!r} must be an integer, or (vertical, horizontal)")
    if min(pair) < 1 or max(pair) > MAX_FACTOR:
        raise ValueError(f"{name}={given!r} must be from 1 to {MAX_FACTOR}")
    return pair[0], pair[1]


def _padding(given: Any) -> tuple[Pair, Pair]:
    value = freeze(given)
    pairs = value if isinstance(value, tuple) else ((value, value),) * 2
    if len(pairs) != 2 or not all(map(_is_pair, pairs)):
        error = ValueError if isinstance(value, tuple) else TypeError
        raise error(f"padding={given!r} must be an integer, or ((top, bottom), (left, right))")
    if max(map(abs, (*pairs[0], *pairs[1]))) > MAX_LENGTH:
        raise ValueError(f"padding={given!r} must be within {MAX_LENGTH} either way")
    return pairs[0], pairs[1]
