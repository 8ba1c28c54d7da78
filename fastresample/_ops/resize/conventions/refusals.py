"""Errors for what a library cannot do."""

from __future__ import annotations

from collections.abc import Sequence

from ..request import Request


def require_axes(request: Request, like: str, counts: Sequence[int]) -> None:
    if request.axis_count not in counts:
        widened = " with antialias=True" if request.antialias and not request.convention.antialias else ""
        raise ValueError(
            f"like={like!r} has method={request.method!r}{widened} on {' or '.join(map(str, counts))} axes, "
            f"not on {request.axis_count}: change size= and axes=, or drop like="
        )


def require_type(request: Request, like: str, types: Sequence[str], option: str = "method={method!r}") -> None:
    """Nearest only copies, so it takes every type."""
    if request.source_dtype not in types and not request.copies:
        option = option.format(method=request.method, count=request.axis_count)
        raise TypeError(
            f"x has type {request.source_dtype}, for which like={like!r} has no "
            f"{option}: convert x to {' or '.join(types)}, or drop like="
        )
