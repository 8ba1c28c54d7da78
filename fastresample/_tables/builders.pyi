from typing import Any

from numpy.typing import NDArray

from .axis import Axis
from .table import Table

def filtered(axis: Axis, method: str, first_centre: float, step: float, widening: float) -> Table: ...
def overlaps(axis: Axis, origin: float, step: float) -> Table: ...
def given(axis: Axis, first: NDArray[Any], weights: NDArray[Any]) -> Table: ...
