"""`upfirdn2d`: upsample, filter and downsample two axes."""

from collections.abc import Sequence
from typing import Any

from .._kinds.apply import apply
from .._ops.upfirdn import Upfirdn


def upfirdn2d(
    x: Any,
    f: Any,
    up: int | Sequence[int] = 1,
    down: int | Sequence[int] = 1,
    padding: int | Sequence[Sequence[int]] = 0,
    *,
    flip: bool = False,
    gain: float = 1.0,
    axes: Sequence[int] | str | None = None,
    out: Any = None,
    threads: int | None = None,
    backend: str | None = None,
) -> Any:
    """Upsample, pad, filter and downsample two axes of a float array.

    On each axis, ``up - 1`` zeros follow each sample, zeros pad the ends, `f` is convolved
    wherever it fits whole, and every `down`-th sample is kept. The length is
    ``(n * up + before + after - taps) // down + 1``.

    Parameters
    ----------
    x
        float16, bfloat16, float32, float64, complex64 or complex128.
    f
        A 2-D filter, a 1-D one for both axes, or a tuple ``(vertical, horizontal)`` of 1-D ones.
    up, down
        An integer, or ``(vertical, horizontal)``.
    padding
        An integer, or ``((top, bottom), (left, right))``. A negative pad crops.
    flip
        Correlate instead of convolving.
    gain
        Multiplies the result.
    axes, out, threads, backend
        As for `resize`.

    Examples
    --------
    >>> import numpy as np, fastresample as fr
    >>> fr.upfirdn2d(np.array([[1.0, 2.0]]), ([1], [1, 1]), up=(1, 2), padding=((0, 0), (1, 0)))
    array([[1., 1., 2., 2.]])
    """
    return apply(Upfirdn(up, down, padding, flip, gain, axes), x, (f,), out, threads, backend)
