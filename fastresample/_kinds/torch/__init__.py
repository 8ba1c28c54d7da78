"""The handler for torch tensors: gradients, compilation and tensor subclasses.

Dynamo traces `apply`, and `in_graph` tells it to put the rest of the call into its graph untraced. That module imports
Dynamo, which takes seconds, so it is imported only while Dynamo is running.
"""

from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from . import entry


def apply(operation: Any, x: torch.Tensor, operands: tuple[Any, ...], out: Any, threads: Any, backend: Any) -> Any:
    if is_dynamo_compiling():
        from . import in_graph

        return in_graph.apply(type(operation).operator_name, tuple(operation), x, operands, out, threads, backend)
    return entry.apply(operation, x, operands, out, threads, backend)
