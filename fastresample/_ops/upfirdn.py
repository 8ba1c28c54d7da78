"""The options of `upfirdn2d`, and their plan."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .._core.dtypes import FLOATS, ITEM_SIZES
from .._core.frozen import freeze, freeze_option, refuse_gradient
from .._core.limits import MAX_FACTOR, MAX_FILTER_TAPS, MAX_LENGTH
from .._core.operation import AxisMap, Part, Task, Window, public_operation, region_of
from .._core.source import Source
from .._run import backends
from ..plan import DeviceArray, DeviceFilter, Fir
from .axes import resized_axes
from .operands import as_array

Pair = tuple[int, int]


class Filter(NamedTuple):
    """float64 taps in a form that can be hashed."""

    shape: tuple[int, ...]
    content: bytes

    @property
    def taps(self) -> NDArray[np.float64]:
        return np.frombuffer(self.content).reshape(self.shape)


class OperandFilter(NamedTuple):
    """A filter whose taps are an operand. It has strides and a type once it is known to stay on its device."""

    shape: tuple[int, ...]
    strides: tuple[int, ...] = ()
    dtype: str = ""


@public_operation("upfirdn2d")
class Upfirdn(NamedTuple):
    up: Any = 1
    down: Any = 1
    padding: Any = 0
    flip: Any = False
    gain: Any = 1.0
    axes: Any = None
    #: After parsing, this holds one 2-D filter, or a 1-D filter for each axis.
    filters: tuple[Filter | OperandFilter, ...] = ()

    @property
    def dtype(self) -> None:
        return None

    def parse(self, *operands: Any) -> tuple[Upfirdn, tuple[Any, ...]]:
        """Checks the options and the one operand, `f`. Only tensors and CuPy arrays are still operands afterwards."""
        if self.filters:
            return self, operands
        if not isinstance(gain := freeze_option("gain", self.gain), (float, int)):
            raise TypeError(f"gain={self.gain!r} must be a number")
        factors, gain = (_factors("up", self.up), _factors("down", self.down)), float(gain)
        options = *factors, _padding(self.padding), bool(self.flip), gain, freeze_option("axes", self.axes)
        filters, operands = _filters(operands[0])
        return Upfirdn(*options, filters), operands

    def bind(
        self, x: _arrays.Array, operands: tuple[Any, ...], threads: int | None, backend: str | None
    ) -> tuple[Upfirdn, tuple[Any, ...]]:
        """Gives the job an address for each filter, or none if every filter has been read to the host."""
        given = iter(operands)
        pairs = [(f, 0) if isinstance(f, Filter) else _bound(next(given), x, backend) for f in self.filters]
        filters, addresses = zip(*pairs, strict=True)
        return Upfirdn(*self[:-1], filters), addresses if any(addresses) else ()

    def resolve(self, source: Source) -> _Task:
        if source.dtype not in FLOATS:
            raise TypeError(f"x has type {source.dtype}: upfirdn2d takes {', '.join(FLOATS)}")
        if len(source.shape) < 2:
            raise ValueError(
                f"upfirdn2d works on 2 axes, but x has shape {source.shape}: "
                "for a signal give x[None] and f=([1], f), with pairs such as up=(1, up)"
            )
        rows, columns = resized_axes(self.axes, source.shape, 2, "upfirdn2d works on 2 axes")[0]
        widths = [width for f in self.filters for width in f.shape]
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
        return _Task(self, source, (rows, columns), widths, tuple(shape), source.dtype)


@dataclass
class _Task(Task):
    options: Upfirdn
    source: Source
    axes: Pair
    widths: list[int]
    shape: tuple[int, ...]
    dtype: str

    def _axis_params(self) -> Iterator[tuple[int, int, int, int, int]]:
        """Each filtered axis, its filter's width, `up`, `down` and the padding before it."""
        options = self.options
        return zip(self.axes, self.widths, options.up, options.down, [pads[0] for pads in options.padding], strict=True)

    def grid(self) -> list[AxisMap]:
        maps = super().grid()
        for axis, width, up, down, before in self._axis_params():
            maps[axis] = AxisMap("resampled", ((width - 1 - down) / 2 - before) / up + 0.5, down / up)
        return maps

    def adjoint(self) -> Upfirdn:
        options, padding = self.options, []
        for axis, width, up, down, before in self._axis_params():
            padding.append(
                (width - 1 - before, (self.source.shape[axis] - 1) * up - self.shape[axis] * down + 1 + before)
            )
        return Upfirdn(
            options.down, options.up, tuple(padding), not options.flip, options.gain, self.axes, options.filters
        )

    def part(self, window: Window | None, *operands: Any) -> Part:
        options = self.options
        working: Any = np.float64 if self.dtype == "float64" else np.float32
        filters = [_as_correlation(f, options.flip) for f in options.filters]
        if len(filters) == 1 and isinstance(filters[0], np.ndarray):
            filters = [*_factorize(filters[0], float(np.finfo(working).eps))]
        taps = tuple([_scaled(f, 1.0 if k else options.gain, working) for k, f in enumerate(filters)])
        before = options.padding[0][0], options.padding[1][0]
        plan = Fir(self.source.shape, self.shape, self.dtype, self.axes, taps, options.up, options.down, before)
        if window is None:
            return None, plan
        spans, befores = list(window), []
        for axis, width, up, down, pad in self._axis_params():
            (start, stop), n = window[axis], self.source.shape[axis]
            low = min(max(-((pad - start * down) // up), 0), n - 1)
            spans[axis] = low, max(min(((stop - 1) * down + width - 1 - pad) // up + 1, n), low + 1)
            befores.append(pad - start * down + low * up)
        plan.source_shape, plan.shape = (tuple(stop - start for start, stop in each) for each in (spans, window))
        plan.before = befores[0], befores[1]
        return region_of(tuple(spans)), plan


def _as_correlation(f: Filter | OperandFilter, is_correlation: bool) -> NDArray[Any] | DeviceFilter:
    if isinstance(f, Filter):
        return f.taps if is_correlation else np.flip(f.taps)
    if is_correlation:
        return DeviceFilter(f.shape, f.strides, 0, f.dtype, 1.0)
    last = sum([(length - 1) * stride for length, stride in zip(f.shape, f.strides, strict=True)])
    return DeviceFilter(f.shape, tuple([-stride for stride in f.strides]), last, f.dtype, 1.0)


def _scaled(f: NDArray[Any] | DeviceFilter, gain: float, working: Any) -> NDArray[Any] | DeviceFilter:
    return replace(f, gain=gain) if isinstance(f, DeviceFilter) else np.ascontiguousarray(f * gain, working)


def _factorize(f: NDArray[np.float64], epsilon: float) -> list[NDArray[np.float64]]:
    """Splits `f` into two 1-D filters if it is their outer product to within rounding. Otherwise returns `f`."""
    row, column = np.unravel_index(np.argmax(np.abs(f)), f.shape)
    if not 0 < abs(f[row, column]) < math.inf:
        return [f]
    vertical, horizontal = f[:, column], f[row] / f[row, column]
    separable = np.all(np.abs(np.outer(vertical, horizontal) - f) <= 2 * epsilon * np.abs(f))
    return [vertical, horizontal] if separable else [f]


def _filters(f: Any) -> tuple[tuple[Filter | OperandFilter, ...], tuple[Any, ...]]:
    """The filters, and an operand for each that is an `OperandFilter`."""
    is_pair = isinstance(f, tuple) and len(f) == 2 and not any(isinstance(part, numbers.Number) for part in f)
    parts = f if is_pair else (f,)
    filters = tuple([_described(part) for part in parts])
    ranks = [len(part.shape) for part in filters]
    if ranks not in ([1], [2], [1, 1]):
        shapes = " and ".join(str(tuple(part.shape)) for part in filters)
        raise ValueError(f"f has shape {shapes}: give a 2-D filter, a 1-D one, or a tuple of two 1-D ones")
    operands = tuple([part for part, one in zip(parts, filters, strict=True) if type(one) is OperandFilter])
    return (filters * 2, operands * 2) if ranks == [1] else (filters, operands)


def _described(f: Any) -> Filter | OperandFilter:
    """A tensor or a CuPy array stays an operand. Any other filter is read now."""
    is_operand = _arrays.is_instance(f, "torch", "Tensor") or _arrays.is_instance(f, "cupy", "ndarray")
    refuse_gradient("f", f)
    f = f if hasattr(f, "shape") else as_array("f", f, "for two 1-D filters, give a tuple, not a list")
    if not 0 < math.prod(shape := tuple(f.shape)) <= MAX_FILTER_TAPS:
        raise ValueError(f"f has shape {shape}: a filter needs 1 to {MAX_FILTER_TAPS} taps, and is never empty")
    if not is_operand:
        # tolist works for every library, type and device.
        f = np.asarray(f if isinstance(f, np.ndarray) or not hasattr(f, "tolist") else f.tolist())
    is_real = "complex" not in str(f.dtype) if is_operand else np.can_cast(f.dtype, np.float64, "same_kind")
    if not is_real:
        raise TypeError(f"f has type {f.dtype}: give real numbers")
    return OperandFilter(shape) if is_operand else Filter(shape, f.astype(np.float64).tobytes())


def _bound(f: Any, x: _arrays.Array, backend: str | None) -> tuple[Filter | OperandFilter, int]:
    """Leaves a filter on its device if possible. Fetching it would wait for the device, and fail in a CUDA graph."""
    # The memory of a negated or quantized tensor does not hold its taps as they are.
    is_encoded = hasattr(f, "is_neg") and (f.is_neg() or f.is_quantized)
    if x.device != "cpu" and not is_encoded and backends.has_feature(backend, x.device, "device_filters"):
        taps = _arrays.wrap(f)
        if (taps.device, taps.ordinal) == (x.device, x.ordinal) and taps.dtype in ITEM_SIZES:
            return OperandFilter(taps.shape, taps.strides, taps.dtype), cast(DeviceArray, taps.view(None)).address
    return Filter(tuple(f.shape), np.array(f.tolist(), np.float64).tobytes()), 0


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], int) and isinstance(value[1], int)


def _factors(name: str, given: Any) -> Pair:
    value = freeze(given, name)
    pair = value if isinstance(value, tuple) else (value, value)
    if not _is_pair(pair):
        raise TypeError(f"{name}={given!r} must be an integer, or (vertical, horizontal)")
    if min(pair) < 1 or max(pair) > MAX_FACTOR:
        raise ValueError(f"{name}={given!r} must be from 1 to {MAX_FACTOR}")
    return pair[0], pair[1]


def _padding(given: Any) -> tuple[Pair, Pair]:
    value = freeze(given, "padding")
    pairs = value if isinstance(value, tuple) else ((value, value),) * 2
    if len(pairs) != 2 or not all(map(_is_pair, pairs)):
        error = ValueError if isinstance(value, tuple) else TypeError
        raise error(f"padding={given!r} must be an integer, or ((top, bottom), (left, right))")
    if max(map(abs, (*pairs[0], *pairs[1]))) > MAX_LENGTH:
        raise ValueError(f"padding={given!r} must be within {MAX_LENGTH} either way")
    return pairs[0], pairs[1]
