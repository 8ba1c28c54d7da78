from collections.abc import Callable, Iterable, Mapping
from typing import Any

from numpy.typing import NDArray

from ..._core.operation import Region, Source
from ..._tables.axis import Axis
from ...plan import Pass, Plan, Resample

class Convention:
    plan: Callable[[Request], Plan]
    methods: tuple[str, ...]
    scaled_length: Callable[[int, float], int]
    options: frozenset[str]
    antialias: bool
    def __init__(
        self,
        plan: Callable[[Request], Plan],
        methods: tuple[str, ...],
        scaled_length: Callable[[int, float], int],
        options: frozenset[str] = ...,
        antialias: bool = False,
        check: Callable[[Request], None] | None = None,
    ) -> None: ...

class Request:
    convention: Convention
    source: Source
    source_dtype: str
    shape: tuple[int, ...]
    dtype: str
    axes: tuple[Axis, ...]
    axis_count: int
    method: str
    copies: bool
    antialias: bool
    align_corners: bool
    channel_axis: int | None
    channels: int
    alpha: str | None
    linear_light: bool
    nodata: float | None
    def __init__(self, convention: Convention, source: Source, spans: list[tuple[Any, ...]], *choices: Any) -> None: ...
    def plan(self) -> tuple[Region, Plan]: ...
    def plan_window(self, window: Mapping[int, tuple[int, int]]) -> tuple[tuple[slice, ...], Plan]: ...
    def resample(self, working: str, passes: Iterable[Pass], **choices: Any) -> Resample: ...
    def select(self, indices: dict[int, NDArray[Any]]) -> Plan: ...

def working_type(source: str, result: str) -> str: ...
