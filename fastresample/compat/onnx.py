"""ONNX's Resize operator (opset 19) on NumPy arrays. Does not import onnx."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _arrays
from .._core.dtypes import INTEGERS
from .._ops.resize.conventions import onnx
from .._run.executor import run

__all__ = ["resize"]


def resize(
    X: ArrayLike,
    roi: ArrayLike | None = None,
    scales: ArrayLike | None = None,
    sizes: ArrayLike | None = None,
    *,
    antialias: int = 0,
    axes: Sequence[int] | None = None,
    coordinate_transformation_mode: str | bytes = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str | bytes = "stretch",
    mode: str | bytes = "nearest",
    nearest_mode: str | bytes = "round_prefer_floor",
) -> NDArray[Any]:
    """What a Resize node gives for these inputs and attributes, as a C-contiguous array of the type of `X`.

    An input that the node leaves out is None or empty. Names may be bytes, as they are in a model.

    Examples
    --------
    >>> import numpy as np
    >>> resize(np.array([0, 4], np.float32), sizes=[4], mode="linear").tolist()
    [0.0, 1.0, 3.0, 4.0]
    """
    node = onnx.Resize(
        _values("roi", roi, float),
        roi.dtype if isinstance(roi, np.ndarray) and roi.dtype.kind == "f" else None,
        _values("scales", scales, float),
        _values("sizes", sizes, operator.index),
        _values("axes", axes, operator.index),
        _text(mode),
        _text(coordinate_transformation_mode),
        _text(nearest_mode),
        _text(keep_aspect_ratio_policy),
        antialias,
        exclude_outside,
        _number("cubic_coeff_a", cubic_coeff_a),
    )
    x = np.asarray(X)
    try:
        hash(node)
    except TypeError:
        raise TypeError(f"the attributes must be numbers and names, but they are {node[5:]}") from None
    result = np.asarray(run(node, _arrays.wrap(x), None, None, None), order="C")
    if node.crops and result.size:
        fill = _as_stored(_number("extrapolation_value", extrapolation_value), result.dtype)
        for axis in node.changed_axes(x.shape):
            result.swapaxes(0, axis.index)[node.outside(axis)] = fill
    return result


def _values(name: str, values: Any, convert: Callable[[Any], Any]) -> tuple[Any, ...] | None:
    if values is None:
        return None
    try:
        return tuple(map(convert, values.tolist() if isinstance(values, np.ndarray) else values)) or None
    except (TypeError, ValueError):
        kind = "numbers" if convert is float else "integers"
        raise TypeError(f"{name}={values!r} must be a flat sequence of {kind}") from None


def _number(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise TypeError(f"{name}={value!r} must be a number") from None


def _text(name: str | bytes) -> str:
    return name.decode() if isinstance(name, bytes) else name


def _as_stored(value: float, dtype: np.dtype[Any]) -> float:
    """Rounds and saturates `value` for an integer type, as the resampled values are."""
    if dtype.name not in INTEGERS:
        return value
    low, high = INTEGERS[dtype.name]
    return 0 if np.isnan(value) else round(min(max(value, low), high))
