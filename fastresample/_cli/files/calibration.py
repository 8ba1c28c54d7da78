"""Updates georeferencing (GeoTIFF, GML) and microscopes' pixel sizes (OME, ImageJ) to match a resize."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL import TiffTags
from PIL.ExifTags import Base

from ..._preprocess.decode import boxes
from . import exif, xmp
from .formats import Format
from .picture import Tag, Tags

PIXEL_SCALE, TIEPOINTS, TRANSFORMATION, GEO_KEYS, GDAL_METADATA, RPC = 33550, 33922, 34264, 34735, 42112, 50844
GEO_TAGS = (PIXEL_SCALE, TIEPOINTS, TRANSFORMATION, GEO_KEYS, 34736, 34737, RPC)
_RASTER_TYPE, _PIXEL_IS_POINT = 1025, 2
_RPC_OFFSETS, _RPC_SCALES = slice(2, 4), slice(7, 9)


class Geometry(NamedTuple):
    """Describes a resize. Position ``p`` from the result's edge maps to ``origin + p * step``. Pairs are (y, x)."""

    old_size: tuple[int, int]
    size: tuple[int, int]
    step: tuple[float, float]
    origin: tuple[float, float]
    is_cropped: bool
    #: Whether a palette is expanded to colours.
    adds_bands: bool
    #: Whether the source is a TIFF, whose description a scanner may have written. Elsewhere it is a caption.
    is_tiff: bool


def xml_description(tags: Tags) -> bytes:
    """Returns the description if it is OME-XML, or else empty bytes."""
    description = description_of(tags)
    return description if description.rstrip().endswith(b"OME>") and xmp.is_readable(description) else b""


def shaped_description(tags: Tags) -> dict[str, Any]:
    """Returns the description if it is tifffile's JSON, or else an empty dict."""
    try:
        described = json.loads(description_of(tags))
        return dict(described) if isinstance(described["shape"], list) else {}
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}


def describes_layout(tags: Tags) -> bool:
    """Whether the description is OME's, tifffile's or ImageJ's, whose readers expect contiguous pages."""
    return bool(xml_description(tags) or shaped_description(tags)) or description_of(tags).startswith(b"ImageJ=")


def after_resize(tags: Tags, geometry: Geometry, notes: list[str]) -> Tags:
    if geometry.adds_bands and describes_layout(tags):
        notes += ["its description gives the old bands, so that is left out"] * bool(xml_description(tags))
        tags = exif.without(tags, [Base.ImageDescription])
    if geometry.old_size == geometry.size and not geometry.is_cropped:
        return tags
    try:
        tags = tags | _georeference(tags, geometry)
    except (ValueError, TypeError, IndexError):
        notes.append("its georeference cannot be parsed, so that is left out")
        tags = exif.without(tags, GEO_TAGS)
    tags = with_items(tags, lambda name: not name.startswith("STATISTICS_")) if _items(tags) is not None else tags
    description = description_of(tags)
    if xml_description(tags) or re.match(rb"ImageJ=.*\nunit=", description, re.DOTALL):
        # Here the resolution is in pixels per unit of the specimen, not of paper, so a resize changes it.
        for code, step in zip((Base.YResolution, Base.XResolution), geometry.step, strict=True):
            if exif.is_positive_ratio(tags, code):
                tags[code] = Tag(TiffTags.RATIONAL, exif.rational(float(exif.value_of(tags, code)) / step))
    if any(name == ":ROI" for name, _ in xmp.properties(xml_description(tags))):
        notes.append("its OME regions are left out")
    if (new := _description_after_resize(tags, geometry)) is None:
        notes.append("its description gives the old size, so that is left out")
        del tags[Base.ImageDescription]
    elif new != description:
        tags[Base.ImageDescription] = Tag(TiffTags.ASCII, new)
    return tags


def with_items(tags: Tags, is_kept: Callable[[str], bool]) -> Tags:
    """Filters GDAL's metadata items, which include a copy of any EXIF data. Unparsable XML is dropped."""
    if (items := _items(tags)) is None:
        return exif.without(tags, [GDAL_METADATA])
    items[:] = [item for item in items if is_kept(item.get("name", ""))]
    return tags | {GDAL_METADATA: Tag(TiffTags.ASCII, ElementTree.tostring(items, "utf-8").replace(b"\r", b"&#13;"))}


def _items(tags: Tags) -> ElementTree.Element | None:
    items = _text(tags, GDAL_METADATA)
    return ElementTree.fromstring(items) if xmp.is_readable(items) else None


def outside_tiff(tags: Tags, target: Format, notes: list[str]) -> Tags:
    """Drops the tags that only make sense in a TIFF."""
    if (items := _items(tags)) is not None and any(item.get("role") in ("scale", "offset") for item in items):
        notes.append(f"{target} holds no scale and offset for its values, so those are left out")
    dropped = {GDAL_METADATA, Base.PageName, Base.PageNumber, *exif.RESOLUTION}
    dropped |= {Base.ImageDescription} if describes_layout(tags) else set()
    return exif.without(tags, dropped)


def description_of(tags: Tags) -> bytes:
    return _text(tags, Base.ImageDescription)


def _text(tags: Tags, code: int) -> bytes:
    text = tags[code].value if code in tags else b""
    return text.rstrip(b"\0") if isinstance(text, bytes) else b""


def _georeference(tags: Tags, geometry: Geometry) -> Tags:
    """Returns the updated GeoTIFF tags. Their pairs are (x, y), unlike those of `Geometry`."""
    values = {
        code: np.array(tags[code].value, float)
        for code in (PIXEL_SCALE, TIEPOINTS, TRANSFORMATION, RPC)
        if code in tags
    }
    keys = np.reshape(tags[GEO_KEYS].value, (-1, 4))[1:] if GEO_KEYS in tags else ()
    step, origin = np.array(geometry.step[::-1]), np.array(geometry.origin[::-1])
    from_centres = origin + (step - 1) / 2
    if any(key[0] == _RASTER_TYPE and key[3] == _PIXEL_IS_POINT for key in keys):
        origin = from_centres
    if TIEPOINTS in values:
        points = values[TIEPOINTS].reshape(-1, 6)
        if PIXEL_SCALE in values:
            points[:, 3:5] += (origin - points[:, :2]) * values[PIXEL_SCALE][:2] * (1, -1)
        points[:, :2] = 0 if PIXEL_SCALE in values else (points[:, :2] - origin) / step
    if PIXEL_SCALE in values:
        values[PIXEL_SCALE][:2] *= step
    if TRANSFORMATION in values:
        matrix = values[TRANSFORMATION].reshape(4, 4)
        matrix[:, 3] += matrix[:, :2] @ origin
        matrix[:, :2] *= step
    if RPC in values:
        values[RPC][_RPC_OFFSETS] = (values[RPC][_RPC_OFFSETS] - from_centres[::-1]) / geometry.step
        values[RPC][_RPC_SCALES] /= geometry.step
    return {code: Tag(TiffTags.DOUBLE, tuple(numbers.tolist())) for code, numbers in values.items()}


def _description_after_resize(tags: Tags, geometry: Geometry) -> bytes | None:
    """Returns the description with the new size, or None if it gives the old size and cannot be updated."""
    description, (height, width) = description_of(tags), geometry.old_size
    if xml_description(tags):
        sizes = {text for name, text in xmp.properties(description) if name in (":SizeX", ":SizeY")}
        return xmp.edited(description, partial(_ome, geometry)) if sizes == {str(height), str(width)} else None
    if shaped := shaped_description(tags):
        shape = shaped["shape"]
        # The last match is used, since a sample axis or axes of length 1 may follow the rows and columns.
        places = [k for k in range(len(shape) - 1) if shape[k : k + 2] in ([height, width], [width, height])]
        if not places:
            return None
        shape[places[-1] : places[-1] + 2] = geometry.size
        shaped.pop("truncated", None)
        return json.dumps(shaped).encode()
    sides = "|".join(rf"{a}\s*[x,*]\s*{b}" for a, b in ((height, width), (width, height)))
    return None if geometry.is_tiff and re.search(rf"(?<!\d)({sides})(?!\d)".encode(), description) else description


def _ome(geometry: Geometry, name: str, text: str) -> str | None:
    name = name.rpartition(":")[2]
    if name in ("SizeX", "SizeY"):
        return str(geometry.size[name == "SizeX"])
    if name in ("PhysicalSizeX", "PhysicalSizeY"):
        return repr(float(text) * geometry.step[name == "PhysicalSizeX"])
    return None if name in ("ROI", "ROIRef") else text


def gml_after_resize(box: bytes, geometry: Geometry, notes: list[str]) -> bytes:
    tree = boxes.Tree(b"asoc", box, {b"asoc": 0})
    try:
        for document in tree.all(b"xml ")[:1]:
            document.head[:] = _moved_grid(bytes(document.head).rstrip(b"\0"), geometry)
    except (ValueError, KeyError, IndexError):
        notes.append("its georeference cannot be parsed, so that is left out")
        return b""
    return tree.content()


def _moved_grid(document: bytes, geometry: Geometry) -> bytes:
    """The grid's origin is the centre of its first pixel, and its vectors lead to the next column and the next row."""
    if not xmp.is_readable(document):
        raise ValueError
    found: dict[str, list[str]] = {}
    for name, text in xmp.properties(document):
        found.setdefault(name.rpartition(":")[2], []).append(text)
    point = "pos" if "pos" in found else "coordinates"
    low, origin, x_vector, y_vector = (
        np.array(text.replace(",", " ").split()[:2], float)
        for text in (found["low"][0], *found[point], *found["offsetVector"])
    )
    corner = origin + (np.array(geometry.origin) - 0.5) @ (y_vector, x_vector)
    y_vector, x_vector = y_vector * geometry.step[0], x_vector * geometry.step[1]
    height, width = geometry.size
    corners = [corner + row * y_vector + column * x_vector for row in (0, height) for column in (0, width)]
    wanted = {
        "high": [low.astype(int) + geometry.size[::-1] - 1],
        point: [corner + (y_vector + x_vector) / 2],
        "offsetVector": [x_vector, y_vector],
        "lowerCorner": [np.min(corners, axis=0)],
        "upperCorner": [np.max(corners, axis=0)],
    }

    def rewrite(name: str, text: str) -> str:
        waiting = wanted.get(name.rpartition(":")[2])
        return ("," if "," in text else " ").join(map(repr, waiting.pop(0).tolist())) if waiting else text

    return xmp.edited(document, rewrite)
