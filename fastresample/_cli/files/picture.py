"""Defines a file's frames and metadata, independently of its format."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..._preprocess.decode.jpeg import Jpeg
from ..._preprocess.decode.raster import COLOUR_BANDS, Raster

METRES_PER_INCH = 0.0254


class Tag(NamedTuple):
    """An entry of EXIF data or of a TIFF directory. A nested directory's value is a `Tags`."""

    type: int
    value: Any


Tags = dict[int, Tag]


class Density(NamedTuple):
    x: float
    y: float
    #: If false, x and y give only the pixel aspect ratio.
    is_per_inch: bool = True


@dataclass(slots=True)
class Metadata:
    """Frames share this object, so after reading it is copied with `replace` and never modified."""

    profile: bytes = b""
    #: The colour space as PNG chunks, which can stand in for a profile: cICP, gAMA, cHRM, sRGB, ...
    colour_chunks: dict[bytes, bytes] = field(default_factory=dict)
    density: Density | None = None
    tags: Tags = field(default_factory=dict)
    #: The EXIF block that the tags came from. A maker note depends on its byte order and on its offset in it.
    exif: bytes = b""
    xmp: bytes = b""
    iptc: bytes = b""
    #: Photoshop's other resources, such as the copyright flag and URL, by ID.
    resources: dict[int, bytes] = field(default_factory=dict)
    #: ImageJ's "Info", where microscopes list their settings.
    imagej_info: str = ""
    #: JPEG 2000's boxes for the georeference (GML) and for intellectual property rights.
    gml: bytes = b""
    rights_box: bytes = b""
    #: Texts by their PNG keyword. Other formats' comments are under "Comment".
    text: dict[str, str] = field(default_factory=dict)
    #: Unknown JPEG segments or PNG chunks, as (type, data). Only the same format can hold them.
    private_data: list[tuple[bytes, bytes]] = field(default_factory=list)
    #: Whether the pixels have been rotated or mirrored since the metadata was written.
    is_rotated: bool = False
    #: A note on each part that could not be read.
    warnings: list[str] = field(default_factory=list)

    @property
    def comment(self) -> bytes:
        return self.text.get("Comment", "").encode(errors="surrogateescape")


@dataclass(kw_only=True)
class Frame(Raster):
    metadata: Metadata = field(default_factory=Metadata)
    nodata: float | None = None
    #: Whether the file has one bit per pixel. The samples here are then 0 and 255.
    is_bilevel: bool = False
    #: The EXIF orientation, from 1 to 8.
    orientation: int = 1
    duration_ms: float | None = None
    #: How the source format stored the frame, such as "progressive".
    encoding: dict[str, Any] = field(default_factory=dict)
    #: A JPEG that is not decoded yet. Until it is, `pixels` is a placeholder of the right shape.
    lazy_jpeg: Jpeg | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def full_scale(self) -> int:
        """The sample value that means white, or fully opaque."""
        return self.max_value or (1 if self.pixels.dtype.kind in "fc" else int(np.iinfo(self.pixels.dtype).max))

    @property
    def bits(self) -> int:
        return self.max_value.bit_length() if self.max_value else 8 * self.pixels.itemsize

    @property
    def other_bands(self) -> int:
        return int(self.pixels.shape[2]) - COLOUR_BANDS[self.colours] - (self.alpha_band is not None)

    @property
    def has_transparency(self) -> bool:
        in_palette = self.palette is not None and bool((self.palette[:, 3] < np.iinfo(self.palette.dtype).max).any())
        return in_palette or self.alpha_band is not None or self.colour_key is not None

    @property
    def mode(self) -> str:
        """The mode that Pillow would give the frame at 8 bits."""
        return self.colours + "A" * (self.alpha_band is not None)


@dataclass(slots=True)
class Picture:
    #: Pillow's name for the format.
    format: str
    frames: list[Frame]
    #: How many times an animation plays. 0 means for ever.
    num_plays: int = 0
    #: A note on each thing, other than metadata, that the reader left out.
    losses: list[str] = field(default_factory=list)
