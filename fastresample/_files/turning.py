"""EXIF's eight orientations."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

#: Whether the stored rows and columns are reversed, and whether they then change places.
TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (True, True, False),
    4: (True, False, False),
    5: (False, False, True),
    6: (True, False, True),
    7: (True, True, True),
    8: (False, True, True),
}


def swaps_axes(orientation: int) -> bool:
    return TURNS[orientation][2]


def upright_view(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    rows, columns, swaps = TURNS[orientation]
    pixels = pixels[:: -1 if rows else 1, :: -1 if columns else 1]
    return pixels.swapaxes(0, 1) if swaps else pixels
