"""Holds a file's samples as they are stored, and converts them to 8-bit pixels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

#: These limits apply to all of a file's frames together.
MAX_PIXELS, MAX_BYTES = 500_000_000, 8 << 30
COLOUR_BANDS = {"L": 1, "P": 1, "RGB": 3, "LAB": 3, "CMYK": 4}


@dataclass
class Raster:
    #: Height x width x bands: the colours first, then any others.
    pixels: NDArray[Any]
    #: A key of `COLOUR_BANDS`. "P" means indices into `palette`. In LAB, a and b are centred on mid-range.
    colours: str
    #: The largest possible sample, if that is less than the dtype's maximum.
    max_value: int | None = None
    alpha_band: int | None = None
    is_premultiplied: bool = False
    #: RGBA rows of uint8, or of uint16 from a TIFF.
    palette: NDArray[Any] | None = None
    #: The one colour that is transparent.
    colour_key: tuple[int, ...] | None = None
    #: Whether zero is white.
    is_inverted: bool = False

    @classmethod
    def of(cls, pixels: NDArray[Any], max_value: int | None = None, **fields: Any) -> Self:
        """Infers grey or RGB from the number of bands. A second or fourth band is alpha."""
        pixels = np.atleast_3d(pixels)
        bands, max_value = pixels.shape[2], None if max_value == 256**pixels.itemsize - 1 else max_value
        return cls(pixels, "L" if bands < 3 else "RGB", max_value, None if bands % 2 else bands - 1, **fields)

    def to_8_bits(self) -> NDArray[np.uint8]:
        """Returns grey or RGB, followed by any straight alpha. For 8-bit samples, the result matches Pillow's."""
        pixels, count = self.pixels, COLOUR_BANDS[self.colours]
        if pixels.dtype.kind not in "bu" or (self.max_value or 256**pixels.itemsize - 1) > 65535:
            raise ValueError(f"its samples are {pixels.dtype}, whose range is not known: scale them to a uint8 array")
        if self.colours == "L" and pixels.shape[2] > 1 + (self.alpha_band is not None):
            raise ValueError(f"its {pixels.shape[2]} bands are not marked as colours: give an array of 1 or 3 of them")
        if self.palette is not None:
            colours = high_bytes(self.palette[:, :3]).take(pixels[..., 0], 0, mode="clip")
        else:
            colours = self._scaled(pixels[..., :count])
        alpha = None if self.alpha_band is None else self._scaled(pixels[..., self.alpha_band, None])
        if self.colour_key:
            alpha = (pixels != self.colour_key).any(2, keepdims=True) * np.uint8(255)
        if self.is_premultiplied and alpha is not None:
            straight = np.minimum(colours.astype(np.uint16) * 255 // np.maximum(alpha, 1), 255)
            colours = (straight * (alpha > 0)).astype(np.uint8)
        if self.is_inverted:
            colours = ~colours
        if self.colours in ("CMYK", "LAB"):
            bands = [Image.fromarray(colours[..., band]) for band in range(count)]
            colours = np.asarray(Image.merge(self.colours, bands).convert("RGB"))
        return colours if alpha is None else np.dstack([colours, alpha])

    def _scaled(self, samples: NDArray[Any]) -> NDArray[np.uint8]:
        if samples.dtype == bool:
            return np.asarray(samples * np.uint8(255))
        if not self.max_value and samples.itemsize == 1:
            return samples
        if not self.max_value and self.colours != "L":
            # Pillow and OpenCV both keep the high byte of 16-bit colour.
            return high_bytes(samples)
        max_value = self.max_value or 65535
        levels = np.rint(np.arange(max_value + 1) * (255 / max_value)).astype(np.uint8)
        return np.asarray(levels[samples])


def high_bytes(samples: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(samples >> 8 * (samples.itemsize - 1), np.uint8)


def check_size(pixels: int, nbytes: int = 0, subject: str = "it") -> None:
    if pixels > MAX_PIXELS:
        raise ValueError(f"{subject} has {pixels} pixels or more in all frames, past the limit of {MAX_PIXELS} pixels")
    if nbytes > MAX_BYTES:
        raise ValueError(f"{subject} has {nbytes} bytes of samples or more, past the limit of {MAX_BYTES >> 30} GiB")
