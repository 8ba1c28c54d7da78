"""Errors for the names that people bring from other libraries."""

from collections.abc import Collection
from typing import Any

#: These other spellings of methods are accepted.
ALIASES = {"bilinear": "linear", "trilinear": "linear", "bicubic": "cubic", "lanczos": "lanczos3"}

_METHODS = {"average": "area", "mean": "area", "bspline": "spline3", "spline": "spline3", "triangle": "linear"}
_ORDERS = ("nearest", "linear", "spline2", "spline3", "spline4", "spline5")
_BORDERS = {
    "SciPy": {
        "nearest": "edge",
        "mirror": "reflect",
        "grid-mirror": "symmetric",
        "grid-wrap": "wrap",
        "grid-constant": "constant",
    },
    "torch": {"zeros": "constant", "border": "edge", "replicate": "edge", "reflection": "reflect", "circular": "wrap"},
}


def unknown_method(given: Any, known: Collection[str], where: str = "") -> Exception:
    """The error for an unknown method. `where` names the call that has only `known`, as in " for a warp"."""
    # The enums of Pillow, torchvision and rasterio have names.
    name = str(getattr(given, "name", given)).lower().replace("_", "-")
    ours = _METHODS.get(name) or ALIASES.get(name, name)
    advice = f"use one of {', '.join(known)}"
    if name in ("mode", "majority"):
        advice = "for a majority vote, use resize_labels with method='area'"
    elif ours in known:
        advice = f"use method={ours!r}"
    elif isinstance(given, int) and given in range(len(_ORDERS)) and _ORDERS[given] in known:
        advice = f"use {_ORDERS[given]!r} for SciPy's order={given}. For another library's number, {advice}"
    return (ValueError if isinstance(given, str) else TypeError)(f"method={given!r} is not known{where}: {advice}")


def unknown_border(given: Any, known: Collection[str | None]) -> Exception:
    for library, names in _BORDERS.items():
        if given in names:
            return ValueError(f"border={given!r} is {library}'s name: use border={names[given]!r}")
    return ValueError(f"border={given!r} is not known: use one of {', '.join(map(repr, known))}")
