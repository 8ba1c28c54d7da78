"""Defines `patch`. Each library has a module here, whose ``installed()`` context routes its calls to us."""

from __future__ import annotations

import logging  # noqa: F401 (see the fork hooks)
import os
import threading
from collections import Counter
from contextlib import ExitStack
from importlib import import_module
from importlib.util import find_spec

#: The import name of each library.
_LIBRARIES = {
    "torch": "torch",
    "pillow": "PIL",
    "opencv": "cv2",
    "torchvision": "torchvision",
    "transformers": "transformers",
}

_lock = threading.RLock()
_ref_counts: Counter[str] = Counter()
_installed = {name: ExitStack() for name in _LIBRARIES}

if hasattr(os, "register_at_fork"):
    # A fork waits for `patch`, so that no child gets a held lock or a half-imported library. Hooks run in reverse
    # order, and this one must run before logging's takes a lock that those imports need.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class Patch:
    """A library stays patched until each patch that names it is undone."""

    def __init__(self) -> None:
        self._names: list[str] = []

    def _hold(self, name: str) -> None:
        if not _ref_counts[name]:
            _installed[name].enter_context(import_module(f".{name}", __name__).installed())
        _ref_counts[name] += 1
        self._names.append(name)

    def undo(self) -> None:
        """Removes this patch. A second call does nothing."""
        with _lock:
            while self._names:
                name = self._names.pop()
                _ref_counts[name] -= 1
                if not _ref_counts[name]:
                    _installed[name].close()

    def __enter__(self) -> Patch:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()


def patch(*names: str) -> Patch:
    """From now on, serve the resizes of ``"torch"``, ``"pillow"`` and ``"opencv"`` in this process.

    With no names, every library that is installed is patched. A call that we cannot serve goes to the original.
    The result has ``undo()``, and is a context manager.
    """
    for name in names:
        if not isinstance(name, str) or name not in _LIBRARIES:
            raise ValueError(f"patch({name!r}): each argument is one of {', '.join(map(repr, _LIBRARIES))}")
    result = Patch()
    with _lock, ExitStack() as on_failure:
        on_failure.callback(result.undo)
        # torch comes first, so that the other patches can be hidden from its compiler.
        for name, module in _LIBRARIES.items():
            if name in names or (not names and find_spec(module)):
                result._hold(name)
        on_failure.pop_all()
    return result
