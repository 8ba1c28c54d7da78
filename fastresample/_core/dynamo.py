"""Keeps Dynamo out of our code. It traces every Python frame under a compiled function, even a registered kernel's."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])


def untraced(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with Dynamo kept out of it and of all that it calls."""
    torch = import_module("torch")
    frames = torch._C._dynamo.eval_frame
    if not hasattr(frames, "set_code_exec_strategy"):
        # The oldest versions of torch that we support lack this function.
        return torch.compiler.disable(function)  # type: ignore[no-any-return]
    # Unlike `torch.compiler.disable`, this neither imports Dynamo, which takes seconds, nor adds to each call.
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    function._torchdynamo_disable = True  # type: ignore[attr-defined]
    return function


def outside_graphs(function: _Function) -> _Function:
    """Decorates work that no torch graph can hold. `torch.compile` breaks its graph there, and `jit.trace` raises."""

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            return torch.compiler.disable(function)(*arguments, **options)
        if torch is not None and torch._C._is_tracing():
            raise TypeError("torch.jit.trace would store a Preprocessor's result as a constant: call it before tracing")
        return function(*arguments, **options)

    return cast(_Function, call)
