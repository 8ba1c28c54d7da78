"""`warp` and `remap`."""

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
    options = Warp(size, axes, border, fill, window, alpha, dtype, method, antialias)
    return apply(options, x, (matrix,), out, threads, backend)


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
    options = Warp(None, axes, border, fill, None, alpha, dtype, method, None, "positions")
    return apply(options, x, (positions,), out, threads, backend)
