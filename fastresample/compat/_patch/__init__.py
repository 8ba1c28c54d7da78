"""Defines `patch`. Each library has a module here, whose ``installed()`` context routes its calls to us."""

from __future__ import annotations

import logging  # noqa: F401 (see the fork hooks)
import os
import sys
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
    "scipy": "scipy",
    "skimage": "skimage",
    "transformers": "transformers",
}
#: With no names, `patch` imports these. It covers the others only if the program has imported them.
_DEFAULTS = ("torch", "pillow", "opencv")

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
    """From now on, serve the resampling calls of the named libraries in this process.

    With no names, ``"torch"``, ``"pillow"`` and ``"opencv"`` are patched if they are installed, and ``"torchvision"``,
    ``"scipy"``, ``"skimage"`` and ``"transformers"`` if they are already imported. A call that we cannot serve goes to
    the original. The result has ``undo()``, and is a context manager.
    """
    for name in names:
        if not isinstance(name, str) or name not in _LIBRARIES:
            raise ValueError(f"patch({name!r}): each argument is one of {', '.join(map(repr, _LIBRARIES))}")
    result = Patch()
    with _lock, ExitStack() as on_failure:
        on_failure.callback(result.undo)
        # The choice is made first, since patching one library may import another.
        chosen = names or [
            name
            for name, module in _LIBRARIES.items()
            if sys.modules.get(module) or (name in _DEFAULTS and find_spec(module))
        ]
        # torch comes first, so that the other patches can be hidden from its compiler.
        for name in _LIBRARIES:
            if name in chosen:
                result._hold(name)
        on_failure.pop_all()
    return result
