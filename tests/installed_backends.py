"""Installs backends for one test, in place of any that this environment has."""

import importlib.metadata
import itertools
import sys
from contextlib import contextmanager

import pytest

from fastresample._run import backends, cache

_PREFIX = "test_plugin_"
_numbers = itertools.count()


def _forget():
    importlib.invalidate_caches()
    backends._entry_points.cache_clear()
    backends._load.cache_clear()
    backends._for_device.cache_clear()
    cache.forget_calls()


@contextmanager
def in_place_of_the_cpu(backend):
    """`backend` gets every call on the CPU. No cached job crosses in or out."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backends, "CPU", backend)
        cache.forget_calls()
        try:
            yield
        finally:
            cache.forget_calls()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """``install(name, source)`` puts a distribution first on the path, and returns its module's name."""
    installed, find = [], importlib.metadata.entry_points

    def install(name, source):
        module = f"{_PREFIX}{next(_numbers)}"
        metadata = tmp_path / module / f"{module}-1.dist-info"
        metadata.mkdir(parents=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[fastresample.backends]\n{name} = {module}\n")
        (metadata.parent / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(metadata.parent)
        installed.append(module)
        _forget()
        return module

    monkeypatch.setattr(
        importlib.metadata, "entry_points", lambda **by: [e for e in find(**by) if e.value in installed]
    )
    _forget()
    yield install
    for module in installed:
        sys.modules.pop(module, None)
    _forget()
