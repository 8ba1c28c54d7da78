"""Reads operands: matrices, fields, boxes and filters."""

from typing import Any

import numpy as np

from .._arrays import Array
from .._core.frozen import refuse_gradient


def as_array(name: str, value: Any, advice: str) -> Any:
    """`value` as a NumPy array. A tensor stays as it is, since it may be traced or on a device."""
    if hasattr(value, "detach"):
        return value
    refuse_gradient(name, value)
    try:
        return np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths: {advice}") from None


def memory_of(field: Any) -> Any:
    """A bound field as a backend takes it. On a device it is held by its adapter, which keeps it alive."""
    return field.view(None) if isinstance(field, Array) else field
