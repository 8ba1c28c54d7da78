"""The pixels of a grey or colour JPEG, whole or at a fraction of their size."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import simplejpeg  # type: ignore[import-untyped]
from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile

from .turning import TURNS, swaps_axes, upright_view

#: Pillow's names for the JPEGs that `Jpeg` decodes.
MODES = ("L", "RGB")
# libjpeg decodes each block of this side to 8, 4, 2 or 1 samples.
_BLOCK = 8
# libjpeg's warnings that pixels are missing or wrong. Its others are about habits of cameras and editors.
_DAMAGE = re.compile("premature end|bad (huffman|arithmetic) code|instead of RST", re.IGNORECASE)

Box = tuple[tuple[float, float], tuple[float, float]]


class Jpeg(NamedTuple):
    content: bytes
    #: As it is stored.
    size: tuple[int, int]
    mode: str

    def decode(self, orientation: int, reduction: int = 1) -> tuple[NDArray[np.uint8], Box]:
        """Upright pixels, and the box in them that the picture covers: a reduced one ends within a sample."""
        height, width = (-(-length // reduction) for length in self.size)
        pixels = self._stored(reduction, height, width)
        if pixels.shape[:2] != (height, width):
            raise OSError(f"cannot be decoded: it gives {pixels.shape[:2]} pixels in place of {(height, width)}")
        rows, columns = (
            (count - length / reduction, count) if is_reversed else (0, length / reduction)
            for count, length, is_reversed in zip((height, width), self.size, TURNS[orientation], strict=False)
        )
        return upright_view(pixels, orientation), (columns, rows) if swaps_axes(orientation) else (rows, columns)

    def _stored(self, reduction: int, height: int, width: int) -> NDArray[np.uint8]:
        least = {"min_height": height, "min_width": width} if reduction > 1 else {}
        try:
            return np.asarray(simplejpeg.decode_jpeg(self.content, "GRAY" if self.mode == "L" else "RGB", **least))
        except ValueError as error:
            if _DAMAGE.search(str(error)):
                raise OSError(f"cannot be decoded, since it is truncated or damaged: {error}") from None
        # simplejpeg stops at the first warning, and at rare ratios of subsampling. Pillow reads on.
        image = JpegImageFile(io.BytesIO(self.content))
        image.draft(self.mode, (self.size[1] // reduction, self.size[0] // reduction))
        return np.atleast_3d(np.asarray(image))


def reduction_for(size: Sequence[int], resized: Sequence[int]) -> int:
    """The most that a picture may be reduced by, to leave twice the `resized` lengths and at least a block."""
    spare = min(length // max(2 * wanted, _BLOCK) for length, wanted in zip(size, resized, strict=True))
    return next((reduction for reduction in (8, 4, 2) if reduction <= spare), 1)
