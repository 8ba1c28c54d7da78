"""upfirdn2d filters that are given as tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from .._arrays.filters import leave_filter
from .._arrays.torch import TorchTensor, needs_derivative
from .._ops.upfirdn import Filter, check_filter_shape, refuse_gradient


def check(f: torch.Tensor) -> None:
    refuse_gradient(needs_derivative(f))
    if f.is_complex():
        raise TypeError(f"f has type {f.dtype}: give real numbers")
    check_filter_shape(f.shape)


def read(f: torch.Tensor) -> Filter:
    return Filter(tuple(f.shape), np.array(f.tolist(), np.float64).tobytes())


def settle(f: Any, x: TorchTensor, backend: str | None) -> Any:
    """Any of an operation's filters, in a form that can be planned."""
    if not isinstance(f, torch.Tensor):
        return f
    # The memory of these holds other numbers than their taps.
    is_encoded = f.is_neg() or f.is_quantized
    return (not (f.is_cpu or is_encoded) and leave_filter(TorchTensor(f), x, backend)) or read(f)
