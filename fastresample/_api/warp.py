"""`warp` and `remap`, and their forms for label maps."""

from collections.abc import Sequence
from typing import Any

from .._kinds.apply import apply
from .._ops.warp.operation import Warp


def warp(
    x: Any,
    matrix: Any,
    size: Sequence[int] | None = None,
    method: str = "linear",
    *,
    axes: Sequence[int | str] | str | None = None,
    displacement: Any = None,
    antialias: bool | None = None,
    border: Sequence[str | None] | str | None = "constant",
    fill: Sequence[float] | float | None = None,
    window: Sequence[slice] | None = None,
    alpha: str | None = None,
    nodata: float | None = None,
    min_valid: float = 0.5,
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
        ``(k, k + 1)`` or ``(k + 1, k + 1)``. A stack of matrices gives a stack of results.
    size
        The result's lengths. By default they are the source's.
    method
        ``nearest``, ``linear``, ``cubic``, ``lanczos3``, ``lanczos4`` or ``spline3``.
    displacement
        Offsets in source samples to add to the positions, of shape ``(*lengths, k)``. The field may be coarser than
        the result: it is interpolated linearly, with its corners on the result's.
    antialias
        Widen the filter where the matrix shrinks. On by default.
    border, fill
        What lies past the edge. With ``border=None``, taps outside are dropped, as in `resize` and ITK, and a position
        over half a sample outside gets `fill`. That is by default the missing value, or else 0.
    axes, window, alpha, nodata, min_valid, dtype, out, threads, backend
        As for `resize`.

    Examples
    --------
    >>> import numpy as np, fastresample as fr
    >>> fr.warp(np.array([[0.0, 10], [20, 30]]), [[0, 1, 0], [1, 0, 0.5]]).tolist()
    [[5.0, 25.0], [5.0, 15.0]]
    """
    options = Warp(size, axes, border, fill, window, alpha, dtype, method, antialias, nodata, min_valid)
    return apply(options, x, (matrix,) if displacement is None else (matrix, displacement), out, threads, backend)


def remap(
    x: Any,
    positions: Any,
    method: str = "linear",
    *,
    axes: Sequence[int | str] | str | None = None,
    antialias: bool = False,
    border: Sequence[str | None] | str | None = "constant",
    fill: Sequence[float] | float | None = None,
    alpha: str | None = None,
    nodata: float | None = None,
    min_valid: float = 0.5,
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
    options = Warp(None, axes, border, fill, None, alpha, dtype, method, antialias, nodata, min_valid, "positions")
    return apply(options, x, (positions,), out, threads, backend)


def warp_labels(
    x: Any,
    matrix: Any,
    size: Sequence[int] | None = None,
    method: str = "linear",
    *,
    axes: Sequence[int | str] | str | None = None,
    displacement: Any = None,
    antialias: bool | None = None,
    border: Sequence[str | None] | str | None = "constant",
    fill: int | None = None,
    window: Sequence[slice] | None = None,
    out: Any = None,
    threads: int | None = None,
    backend: str | None = None,
) -> Any:
    """Warp class ids: each output is the id with the most weight under a linear filter, and the smallest on a tie.

    `x` holds integers or bools, and `method` is ``linear`` or ``nearest``. The rest is as for `warp`.

    Examples
    --------
    >>> import numpy as np, fastresample as fr
    >>> fr.warp_labels(np.array([[1, 9], [9, 9]]), [[1, 0, 0.4], [0, 1, 0.4]], (1, 1)).tolist()
    [[9]]
    """
    options = Warp(size, axes, border, fill, window, None, None, method, antialias, mode="vote")
    return apply(options, x, (matrix,) if displacement is None else (matrix, displacement), out, threads, backend)


def remap_labels(
    x: Any,
    positions: Any,
    method: str = "linear",
    *,
    axes: Sequence[int | str] | str | None = None,
    antialias: bool = False,
    border: Sequence[str | None] | str | None = "constant",
    fill: int | None = None,
    out: Any = None,
    threads: int | None = None,
    backend: str | None = None,
) -> Any:
    """Sample class ids at `positions`, as `warp_labels` does at a matrix's."""
    options = Warp(None, axes, border, fill, None, None, None, method, antialias, map="positions", mode="vote")
    return apply(options, x, (positions,), out, threads, backend)
