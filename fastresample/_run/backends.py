"""Finds the backend for a device, among the entry points of the group ``fastresample.backends``."""

from __future__ import annotations

import warnings
from functools import cache
from typing import TYPE_CHECKING, cast

from .. import _cpu
from ..plan import API_VERSION, Argmax, Backend, Plan, Resample, Vote, Warp

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_GROUP = "fastresample.backends"
_AVAILABLE = "available"
_OPTIONAL_PLANS = ((Vote, "vote", "resize_labels"), (Argmax, "argmax", "resize_argmax"), (Warp, "warp", "a warp"))
CPU = cast(Backend, _cpu)
_HOW_TO_INSTALL = {"cuda": "install the CUDA plugin (`pip install ./plugins/cuda` in fastresample's repository)"}


def choose(name: str | None, device: str) -> Backend:
    """The backend called `name`, or else the one for arrays on `device`."""
    if device == "cpu" and name in (None, "cpu"):
        return CPU
    return _for_device(device) if name is None else _named(name, device)


def has_feature(name: str | None, device: str, feature: str) -> bool:
    return feature in getattr(choose(name, device), "features", ())


def check_features(backend: Backend, plan: Plan) -> None:
    features = getattr(backend, "features", ())
    for kind, feature, function in _OPTIONAL_PLANS:
        if isinstance(plan, kind) and feature not in features:
            raise ValueError(f"the backend lacks {feature}, which {function} needs: run it on the CPU's own backend")
    if isinstance(plan, Warp) and "full_warp" not in features and _is_full(plan):
        raise ValueError("the backend lacks full_warp: give it one matrix or grid, with antialias=False and a border")
    nodata = plan.nodata if isinstance(plan, (Resample, Warp)) else None
    if nodata and nodata.exact is not None and "exact_nodata" not in features:
        raise ValueError(
            f"the backend lacks exact_nodata, which nodata={nodata.exact} needs: give nodata={nodata.value}"
        )
    if nodata and nodata.least != 0.5 - 1e-6 and "min_valid" not in features:
        raise ValueError("the backend lacks min_valid: leave that option out")


def _is_full(plan: Warp) -> bool:
    has_fields = plan.max_steps != (1, 1) or plan.stack_axis is not None or plan.is_displaced or plan.nodata
    has_axes = any(line.border is None or line.normalised for line in plan.axes)
    return bool(has_fields or has_axes or plan.mode != "sum" or plan.beyond == "half")


def backends() -> dict[str, str]:
    """Each backend's name and status: ``"available"``, or ``"unavailable: "`` and the reason.

    This imports every installed plugin.

    Examples
    --------
    >>> import fastresample as fr
    >>> fr.backends()["cpu"]
    'available'
    """
    return {name: _load(name)[1] for name in _names()}


def _named(name: str, device: str) -> Backend:
    if not isinstance(name, str):
        raise TypeError(f"backend={name!r} must be a name: one of {', '.join(_names())}")
    if name not in _names():
        hint = f", or {_HOW_TO_INSTALL[name]}" if name in _HOW_TO_INSTALL else ""
        raise ValueError(f"backend={name!r} is not installed: use one of {', '.join(_names())}{hint}")
    backend, status = _load(name)
    if backend is None or status != _AVAILABLE:
        raise ValueError(f"backend={name!r} is {status}")
    if backend.device != device:
        raise ValueError(
            f"backend={name!r} takes arrays on {backend.device}, but x is on {device}: move x, or leave backend out"
        )
    return backend


@cache
def _for_device(device: str) -> Backend:
    reasons = []
    # The backend that is named after the device comes first, so the others are seldom imported.
    for name in sorted(_names(), key=lambda name: name != device):
        backend, status = _load(name)
        serves = name == device if backend is None else backend.device == device
        if serves and backend is not None and status == _AVAILABLE:
            return backend
        if serves:
            reasons.append(f"backend {name!r} is {status}")
    if reasons:
        raise ValueError(f"x is on {device}, but {'; '.join(reasons)}. Fix that, or move x to the CPU")
    remedy = _HOW_TO_INSTALL.get(device, "install a plugin for it")
    raise ValueError(f"x is on {device}, which no installed backend serves: {remedy}, or move x to the CPU")


def _names() -> list[str]:
    return ["cpu", *sorted(_entry_points())]


@cache
def _entry_points() -> dict[str, EntryPoint]:
    """The entry point of every backend but the CPU's, which must work with no package metadata."""
    from importlib.metadata import entry_points  # It takes longer to import than this whole package.

    found: dict[str, EntryPoint] = {}
    for entry in entry_points(group=_GROUP):
        holder = _cpu.__name__ if entry.name == "cpu" else found.setdefault(entry.name, entry).value
        if holder != entry.value:
            _warn(f"backend {entry.name!r} is registered twice: using {holder}, and ignoring {entry.value}")
    return found


@cache
def _load(name: str) -> tuple[Backend | None, str]:
    """The backend, or None if it is broken, and its status."""
    if name == "cpu":
        return CPU, _AVAILABLE
    entry = _entry_points()[name]
    try:
        backend = entry.load()
        fault = _incompatibility(backend)
        if fault is None:
            reason = backend.unavailable()
            return backend, _AVAILABLE if reason is None else f"unavailable: {reason}"
    except Exception as error:
        fault = f"{entry.value} failed to load ({type(error).__name__}: {error})"
    _warn(f"backend {name!r} is unavailable: {fault}")
    return None, f"unavailable: {fault}"


def _incompatibility(backend: Backend) -> str | None:
    if backend.api_version != API_VERSION:
        outdated = "fastresample" if backend.api_version > API_VERSION else "the plugin"
        return f"it was written for version {backend.api_version} of plans, not {API_VERSION}: upgrade {outdated}"
    missing = [member for member in ("device", "unavailable", "prepare") if not hasattr(backend, member)]
    return f"it lacks {' and '.join(missing)}" if missing else None


def _warn(message: str) -> None:
    warnings.warn(f"fastresample: {message}", RuntimeWarning, stacklevel=2)
