"""A checked resize call, as a convention sees it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _tables
from ._axis import Axis
from ._dtypes import FLOATS
from ._operation import Region, Source
from .plan import Pass, Plan, Resample, Select


@dataclass(slots=True)
class Request:
    """`axes` are in ascending order; `shape` and `dtype` are the result's."""

    convention: Convention
    source: Source
    shape: tuple[int, ...]
    dtype: str
    axes: tuple[Axis, ...]
    method: str
    antialias: bool = False
    align_corners: bool = False
    channel_axis: int | None = None
    alpha: str | None = None
    linear_light: bool = False
    nodata: float | None = None

    def __post_init__(self) -> None:
        if self.convention.check:
            self.convention.check(self)

    @property
    def copies(self) -> bool:
        return self.method in ("nearest", "nearest-exact")

    @property
    def channels(self) -> int:
        return 1 if self.channel_axis is None else self.shape[self.channel_axis]

    def plan(self) -> tuple[Region, Plan]:
        plan = self.convention.plan(self)
        for axis in self.axes:
            if axis.box or axis.stop - axis.start < axis.m:
                return _tables.crop(plan, {axis.index: (axis.start, axis.stop) for axis in self.axes})
        return None, plan

    def resample(self, working: str, passes: Iterable[Pass], **choices: Any) -> Resample:
        """A plan for this request. An axis with no pass is copied."""
        return Resample(self.source.shape, self.shape, self.source.dtype, self.dtype, working, tuple(passes), **choices)

    def select(self, indices: Mapping[int, NDArray[Any]]) -> Plan:
        """A plan that copies the samples at `indices`. An axis that has none is copied whole."""
        chosen = {axis: index.astype(np.int32, copy=False) for axis, index in indices.items()}
        if self.dtype == self.source.dtype:
            return Select(self.source.shape, self.shape, self.source.item_size, chosen)
        working = working_type(self.source.dtype, self.dtype)
        return self.resample(working, [Pass(axis, _tables.unit(chosen[axis], working), working) for axis in chosen])


@dataclass(slots=True, frozen=True)
class Convention:
    """One library's way to resize."""

    plan: Callable[[Request], Plan]
    methods: tuple[str, ...]
    #: The output length for an input length and a scale.
    scaled_length: Callable[[int, float], int]
    #: Which of antialias, align_corners, box, alpha, linear_light, nodata and dtype it takes.
    #: "size and scale" lets the two stand together.
    options: frozenset[str] = frozenset()
    antialias: bool = False
    #: Refuses what the library lacks, as soon as a request is made: a lazy array is planned much later.
    check: Callable[[Request], None] | None = None


_FITS_FLOAT32 = frozenset(("uint8", "int8", "uint16", "int16", *FLOATS)) - {"float64"}


def working_type(source: str, result: str) -> str:
    """The narrower float type that holds every value of both types."""
    return "float32" if source in _FITS_FLOAT32 and result in _FITS_FLOAT32 else "float64"
