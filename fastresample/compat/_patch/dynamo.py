"""Dynamo traces every Python frame that starts under a compiled function, even a registered kernel's."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any


def untraced(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with Dynamo kept out of it and of all that it calls."""
    torch = import_module("torch")
    frames = torch._C._dynamo.eval_frame
    if not hasattr(frames, "set_code_exec_strategy"):
        # The oldest versions of torch that we support lack it.
        return torch.compiler.disable(function)  # type: ignore[no-any-return]
    # Unlike `torch.compiler.disable`, this neither imports Dynamo, which takes seconds, nor adds to each call.
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    function._torchdynamo_disable = True  # type: ignore[attr-defined]
    return function
