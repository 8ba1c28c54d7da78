"""The row for torch tensors: gradients, compilation and tensor subclasses.

Dynamo traces the function here, and is told to put what it calls into its graph as it is. Telling it so imports
Dynamo, which takes seconds, so that waits until it is the one running.
"""

from __future__ import annotations

from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from . import entry


def apply(operation: Any, x: torch.Tensor, operands: tuple[Any, ...], out: Any, threads: Any, backend: Any) -> Any:
    if is_dynamo_compiling():
        from . import in_graph

        return in_graph.apply(type(operation).operator_name, tuple(operation), x, operands, out, threads, backend)
    return entry.apply(operation, x, operands, out, threads, backend)
