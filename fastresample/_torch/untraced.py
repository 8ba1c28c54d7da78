"""Keeps Dynamo out of a call. Importing this imports Dynamo."""

from collections.abc import Callable
from typing import Any

import torch


@torch.compiler.disable  # type: ignore[untyped-decorator]
def untraced(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)
