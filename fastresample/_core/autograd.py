# cython: annotation_typing=False
"""Tells whether autograd is tracking a tensor. This imports torch, so it is loaded only once a tensor is seen."""

import torch
from torch._C._functorch import is_batchedtensor, is_legacy_batchedtensor
from torch.autograd import forward_ad


def needs_derivative(x: torch.Tensor) -> bool:
    """Whether autograd is tracking `x`, in reverse mode or forward mode."""
    return (x.requires_grad and torch.is_grad_enabled()) or has_tangent(x)


def has_tangent(x: torch.Tensor) -> bool:
    # A batched tensor cannot answer. The check runs again later, on the tensor that it wraps.
    if forward_ad._current_level < 0 or is_batchedtensor(x) or is_legacy_batchedtensor(x):
        return False
    return forward_ad.unpack_dual(x).tangent is not None  # type: ignore[no-untyped-call]
