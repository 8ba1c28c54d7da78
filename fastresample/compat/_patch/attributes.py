"""Replaces a library's function with a wrapper that tries ours first."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..._core.dynamo import untraced


@contextmanager
def intercept(owner: Any, name: str, ours: Callable[..., Any]) -> Iterator[None]:
    """Tries `ours` before `owner.name`. The original runs if `ours` returns None or raises an argument error."""
    original, is_serving = getattr(owner, name), True

    def serve(*arguments: Any, **options: Any) -> Any:
        with suppress(TypeError, ValueError, OverflowError, MemoryError):
            if is_serving and (result := ours(*arguments, **options)) is not None:
                return result
        return original(*arguments, **options)

    def serve_before_torch(*arguments: Any, **options: Any) -> Any:
        """The program had not imported torch when it patched, but may have since."""
        return (untraced(serve) if "torch._dynamo" in sys.modules else serve)(*arguments, **options)

    wrapper = functools.wraps(original)(untraced(serve) if "torch" in sys.modules else serve_before_torch)
    # Pickle finds a function by its module and name.
    wrapper.__module__ = getattr(owner, "__module__", owner.__name__)
    setattr(owner, name, wrapper)
    try:
        yield
    finally:
        # Code that imported the wrapper by name, or wrapped it in turn, still holds it.
        is_serving = False
        if getattr(owner, name) is wrapper:
            setattr(owner, name, original)
