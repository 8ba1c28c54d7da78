"""The mirror of csrc/launch.h, which explains the fields, and the tables that they point into."""

from __future__ import annotations

import ctypes
from ctypes import c_double, c_int32, c_int64, c_uint32
from typing import Any

import numpy as np
from numpy.typing import NDArray

THREADS = 256
MOST_DIMENSIONS = 32
CHANNELS, COLUMNS, ROWS, PLANES, TILE_RANK = range(5)
TILED, DIRECT, SELECT = range(3)
TYPES = (
    *("uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"),
    *("float16", "bfloat16", "float32", "float64", "samples"),
)
ROUNDINGS = ("even", "away", "up", "zero")
SUMMATIONS = ("fused", "plain", "joint", "filter_2d")

_TABLE_ALIGNMENT = 16


def _struct(name: str, *groups: tuple[Any, str]) -> Any:
    fields = [(field, kind) for kind, names in groups for field in names.split()]
    # With no slots, a misspelt field would be set without complaint.
    return type(name, (ctypes.Structure,), {"_fields_": fields, "__slots__": ()})


Divisor = _struct("Divisor", (c_uint32, "value magic shift"))
Dimension = _struct(
    "Dimension",
    (c_int64, "length source_stride target_stride spans"),
    (Divisor, "tiles"),
    (c_int32, "tile is_gathered is_channel"),
)
Format = _struct("Format", (c_double, "least limit above"), (c_int32, "type"))
Pass = _struct(
    "Pass",
    (c_int64, "taps weights weight_step bias"),
    (Format, "result"),
    (c_int32, "role block shift product_shift is_wide wraps"),
)
Box = _struct("Box", (Divisor, "line quads rows row_groups"))
Light = _struct(
    "Light",
    (c_double, "full decode_scale decode_knee decode_slope encode_slope"),
    (c_int64, "decode encode"),
    (c_int32, "decode_count encode_count skips_opacity"),
)
NoData = _struct("NoData", (c_double, "value low high below above"))
Launch = _struct(
    "Launch",
    (c_int32, "kernel working blocks shared_bytes rank pass_count summation rounding source_type item_size"),
    (c_int32, "reads_quads writes_quads has_alpha by_reciprocal has_light has_nodata"),
    (c_int32, "ends_in_int32 factor_count second_buffer"),
    (Divisor, "channels"),
    (Box, "source middle target"),
    (Format, "format"),
    (c_int64, "factors lookup opacity_channel channel_stride"),
    (c_double, "least_opacity"),
    (Light, "light"),
    (NoData, "nodata"),
    (Pass * 2, "passes"),
    (Dimension * MOST_DIMENSIONS, "dimensions"),
)


def divisor(value: int) -> Any:
    """Granlund and Montgomery's method: ``n // value == ((n * magic >> 32) + n) >> shift``."""
    shift = (value - 1).bit_length()
    return Divisor(value, (((1 << shift) - value) << 32) // value + 1, shift)


def box(line: int, rows: int) -> Any:
    return Box(divisor(line), divisor(-(-line // 4)), divisor(rows), divisor(-(-rows // 4)))


def format_of(dtype: str, saturate: bool = True) -> Any:
    if "int" not in dtype:
        return Format(type=TYPES.index(dtype))
    limits = np.iinfo(dtype)
    return Format(limits.min, limits.max + 1, limits.max if saturate else limits.min, TYPES.index(dtype))


class Tables:
    """All of a program's tables, which go to the device in one copy."""

    def __init__(self) -> None:
        # Offset 0 stands for no table.
        self._parts = [bytes(_TABLE_ALIGNMENT)]
        self.nbytes = _TABLE_ALIGNMENT

    def add(self, array: NDArray[Any]) -> int:
        """The offset at which `array` will lie, in C order. An empty array is no table."""
        offset, padding = self.nbytes, -array.nbytes % _TABLE_ALIGNMENT
        self._parts += array.tobytes(), bytes(padding)
        self.nbytes += array.nbytes + padding
        return offset if array.size else 0

    def packed(self) -> bytes:
        return b"".join(self._parts)
