"""Fills one batch, in a new array or in the caller's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .._arrays.ndarray import NumpyArray
from .._core.layout import overlap
from .geometry import Placed
from .images import is_file
from .render import Painter
from .views import Size


def fill(painter: Painter, images: Sequence[Any], canvas: Size, placements: Sequence[Placed], out: Any) -> Any:
    shape = painter.shape((len(images),), canvas)
    given = None if out is None else _bits_of(out, shape, painter, images)
    # Files, and resizes in floats, go one image at a time, so one may be refused after another is written.
    model = painter.recipe.model
    is_stepwise = any(map(is_file, images)) or bool(model and model.row.in_floats)
    result, bits = painter.empty(shape) if given is None or is_stepwise else (out, given)
    painter.paint(images, [[painter.stroke(slot, placed)] for slot, placed in zip(bits, placements, strict=True)])
    if given is None:
        return result
    if bits is not given:
        given[...] = bits
    return out


def _bits_of(out: Any, shape: tuple[int, ...], painter: Painter, images: Sequence[Any]) -> NDArray[Any]:
    target = cast(_arrays.Array, _arrays.wrap_out(out))
    target.check_as_out(NumpyArray(painter.lookup), shape, painter.dtype)
    batch = np.asarray(target.view(None))
    if not batch.dtype.isnative:
        raise TypeError(f"out has type {batch.dtype}: give one in this machine's byte order")
    if any(isinstance(image, np.ndarray) and overlap(image, batch) for image in images):
        raise ValueError("out overlaps an image: give an out with memory of its own, or none")
    return batch.view(painter.lookup.dtype)
