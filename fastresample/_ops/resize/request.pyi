from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from ..._core.operation import Task, Window
from ..._core.source import Source
from ..._tables.axis import Axis
from ...plan import Pass, Plan, Resample

class Convention:
    plan: Callable[[Request], Plan]
    methods: dict[str, None]
    scaled_length: Callable[[int, float], int]
    check: Callable[[Request], None] | None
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

class Request(Task):
    convention: Convention
    source: Source
    source_dtype: str
    axes: list[Axis]
    indices: tuple[int, ...]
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
    min_valid: float
    fill: tuple[Any, ...]
    filter: str
    reads_outside: bool
    def step_of(self, axis: Axis) -> float: ...
    def widening_of(self, axis: Axis) -> float: ...
    def first_centre(self, axis: Axis) -> float: ...
    def changed_axes(self) -> list[Axis]: ...
    def require_axes(self, like: str, counts: tuple[int, ...]) -> None: ...
    def require_type(self, like: str, types: tuple[str, ...], option: str = ...) -> None: ...
    def plan(self, window: Window | None = None) -> tuple[Any, Plan]: ...
    def resample(self, working: str, passes: list[Pass], summation: str = ..., rounding: str = ...) -> Resample: ...
    def select(self, indices: dict[int, NDArray[Any]]) -> Plan: ...

def working_type(source: str, result: str) -> str: ...
