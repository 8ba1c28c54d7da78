"""Image files: their frames of pixels and what those mean, read and written back. It needs the extra ``cli``."""

from .colour import has_srgb_curve
from .fitting import continuous, with_colours
from .formats import Format, format_of, readable_suffixes
from .metadata import Change, revised, selected
from .picture import MOST_PIXELS, Frame, Metadata, Picture, check_size
from .publishing import check_free, publish
from .reading import read, upright
from .writing import encode

__all__ = [
    "MOST_PIXELS",
    "Change",
    "Format",
    "Frame",
    "Metadata",
    "Picture",
    "check_free",
    "check_size",
    "continuous",
    "encode",
    "format_of",
    "has_srgb_curve",
    "publish",
    "read",
    "readable_suffixes",
    "revised",
    "selected",
    "upright",
    "with_colours",
]
