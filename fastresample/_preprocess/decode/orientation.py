"""Reads and applies EXIF's eight orientations."""

from numbers import Real
from typing import Any
from xml.etree import ElementTree

from numpy.typing import NDArray

#: Each entry says whether to flip the rows, whether to flip the columns, and whether to transpose after that.
ORIENTATIONS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (True, True, False),
    4: (True, False, False),
    5: (False, False, True),
    6: (True, False, True),
    7: (True, True, True),
    8: (False, True, True),
}
_RDF, _PROPERTY = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}RDF", "{http://ns.adobe.com/tiff/1.0/}Orientation"


def orientation_of(tag: Any, xmp: bytes | str | None) -> int:
    """Returns the orientation in the EXIF tag's value, or in the XMP packet if there is no tag."""
    if tag is not None:
        return next((number for number in ORIENTATIONS if isinstance(tag, Real) and tag == number), 1)
    xmp = xmp.encode() if isinstance(xmp, str) else xmp
    # Entities could expand a small packet enormously, and XMP never needs them.
    if not isinstance(xmp, bytes) or b"Orientation" not in xmp or b"<!ENTITY" in xmp:
        return 1
    try:
        root = ElementTree.fromstring(xmp.strip(b"\0 \t\r\n"))
    except (ElementTree.ParseError, LookupError, ValueError):
        return 1
    # Nested descriptions belong to other images, such as those that this one was made from.
    for description in next(root.iter(_RDF), [root]):
        text = (description.get(_PROPERTY) or description.findtext(_PROPERTY) or "").strip()
        if text in map(str, ORIENTATIONS):
            return int(text)
    return 1


def swaps_axes(orientation: int) -> bool:
    return ORIENTATIONS[orientation][2]


def upright_view(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    rows, columns, swaps = ORIENTATIONS[orientation]
    pixels = pixels[:: -1 if rows else 1, :: -1 if columns else 1]
    return pixels.swapaxes(0, 1) if swaps else pixels
