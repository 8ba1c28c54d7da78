"""upfirdn2d filters that lie on a device."""

from __future__ import annotations

from typing import cast

from .._core.dtypes import ITEM_SIZES
from .._ops.upfirdn import ResidentFilter, check_filter_shape
from .._run import backends
from ..plan import DeviceArray
from .base import Array


def leave_filter(taps: Array, x: Array, backend: str | None) -> ResidentFilter | None:
    """`taps` in place, if the backend can read them there. Fetching would wait for the device, and fail in a graph."""
    check_filter_shape(taps.shape)
    is_beside_x = x.device != "cpu" and (taps.device, taps.ordinal) == (x.device, x.ordinal)
    if not (is_beside_x and taps.dtype in ITEM_SIZES and backends.has_feature(backend, x.device, "device_filters")):
        return None
    return ResidentFilter(taps.shape, taps.strides, taps.dtype, cast(DeviceArray, taps.view(None)).address)
