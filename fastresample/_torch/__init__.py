"""`resize` and `upfirdn2d` on torch tensors: gradients, compilation and tensor subclasses.

Dynamo traces the two functions here, and is told to put what they call into its graph as it is.
Telling it so imports Dynamo, which takes seconds, so that waits until it is the one running.
"""

from __future__ import annotations

from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from . import entry

__all__ = ["resize", "upfirdn2d"]


def resize(x: torch.Tensor, options: tuple[Any, ...], out: Any, threads: int | None, backend: str | None) -> Any:
    """`options` are the fields of `Resize`, as the caller gave them."""
    if is_dynamo_compiling():
        from . import in_graph

        return in_graph.resize(x, tuple(options), out, threads, backend)
    return entry.resize(x, options, out, threads, backend)


def upfirdn2d(
    x: torch.Tensor, f: Any, options: tuple[Any, ...], out: Any, threads: int | None, backend: str | None
) -> Any:
    """`options` are up, down, padding, flip, gain and axes, as the caller gave them."""
    if is_dynamo_compiling():
        from . import in_graph

        return in_graph.upfirdn2d(x, f, options, out, threads, backend)
    return entry.upfirdn2d(x, f, options, out, threads, backend)
