"""`warp` and `remap`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _arrays
from .._core.frozen import as_options
from .._ops.axes import is_ambiguous
from .._ops.warp import maps
from .._ops.warp.options import NEAREST, WarpOptions, filter_of
from . import warping
from .kinds import stored_fill

_ALPHA = {"LA": "straight", "RGBA": "straight"}


def warp(
    x: Any,
    matrix: Any,
    size: Sequence[int] | None = None,
    method: str = "linear",
    *,
    axes: Sequence[int | str] | str | None = None,
    antialias: bool | None = None,
    border: Sequence[str] | str = "constant",
    fill: Sequence[float] | float = 0,
    window: Sequence[slice] | None = None,
    alpha: str | None = None,
    dtype: Any = None,
    out: Any = None,
    threads: int | None = None,
    backend: str | None = None,
) -> Any:
    """Sample two or three axes where an affine or a perspective map says.

    Parameters
    ----------
    matrix
        Takes an output's indices, in axis order, to its position in the source, where sample k lies at k. It is
        ``(k, k + 1)`` or ``(k + 1, k + 1)``. A stack gives one to each entry of the first axis.
    size
        The result's lengths. By default they are the source's.
    method
        ``nearest``, ``linear``, ``cubic``, ``lanczos3``, ``lanczos4`` or ``spline3``.
    antialias
        Whether an affine map that shrinks is smoothed first. On by default.
    axes, border, fill, window, alpha, dtype, out, threads, backend
        As for `resize`.

    Examples
    --------
    >>> import numpy as np, fastresample as fr
    >>> fr.warp(np.array([[0.0, 10], [20, 30]]), [[0, 1, 0], [1, 0, 0.5]]).tolist()
    [[5.0, 25.0], [5.0, 15.0]]
    """
    if antialias not in (None, False, True):
        raise TypeError(f"antialias={antialias!r} must be True or False")
    matrices, rank = maps.checked(matrix)
    if matrices.ndim == 3 and axes is None and len(getattr(x, "shape", ())) in (rank + 1, rank + 2):
        if is_ambiguous(tuple(x.shape[1:]), rank, size is None):
            raise ValueError(f'x has shape {tuple(x.shape)}, which may be channels-first: say axes="NCHW" or "NHWC"')
        axes = tuple(range(1, rank + 1))
    options = _options(x, size, axes, border, fill, window, alpha, dtype, method, rank)
    array, options = _source(x, options, out)
    by = warping.by_matrix if matrices.ndim == 2 else warping.by_stack
    return _like(
        x, by(array, options, matrices, antialias is None or bool(antialias), out, threads, backend), options, out
    )


def remap(
    x: Any,
    positions: Any,
    method: str = "linear",
    *,
    axes: Sequence[int | str] | str | None = None,
    border: Sequence[str] | str = "constant",
    fill: Sequence[float] | float = 0,
    alpha: str | None = None,
    dtype: Any = None,
    out: Any = None,
    threads: int | None = None,
    backend: str | None = None,
) -> Any:
    """Sample two or three axes at `positions`, of shape ``(*size, k)`` and in axis order. The rest is as for `warp`.

    Examples
    --------
    >>> import numpy as np, fastresample as fr
    >>> fr.remap(np.array([[0.0, 10], [20, 30]]), [[[0.5, 0.5], [1, 0]]]).tolist()
    [[15.0, 20.0]]
    """
    _refuse_gradient("positions", positions)
    places = _arrays.wrap(positions)
    if places.shape[-1:] != (len(places.shape) - 1,) or len(places.shape) not in (3, 4):
        raise ValueError(f"positions has shape {places.shape}: give (height, width, 2) or (depth, height, width, 3)")
    options = _options(x, places.shape[:-1], axes, border, fill, None, alpha, dtype, method, places.shape[-1])
    array, options = _source(x, options, out)
    return _like(x, warping.by_positions(array, options, places, out, threads, backend), options, out)


def _options(
    x: Any, size: Any, axes: Any, border: Any, fill: Any, window: Any, alpha: Any, dtype: Any, method: Any, rank: int
) -> WarpOptions:
    if type(x) is not np.ndarray and _arrays.is_instance(x, "xarray", "DataArray") and isinstance(axes, (list, tuple)):
        axes = [x.dims.index(axis) if axis in x.dims else axis for axis in axes]
    given = as_options(WarpOptions, (size, axes, border, stored_fill(x, border, fill), window, alpha, dtype))
    return WarpOptions(*given, filter_of(method), rank)  # type: ignore[call-arg]


def _refuse_gradient(name: str, x: Any) -> None:
    if _arrays.is_instance(x, "torch", "Tensor"):
        from .._arrays.torch import needs_derivative

        if needs_derivative(x):
            raise ValueError(f"{name} requires a gradient, but a warp has none: pass {name}.detach()")


def _source(x: Any, options: WarpOptions, out: Any) -> tuple[_arrays.Array, WarpOptions]:
    if type(x) is not np.ndarray:
        _refuse_gradient("x", x)
        if _arrays.is_instance(x, "numpy.ma", "MaskedArray"):
            raise TypeError("x is a masked array, and a warp would lose its mask: give x.filled(np.nan) in floats")
        if _arrays.is_instance(x, "xarray", "DataArray"):
            from .labelled import samples_of

            x = samples_of(x)
        if _arrays.is_instance(x, "PIL.Image", "Image") and options.filter != NEAREST:
            from .._arrays.pillow import with_key_as_alpha

            x = with_key_as_alpha(x)
    array: Any = _arrays.wrap(x)
    if not array.in_memory and _arrays.is_instance(x, "PIL.Image", "Image"):
        options = options._replace(
            axes=options.axes or "HWC"[: len(array.shape)], alpha=options.alpha or _ALPHA.get(x.mode)
        )
        options = options._replace(filter=NEAREST) if x.mode in ("1", "P", "PA") else options
        if out is None and not isinstance(options.fill, tuple):
            array.choose_bands(padded=True)
    elif not array.in_memory and options.filter == NEAREST:
        # A copy mixes no fill value in.
        array.fills = []
    return array, options


def _like(x: Any, result: Any, options: WarpOptions, out: Any) -> Any:
    if out is not None or type(x) is np.ndarray or not _arrays.is_instance(x, "xarray", "DataArray"):
        return result
    from .labelled import warped_like

    return warped_like(x, result, options.axes_of(x.shape)[0])
