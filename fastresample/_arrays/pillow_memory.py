"""Reads and writes Pillow's pixel memory, without a copy where Pillow allows it, and otherwise with one copy."""

from typing import Any, NamedTuple

import numpy as np
import PIL
from numpy.typing import NDArray
from PIL import Image, _imaging

from . import _arrow


class Storage(NamedTuple):
    """How Pillow stores a pixel: as one number, or in four bytes of which `bands` are in use."""

    dtype: np.dtype[Any]
    bands: slice | None = None

    @property
    def pixel_shape(self) -> tuple[int, ...]:
        return () if self.bands is None else (4,)

    @property
    def pixel_size(self) -> int:
        return self.dtype.itemsize if self.bands is None else 4


_BYTE = np.dtype(np.uint8)
_STORAGE = {
    **dict.fromkeys(("1", "L", "P"), Storage(_BYTE)),
    **dict.fromkeys(("LA", "La", "PA"), Storage(_BYTE, slice(0, 4, 3))),
    **dict.fromkeys(("RGB", "YCbCr", "LAB", "HSV"), Storage(_BYTE, slice(0, 3))),
    **dict.fromkeys(("RGBA", "RGBa", "RGBX", "CMYK"), Storage(_BYTE, slice(0, 4))),
    **dict.fromkeys(("I;16", "I;16L"), Storage(np.dtype("<u2"))),
    "I;16B": Storage(np.dtype(">u2")),
    "I;16N": Storage(np.dtype(np.uint16)),
    "I": Storage(np.dtype(np.int32)),
    "F": Storage(np.dtype(np.float32)),
}

# For each pixel size, a mode that `frombuffer` maps instead of copying.
_MAPPED_MODES = {1: "L", 2: "I;16", 4: "RGBA"}

VERSION = tuple(map(int, PIL.__version__.split(".")[:2]))
# Pillow 11.2 has the Arrow export too, but never frees an image that it has exported.
_EXPORTS = VERSION >= (11, 3)
# Before Pillow 13, the export assumed that the rows are contiguous and that Pillow owns their memory.
_EXPORT_CHECKS_ROWS = VERSION >= (13, 0)
# From Pillow 13.1 on, a new image of over 16 MB is always split into blocks, so such a result takes one more copy.
_MAKES_ONE_BLOCK = _EXPORTS and VERSION < (13, 1)


def storage_of(mode: str) -> Storage:
    if mode not in _STORAGE:
        raise TypeError(f"the image has mode {mode!r}: convert it to one of {', '.join(_STORAGE)}")
    return _STORAGE[mode]


def shared(image: Image.Image) -> NDArray[Any] | None:
    """A loaded image's own memory, padding included, or None where Pillow does not export it.

    Pillow does not export rows that are not contiguous, which is normal in an image of over 16 MB.
    """
    width, height = image.size
    if not width or not height or not _EXPORTS:
        return None
    if not _EXPORT_CHECKS_ROWS and (image.readonly or _imaging.get_alignment() != 1):
        return None
    storage = storage_of(image.mode)
    try:
        _, capsule = image.__arrow_c_array__()
    except ValueError:
        return None
    memory = _arrow.view_bytes(capsule, width * height, storage.pixel_size)
    return np.ndarray((height, width, *storage.pixel_shape), storage.dtype, memory)


def new_core(mode: str, width: int, height: int) -> Any:
    """Zeroed memory for an image, in one block if Pillow can, so that `shared` gives it."""
    if _MAKES_ONE_BLOCK and width * height * storage_of(mode).pixel_size < 2**31:
        return _imaging.new_block(mode, (width, height))
    # Pillow would allocate an absurd size block by block and never refuse it, whereas NumPy refuses at once.
    allocate(mode, height, width)
    return _imaging.new(mode, (width, height))


def allocate(mode: str, height: int, width: int) -> NDArray[Any]:
    """An array that is laid out as Pillow lays out `mode`."""
    storage = storage_of(mode)
    return np.empty((height, width, *storage.pixel_shape), storage.dtype)


def read(image: Image.Image, rows: slice, columns: slice) -> NDArray[Any]:
    """A copy of part of a loaded image, padding included."""
    part = allocate(image.mode, rows.stop - rows.start, columns.stop - columns.start)
    if part.size:
        _paste(image, _mapped(part), -columns.start, -rows.start)
    return part


def write(stored: NDArray[Any], image: Image.Image) -> None:
    """Fills `image` from an array that `allocate` made."""
    if stored.size:
        _paste(_mapped(stored), image, 0, 0)


def _mapped(stored: NDArray[Any]) -> Image.Image:
    mode = _MAPPED_MODES[stored[0, 0].nbytes]
    return Image.frombuffer(mode, (stored.shape[1], stored.shape[0]), stored, "raw", mode, 0, 1)


def _paste(source: Image.Image, target: Image.Image, left: int, top: int) -> None:
    """Copies rows as they are stored. `Image.paste` would convert the mode, and unmap the target."""
    target.im.paste(source.im, (left, top, left + source.width, top + source.height))
