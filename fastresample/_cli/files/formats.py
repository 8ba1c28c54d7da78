"""What each format can hold."""

from __future__ import annotations

from dataclasses import dataclass, replace

from PIL import Image

from ..._preprocess.decode.decoders import NOT_IMAGES


@dataclass(frozen=True, slots=True)
class Format:
    #: Pillow's name for it.
    name: str
    #: At 8 bits. "1" is bilevel, and "P" a palette.
    modes: tuple[str, ...] = ("L", "RGB")
    #: The deeper unsigned samples that it has, in bits.
    depths: tuple[int, ...] = ()
    #: Other sample types, and with "any" every type and any bands beside the colours.
    types: tuple[str, ...] = ()
    #: "animation", of one size and mode, or "pages".
    frames: str | None = None
    #: Fields of `Metadata`, or parts of one: "cICP" of the colour chunks, "Comment" of the texts, "ground" of the tags.
    metadata: tuple[str, ...] = ()
    #: How it is known to users, where one name of Pillow's serves several.
    variant: str | None = None

    def __str__(self) -> str:
        return self.variant or self.name


_GREY_AND_COLOUR = ("L", "LA", "RGB", "RGBA")
_BLOCKS, _IPTC = ("profile", "tags", "xmp"), ("iptc", "resources")
_JPEG = Format("JPEG", ("L", "RGB", "CMYK"), metadata=(*_BLOCKS, "density", *_IPTC, "Comment", "private_data"))
_JPEG2000 = Format("JPEG2000", (*_GREY_AND_COLOUR, "CMYK"), (*range(9, 25),), ("int8", "int16"), None, _BLOCKS)
_NETPBM = Format("PPM", ("1", "L", "RGB"), (*range(9, 17),), metadata=("Comment",))
_BY_NAME = {
    known.name: known
    for known in (
        Format("AVIF", _GREY_AND_COLOUR, (10, 12), frames="animation", metadata=(*_BLOCKS, "density", "cICP")),
        Format("BMP", ("1", "L", "P", "RGB", "RGBA"), metadata=("density",)),
        Format("DDS", _GREY_AND_COLOUR),
        Format("DIB", ("1", "L", "P", "RGB"), metadata=("density",)),
        Format("EPS", ("L", "RGB", "CMYK")),
        Format("GIF", ("L", "P"), frames="animation", metadata=("xmp", "Comment")),
        Format("ICNS", ("RGB", "RGBA")),
        Format("ICO", ("L", "P", "RGB", "RGBA")),
        Format("IM", (*_GREY_AND_COLOUR, "CMYK")),
        _JPEG,
        replace(_JPEG2000, metadata=(*_BLOCKS, "density", "georeference", "gml", "rights_box")),
        replace(_JPEG, name="MPO", frames="pages"),
        Format("MSP", ("1",)),
        Format("PCX", ("1", "L", "P", "RGB"), metadata=("density",)),
        Format("PDF", ("1", "L", "RGB", "CMYK"), frames="pages"),
        Format(
            "PNG",
            ("1", "P", *_GREY_AND_COLOUR),
            (16,),
            frames="animation",
            metadata=(*_BLOCKS, "colour_chunks", "density", *_IPTC, "text", "private_data"),
        ),
        _NETPBM,
        Format("QOI", ("RGB", "RGBA")),
        Format("SGI", ("L", "RGB", "RGBA"), (16,)),
        Format("TGA", ("P", *_GREY_AND_COLOUR), metadata=("Comment",)),
        Format(
            "TIFF",
            ("1", "P", *_GREY_AND_COLOUR, "CMYK", "LAB"),
            (),
            ("any",),
            "pages",
            (*_BLOCKS, "density", *_IPTC, "georeference", "imagej_info"),
        ),
        Format("WEBP", ("RGB", "RGBA"), frames="animation", metadata=_BLOCKS),
        Format("XBM", ("1",)),
    )
}
_BY_SUFFIX = {
    **dict.fromkeys((".j2c", ".j2k", ".jpc"), replace(_JPEG2000, metadata=(), variant="J2K")),
    ".pbm": replace(_NETPBM, modes=("1",), depths=(), variant="PBM"),
    ".pgm": replace(_NETPBM, modes=("L",), variant="PGM"),
    ".ppm": replace(_NETPBM, modes=("RGB",)),
    ".pfm": Format("PPM", ("L",), types=("float32",), variant="PFM"),
}
HEIC_SUFFIXES = (".heic", ".heif", ".hif")
# Pictures that need a plugin. They are tried, so that they are named as failures.
_PLUGIN_SUFFIXES = (".avif", ".jxl")


def format_of(suffix: str) -> Format | None:
    """The format with this suffix, if it can be written."""
    name = Image.registered_extensions().get(suffix.lower())
    if name not in Image.SAVE:
        return None
    return _BY_SUFFIX.get(suffix.lower()) or _BY_NAME.get(name) or Format(name)


def readable_suffixes() -> set[str]:
    known = Image.registered_extensions()
    return {suffix for suffix, name in known.items() if name not in NOT_IMAGES}.union(HEIC_SUFFIXES, _PLUGIN_SUFFIXES)
