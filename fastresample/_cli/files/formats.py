"""Lists what each format can hold."""

from dataclasses import dataclass, replace

from PIL import Image

from ..._preprocess.decode.decoders import NOT_IMAGES


@dataclass(frozen=True, slots=True)
class Format:
    #: Pillow's name for the format.
    name: str
    #: The modes that it holds at 8 bits. "1" is bilevel, and "P" is a palette.
    modes: tuple[str, ...] = ("L", "RGB")
    #: The unsigned bit depths above 8 that it holds.
    depths: tuple[int, ...] = ()
    #: The other dtypes that it holds. "any" allows every dtype, and extra bands too.
    types: tuple[str, ...] = ()
    #: Either "animation", whose frames share a size and mode, or "pages".
    frames: str | None = None
    #: The `Metadata` fields that it holds. "cICP", "Comment" and "georeference" each name only part of a field.
    metadata: tuple[str, ...] = ()
    #: The name that users know, where Pillow has one name for several formats.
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
# These formats need a Pillow plugin. They are tried anyway, so that a failure is reported.
_PLUGIN_SUFFIXES = (".avif", ".jxl")


def format_of(suffix: str) -> Format | None:
    """Returns the format with this suffix, or None if it cannot be written."""
    name = Image.registered_extensions().get(suffix.lower())
    if name not in Image.SAVE:
        return None
    return _BY_SUFFIX.get(suffix.lower()) or _BY_NAME.get(name) or Format(name)


def readable_suffixes() -> set[str]:
    known = Image.registered_extensions()
    return {suffix for suffix, name in known.items() if name not in NOT_IMAGES}.union(HEIC_SUFFIXES, _PLUGIN_SUFFIXES)
