"""The entry point, marked so that Dynamo does not trace it. AOTAutograd then runs it on fake tensors."""

from typing import Any

import torch

from ..._core.operation import OPERATIONS
from . import entry


@torch.compiler.allow_in_graph  # type: ignore[no-untyped-call,untyped-decorator,unused-ignore]
def apply(name: str, fields: tuple[Any, ...], x: torch.Tensor, operands: tuple[Any, ...], *rest: Any) -> Any:
    """A graph holds only plain values, so the operation is passed as its name and its fields."""
    return entry.apply(OPERATIONS[name](*fields), x, tuple(operands), *rest)
