"""`resize_labels`: a resize on our own convention's geometry, in which each output is the id with the most weight."""

import math
from typing import Any, NamedTuple

from .._core.operation import Task, public_operation
from .._core.source import Source
from ..plan import Plan, Vote
from .resize.boxes import WithBoxes
from .resize.checks import check_ids
from .resize.conventions import ours
from .resize.options import Resize
from .resize.request import Convention, Request

# Weights within _TIE of each other tie. Past _MAX_COARSE_TAPS one tap weighs little more, so _FINE_TIE is used.
_TIE, _FINE_TIE, _MAX_COARSE_TAPS = 1e-6, 1e-12, 4096


@public_operation("resize_labels")
class Labels(NamedTuple):
    size: Any
    method: Any = "linear"
    scale: Any = None
    axes: Any = None
    antialias: Any = None
    align_corners: Any = False
    box: Any = None
    window: Any = None
    border: Any = None
    fill: Any = 0

    @property
    def dtype(self) -> None:
        return None

    def resolve(self, source: Source) -> Task:
        return Resize(like=_CONVENTION, **self._asdict()).resolve(source)


@public_operation("resize_labels_boxes")
class LabelsBoxes(WithBoxes, Labels):
    single = Labels


def _plan(request: Request) -> Plan:
    axes = request.changed_axes()
    if not axes or request.copies:
        return ours.plan(request)
    tables = [ours.weights_of(request, axis) for axis in axes]
    tie = _TIE if math.prod(table.width for table in tables) <= _MAX_COARSE_TAPS else _FINE_TIE
    passes = tuple(table.as_pass("float64", "float64") for table in tables)
    return Vote(request.source.shape, request.shape, request.dtype.replace("bool", "uint8"), passes, tie)


_CONVENTION = Convention(
    _plan,
    ("nearest", "nearest-exact", "linear", "area", "box"),
    ours.CONVENTION.scaled_length,
    frozenset(("antialias", "align_corners", "box", "border", "any type", "vote")),
    antialias=True,
    check=lambda request: check_ids(request.source, "resize"),
)
