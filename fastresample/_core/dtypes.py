"""The element types that can be resampled, by the names that plans use."""

from typing import Any

import numpy as np

INTEGERS = {
    name: (int(np.iinfo(name).min), int(np.iinfo(name).max))
    for name in ("uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64")
}
FLOATS = ("float16", "bfloat16", "float32", "float64")
#: The type of each half of a complex item.
COMPONENTS = {"complex64": "float32", "complex128": "float64"}
ITEM_SIZES = {name: 2 if name == "bfloat16" else np.dtype(name).itemsize for name in (*INTEGERS, *FLOATS)}

# np.dtype.name is computed in Python on every access, which is slow enough to show in a small resize.
NAMES = {np.dtype(name): name for name in ITEM_SIZES if name != "bfloat16"}


def name_of(dtype: Any) -> str:
    """The name of a NumPy or torch type, or of anything that `np.dtype` takes."""
    if isinstance(dtype, np.dtype):
        return NAMES.get(dtype) or dtype.name
    if str(dtype).startswith("torch.") or dtype == "bfloat16":
        return str(dtype).removeprefix("torch.")
    try:
        return name_of(np.dtype(dtype))
    except TypeError:
        raise TypeError(f"dtype={dtype!r} is not a type: use one of {', '.join(ITEM_SIZES)}") from None


def holds(dtype: str, value: float) -> bool:
    """Whether an integer type, or bool, has `value` among its values."""
    low, high = (0, 1) if dtype == "bool" else INTEGERS[dtype]
    return low <= value <= high and value == int(value)


def round_to_bfloat16(values: Any) -> Any:
    """The nearest bfloat16 values, as float32. NumPy has no such type of its own."""
    bits = np.asarray(values, np.float32).view(np.uint32)
    return ((bits + np.uint32(0x7FFF) + ((bits >> 16) & 1)) & np.uint32(0xFFFF0000)).view(np.float32)


def bfloat16_bits(values: Any) -> Any:
    return (round_to_bfloat16(values).view(np.uint32) >> 16).astype(np.uint16)


def stored(value: float, dtype: str) -> float:
    """`value`, rounded to the float type `dtype`."""
    with np.errstate(over="ignore"):
        return float(round_to_bfloat16(value) if dtype == "bfloat16" else np.dtype(dtype).type(value))


def next_after(value: float, direction: float, dtype: str) -> float:
    """The neighbour of `value` among the floats of `dtype`, towards `direction`."""
    kind = np.dtype("float32" if dtype == "bfloat16" else dtype).type
    with np.errstate(over="ignore"):
        neighbour = float(np.nextafter(kind(value), kind(direction)))
    # bfloat16 is float32 without its low 16 bits.
    return value + (neighbour - value) * 65536 if dtype == "bfloat16" else neighbour
