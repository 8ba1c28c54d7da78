"""`resize_labels` and `resize_argmax`."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._kinds.apply import apply
from .._ops.argmax import ResizeArgmax
from .._ops.labels import Labels, LabelsBoxes
from .._ops.resize.boxes import is_stack


def resize_labels(
    x: Any,
    size: Sequence[int] | Mapping[Any, int] | int | None = None,
    method: str = "linear",
    *,
    scale: Sequence[float] | Mapping[Any, float] | float | None = None,
    axes: Sequence[int | str] | int | str | None = None,
    antialias: bool | None = None,
    align_corners: bool = False,
    box: Any = None,
    window: Sequence[slice] | slice | None = None,
    border: Sequence[str | None] | Mapping[Any, str] | str | None = None,
    fill: int = 0,
    out: Any = None,
    threads: int | None = None,
    backend: str | None = None,
) -> Any:
    """Resize class ids: each output is the id with the most weight under the filter, and the smallest on a tie.

    `x` holds integers or bools. ``area`` is a majority vote that counts partial cells, and ``linear`` gives smooth
    outlines; ``box`` and the nearests work too. The other arguments are those of `resize`.

    Examples
    --------
    >>> import numpy as np, fastresample as fr
    >>> fr.resize_labels(np.array([7, 7, 2, 9, 4, 4]), 2, "area").tolist()
    [7, 4]
    """
    kind, stack, box = (LabelsBoxes, (box,), None) if box is not None and is_stack(box) else (Labels, (), box)
    options = kind(size, method, scale, axes, antialias, align_corners, box, window, border, fill)
    return apply(options, x, stack, out, threads, backend)


def resize_argmax(
    x: Any,
    size: Sequence[int] | Mapping[Any, int] | int | None = None,
    method: str = "linear",
    *,
    scale: Sequence[float] | Mapping[Any, float] | float | None = None,
    axes: Sequence[int | str] | int | str | None = None,
    class_axis: int | str | None = None,
    like: str | None = None,
    antialias: bool | None = None,
    align_corners: bool = False,
    box: Sequence[Sequence[float]] | None = None,
    window: Sequence[slice] | slice | None = None,
    dtype: Any = None,
    out: Any = None,
    threads: int | None = None,
    backend: str | None = None,
) -> Any:
    """``resize(x, ...).argmax(class_axis)``, without the resized scores ever being stored.

    `class_axis` is by default C, or else the only axis that is not resized. `dtype` is by default `out`'s, or else the
    smallest unsigned type that holds every index. The other arguments are those of `resize`.

    Examples
    --------
    >>> import numpy as np, fastresample as fr
    >>> fr.resize_argmax(np.array([[1.0, 0], [0, 1], [0.8, 0.8]]), 4, axes="CW").tolist()
    [0, 2, 2, 1]
    """
    options = ResizeArgmax(size, method, scale, axes, like, antialias, align_corners, box, window, class_axis, dtype)
    return apply(options, x, (), out, threads, backend)
