"""What NumPy would convert, or hold, with a loss."""

from __future__ import annotations

import os
import sys
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

_LOST_MASK = "a masked array would lose its mask here: replace the masked samples first, as its filled() does"


def unmasked(value: Any) -> NDArray[Any]:
    """Some libraries hand over a masked array in which nothing is masked."""
    if _has_masked(value):
        raise TypeError(_LOST_MASK)
    return np.asarray(value)


def converted(x: Any) -> NDArray[Any]:
    """Anything that NumPy can make an array of. It would drop the masks of a list's rows."""
    if isinstance(x, (str, bytes, os.PathLike)):
        opened = "io.BytesIO(x)" if isinstance(x, bytes) else "x"
        raise TypeError(
            f"x is a {type(x).__name__} object, and not pixels: decode it first, such as by PIL.Image.open({opened})"
        )
    if _has_masked(x):
        raise TypeError("x is a list, and would lose its mask: join its masked rows first, as np.ma.stack does")
    if hasattr(x, "dataobj"):
        raise TypeError(
            f"x is a {type(x).__name__}: give its voxels, x.get_fdata(), or np.asarray(x.dataobj) for labels"
        )
    if hasattr(x, "GetSpacing"):
        raise TypeError("x is an image of SimpleITK or ITK: give its voxels, from that library's GetArrayFromImage(x)")
    return unmasked(np.asanyarray(x))


def _has_masked(x: Any) -> bool:
    if "numpy.ma" not in sys.modules:
        return False
    if isinstance(x, (list, tuple)):
        return not set(map(type, x)) <= {int, float} and any(map(_has_masked, x))
    return isinstance(x, np.ma.MaskedArray) and bool(np.ma.is_masked(x))


def refuse_mask(value: NDArray[Any]) -> None:
    if isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError(_LOST_MASK)


def refuse_objects(value: NDArray[Any]) -> NoReturn:
    held = type(value.flat[0]).__name__ if value.size else "object"
    raise TypeError(f"x holds Python objects ({held}): give an array of numbers, a tensor or an image")


def numpy_type(requested: Any, name: str) -> np.dtype[Any]:
    """The NumPy type for a caller's `dtype=`, which may be torch's."""
    if name == "bfloat16" and "ml_dtypes" not in sys.modules:
        raise TypeError("dtype=bfloat16 on a NumPy array needs ml_dtypes: pass dtype=ml_dtypes.bfloat16")
    return np.dtype(name if str(requested).startswith("torch.") else requested)
