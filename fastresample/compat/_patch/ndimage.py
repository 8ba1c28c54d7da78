"""Decides which calls of SciPy and scikit-image we serve: those that we match, and that were measured to be faster."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._ops.resize.conventions.scipy import zoom_step
from .._ndimage import LONG_AXIS, MIN_ROWS, Interpolation, affine_positions, variant

#: Planning a new shape takes as long as SciPy needs for this many samples.
MIN_SAMPLES = 1 << 15
_TYPES = frozenset(map(np.dtype, "?bBhHiIlLqQfd"))


def is_plain(x: Any) -> bool:
    return type(x) in (np.ndarray, np.memmap) and x.size > 0


def is_finite(x: NDArray[Any]) -> bool:
    """SciPy spreads a NaN or an infinity further than we do."""
    return x.dtype.kind not in "fc" or bool(np.isfinite(x).all())


def is_large_zoom(inputs: int, outputs: float, reads_all: bool, is_padded: bool) -> bool:
    """SciPy reads the whole input only for a spline or a blur. A border that we must pad takes longer to plan."""
    return bool((outputs + inputs / 2 if reads_all else outputs - inputs / 8) >= MIN_SAMPLES * (4 if is_padded else 1))


def screened(drop_in: Callable[..., Any], is_large: Callable[..., Any]) -> Callable[..., Any]:
    """`is_large` takes the call's arguments. It must be quick, since the smallest calls wait for it."""

    def serve(*arguments: Any, **options: Any) -> Any:
        if not is_large(*arguments, **options):
            return None
        token = variant.set(_Screened)
        try:
            return drop_in(*arguments, **options)
        finally:
            variant.reset(token)

    return serve


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("this call is left to the original")


class _Screened(Interpolation):
    """Raises `ValueError` before any output is written. `docs/switching.md` lists how the drop-ins differ."""

    def zoom(self, x: NDArray[Any], out: NDArray[Any], grid_mode: bool, blur: Any = None) -> NDArray[Any]:
        m, is_spline = max(out.shape), self.order > 1
        # Enough rows must share each table, unless a long axis needs none.
        rows = MIN_ROWS * (4 if blur and is_spline else 1)
        _require(not self.order or out.size >= rows * m or (is_spline and not blur and m >= 8 * LONG_AXIS))
        _require((self.prefilter or not is_spline) and (not blur or out.dtype.kind == "f"))
        if is_spline and self.mode in ("grid-wrap", "grid-constant"):
            # The padded copies would dwarf a short axis.
            _require(all(n == m or n >= 64 for n, m in zip(x.shape, out.shape, strict=True)))
        if self.mode in ("constant", "wrap"):
            # SciPy's rounding may put the last sample outside.
            _require(all((m - 1) * zoom_step(False, n, m) <= n - 1 for n, m in zip(x.shape, out.shape, strict=True)))
        return self._matching(x, out).zoom(x, out, grid_mode, blur)

    def by_matrix(self, x: NDArray[Any], linear: Any, shifts: Any, out: NDArray[Any], axes: Any = None) -> NDArray[Any]:
        lengths, size = ([array.shape[axis] for axis in axes or range(x.ndim)] for array in (x, out))
        self._require_fast_warp(x, size)
        if self.mode == "constant":
            grid = np.ix_(*[np.arange(0.125, 1, 0.25) * m for m in size])
            _require(_is_largely_inside(affine_positions(linear, shifts, grid), lengths))
            _require(not any(_grazes(*line, size) for line in zip(linear, shifts, lengths, strict=True)))
        return self._matching(x, out).by_matrix(x, linear, shifts, out, axes)

    def by_rule(self, x: NDArray[Any], rule: Any, out: NDArray[Any], axes: Any = None) -> NDArray[Any]:
        raise ValueError("positions from NumPy are slower than SciPy's")

    def at(self, x: NDArray[Any], coordinates: NDArray[Any], out: NDArray[Any]) -> NDArray[Any]:
        self._require_fast_warp(x, out.shape[-x.ndim :])
        if self.mode == "constant":
            _require(_is_largely_inside(coordinates.reshape(x.ndim, -1)[:, :: out.size // 251], x.shape))
            for row, n in zip(coordinates, x.shape, strict=True):
                _require(
                    not self.order or not (((row < 0) & (row > -1e-8)) | ((row > n - 1) & (row < n - 1 + 1e-8))).any()
                )
        _require(-1e6 < coordinates.min() <= coordinates.max() < 1e6)
        return self._matching(x, out).at(x, coordinates, out)

    def _require_fast_warp(self, x: NDArray[Any], size: Any) -> None:
        _require(self.mode != "wrap" and len(size) > 1 and min(size) >= 16 and x.size >= 64 * max(x.shape))
        # SciPy pads by 12 samples, in which a higher order does not settle.
        _require(self.order < 4 or self.mode not in ("nearest", "grid-constant"))

    def _matching(self, x: NDArray[Any], out: NDArray[Any]) -> Interpolation:
        types = {x.dtype, out.dtype}
        _require(types <= _TYPES and np.isfinite(self.cval) and (not self.order or np.dtype(bool) not in types))
        _require(not self.cval or x.dtype.kind == "f" or self.mode != "grid-constant")
        if self.order > 1:
            # SciPy's spline is approximate at the ends of a short axis, and on wide integers its padding shows.
            _require(self.mode not in ("reflect", "grid-mirror") or min(x.shape) >= 14)
            _require(out.dtype.kind == "f" or out.itemsize <= 2)
        _require(not self.order or is_finite(x))
        return Interpolation(*self)


def _is_largely_inside(positions: Any, lengths: Any) -> bool:
    """SciPy spends almost no time on a position outside."""
    inside: Any = True
    for row, n in zip(positions, lengths, strict=True):
        inside = inside & (row >= 0) & (row <= n - 1)
    return bool(inside.mean() > 0.4)


def _grazes(row: NDArray[Any], shift: float, n: int, size: list[int]) -> bool:
    """Whether rounding decides if some output is inside the source, on the axis that this row of a matrix gives."""
    if not (np.append(row, shift) * 1024 % 1).any():
        return False
    # Each line of outputs along axis k is tested where it comes nearest to an end.
    k, ends = int(np.abs(row).argmax()), np.array([0, n - 1])
    grid = np.indices([1 if j == k else m for j, m in enumerate(size)], sparse=True)
    gaps = ends - affine_positions(row[None], np.array([shift]), grid)[0][..., None]
    gaps -= np.rint(gaps / (row[k] or 1)).clip(0, size[k] - 1) * row[k]
    # With no shift, the first output is exactly on the first sample.
    return bool((np.abs(gaps) < 1e-8).sum() > (shift == 0))
