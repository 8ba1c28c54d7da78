"""Replaces a library's function with a wrapper that tries ours first."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any

from ..._core.dynamo import untraced


@contextmanager
def intercept(owner: Any, name: str, ours: Callable[..., Any]) -> Iterator[None]:
    """Tries `ours` before `owner.name`. The original runs if `ours` returns None or raises an argument error."""
    original, is_serving = getattr(owner, name), True

    def serve(*arguments: Any, **options: Any) -> Any:
        try:
            if is_serving and (result := ours(*arguments, **options)) is not None:
                return result
        except (TypeError, ValueError, OverflowError, MemoryError):
            pass  # `suppress` would add a tenth to the shortest calls.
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


@contextmanager
def intercept_everywhere(*rows: tuple[Any, str, Callable[..., Any]]) -> Iterator[None]:
    """Intercepts each row's function, also in every module that has imported it by name."""
    originals = [getattr(owner, name) for owner, name, _ in rows]
    with ExitStack() as stack:
        for row in rows:
            stack.enter_context(intercept(*row))
        wrappers = [getattr(owner, name) for owner, name, _ in rows]
        stack.callback(_rebind, wrappers, originals)
        _rebind(originals, wrappers)
        yield


def _rebind(old: list[Any], new: list[Any]) -> None:
    replacements = dict(zip(map(id, old), new, strict=True))
    for name, module in sys.modules.copy().items():
        # `vars` and `isinstance` would load a lazy module.
        namespace = object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
        for key, value in namespace.copy().items():
            # A function stays in its own module, where pickle looks for it.
            if id(value) in replacements and value.__module__ != name:
                namespace[key] = replacements[id(value)]
