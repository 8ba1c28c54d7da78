"""Class ids, on our own convention's geometry: each output is the id with the most weight."""

from __future__ import annotations

import math

from ...._core.dtypes import INTEGERS
from ....plan import Plan, Vote
from ..request import Convention, Request
from . import ours

# Sums of float32 are good to the first for a few taps. Where one tap weighs little more, sums must be float64.
_TIE, _FINE_TIE, _MAX_COARSE_TAPS = 1e-6, 1e-12, 4096


def plan(request: Request) -> Plan:
    axes = request.changed_axes()
    if not axes or request.copies:
        return ours.plan(request)
    tables = [ours.weights_of(request, axis) for axis in axes]
    tie = _TIE if math.prod(table.width for table in tables) <= _MAX_COARSE_TAPS else _FINE_TIE
    passes = tuple(table.as_pass("float64", "float64") for table in tables)
    return Vote(request.source.shape, request.shape, request.dtype.replace("bool", "uint8"), passes, tie)


def _check(request: Request) -> None:
    if request.source_dtype not in (*INTEGERS, "bool") or request.source.quantized:
        raise TypeError(f"x has type {request.source_dtype}, but ids are integers or bools: convert it, or use resize")


METHODS = ("nearest", "nearest-exact", "linear", "area", "box")
CONVENTION = Convention(
    plan,
    METHODS,
    ours.CONVENTION.scaled_length,
    frozenset(("antialias", "align_corners", "box", "border", "any type", "vote")),
    antialias=True,
    check=_check,
)
