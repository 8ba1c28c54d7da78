"""Conversions to NumPy arrays and types that refuse to lose information, such as a mask."""

import os
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

LOST_MASK = "a masked array would lose its mask here: replace the masked samples first, as its filled() does"


def converted(x: Any) -> NDArray[Any]:
    """Converts `x` to an array. Paths, medical images and lists of masked rows are refused, with advice."""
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
    # Some libraries return a masked array in which nothing is masked, and that is accepted.
    if _has_masked(array := np.asanyarray(x)):
        raise TypeError(LOST_MASK)
    return np.asarray(array)


def _has_masked(x: Any) -> bool:
    if "numpy.ma" not in sys.modules:
        return False
    if isinstance(x, (list, tuple)):
        return not set(map(type, x)) <= {int, float} and any(map(_has_masked, x))
    return isinstance(x, np.ma.MaskedArray) and bool(np.ma.is_masked(x))


def numpy_type(requested: Any, name: str) -> np.dtype[Any]:
    """The NumPy type for a caller's `dtype=`, which may be torch's."""
    if name == "bfloat16" and "ml_dtypes" not in sys.modules:
        raise TypeError("dtype=bfloat16 on a NumPy array needs ml_dtypes: pass dtype=ml_dtypes.bfloat16")
    return np.dtype(name if str(requested).startswith("torch.") else requested)
