"""The handler for `Quantized`."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._arrays import wrap
from .._core.frozen import freeze
from .._quantized import Quantized
from .plain import parsed
from .stored import compute_or_defer


def apply(operation: Any, x: Quantized, operands: tuple[Any, ...], *rest: Any) -> Any:
    operation, operands = parsed(operation, operands)
    array = wrap(x)
    result = compute_or_defer(with_stored_fill(operation, x.scale, x.zero_point), array, operands, *rest)
    return replace(x, values=result) if array.lazy else result


def with_stored_fill(operation: Any, scale: float, zero_point: int) -> Any:
    """Quantizes a constant border's `fill`, which the caller gives as a real value."""
    fill = getattr(operation, "fill", 0)
    # A warp uses its fill under any border, for positions that have no sample.
    is_used = "constant" in np.ravel(getattr(operation, "border", ())).tolist() or hasattr(operation, "rank")
    if not is_used or (fill is None and operation.nodata is not None):
        return operation
    return operation._replace(fill=freeze(np.round(np.divide(fill or 0, float(scale))) + int(zero_point)))
