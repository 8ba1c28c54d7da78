"""Decides which metadata a result gets: what the user wants, what is still true, and what the format holds."""

import re
from dataclasses import replace

from PIL import TiffTags
from PIL.ExifTags import IFD, Base

from . import allowed, calibration, exif, iptc, xmp
from .calibration import Geometry
from .formats import Format
from .picture import Density, Metadata, Tag, Tags

# Pillow has the same name for these two tags.
_SUBJECT_AREA, _SUBJECT_LOCATION = 0x9214, 0xA214
# These give the old file's size or orientation.
_STALE_TAGS = {
    *(Base.Orientation, Base.ExifImageWidth, Base.ExifImageHeight, _SUBJECT_AREA, _SUBJECT_LOCATION),
    *(Base.FocalPlaneXResolution, Base.FocalPlaneYResolution),
}
# The patterns match the names of XMP properties and of PNG texts alike.
_ALWAYS_STALE = re.compile(
    r"^(tiff|exif):(Orientation|Pixel[XY]Dimension|(Exif)?Image(Width|Length|Height)|Subject(Area|Location)"
    r"|FocalPlane[XY]Resolution|NativeDigest)$|^xmp:Thumbnails$|^xmpNote:HasExtendedXMP$|^Thumb::"
    # These properties refer to data that follows the image in the old file.
    r"|^(hdrgm|HDRGainMap|GContainer):|^GCamera:(MotionPhoto|MicroVideo)"
)
_ATTACHMENTS = re.compile(r"^(GImage|GDepth|GAudio):")
_REGIONS = re.compile(r"^(mwg-rs|MP|GPano):|^Iptc4xmpExt:ImageRegion$")
_RESOLUTION = re.compile(r"^tiff:[XY]Resolution$")
_PANORAMA_PIXELS = re.compile(r"^GPano:\w+?(?:(Height|Top)|Width|Left)Pixels$")
# If the target lacks a credit's PNG keyword or IPTC dataset, the credit moves to these EXIF tags.
_CREDITS = {
    Base.Artist: ("Author", iptc.BYLINE),
    Base.Copyright: ("Copyright", iptc.COPYRIGHT),
    Base.ImageDescription: ("Description", iptc.CAPTION),
    Base.DocumentName: ("Title", None),
    Base.Software: ("Software", None),
}
_FIELD_LABELS = {
    "density": "resolution",
    "tags": "EXIF data",
    "xmp": "XMP",
    "iptc": "IPTC data",
    "resources": "Photoshop resources",
    "imagej_info": "ImageJ info",
    "gml": "georeference in GML",
    "rights_box": "box of rights",
}


def filtered(metadata: Metadata, level: str) -> Metadata:
    """`level` is "all", "safe" or "none"."""
    if level == "all":
        return metadata
    if level == "none":
        density = metadata.density if metadata.density and metadata.density.x != metadata.density.y else None
        return Metadata(metadata.profile, metadata.colour_chunks, density)
    return allowed.safe(metadata)


def after_rotation(metadata: Metadata, swaps_axes: bool) -> Metadata:
    """Updates metadata for pixels that have been rotated or mirrored."""
    metadata = replace(metadata, is_rotated=True)
    if not swaps_axes:
        return metadata
    metadata = _without_named(metadata, _RESOLUTION)
    other: dict[int, int] = {Base.XResolution: Base.YResolution, Base.YResolution: Base.XResolution}
    tags = {other.get(code, code): tag for code, tag in metadata.tags.items()}
    density = metadata.density and Density(metadata.density.y, metadata.density.x, metadata.density.is_per_inch)
    return replace(metadata, tags=tags, density=density)


def after_resize(metadata: Metadata, geometry: Geometry, notes: list[str]) -> Metadata:
    """Updates metadata for pixels that have been resized."""

    def scaled(name: str, text: str) -> str:
        found = _PANORAMA_PIXELS.match(name)
        return str(round(int(text) / geometry.step[0 if found[1] else 1])) if found and text.isdecimal() else text

    metadata = _without_named(metadata, _ALWAYS_STALE)
    if (kept := _without_named(metadata, _ATTACHMENTS)) != metadata:
        notes.append("the depth map, second picture or sound in its XMP is left out")
    metadata = _without_named(kept, _REGIONS) if geometry.is_cropped or kept.is_rotated else kept
    if metadata != kept:
        notes.append("the regions or panorama in its XMP do not fit a cropped or rotated picture, so they are left out")
    tags = calibration.after_resize(_without_stale(metadata.tags), geometry, notes)
    if IFD.Exif in tags:
        sides = zip((Base.ExifImageHeight, Base.ExifImageWidth), geometry.size, strict=True)
        tags[IFD.Exif] = Tag(TiffTags.LONG, tags[IFD.Exif].value | {code: Tag(TiffTags.LONG, n) for code, n in sides})
    is_calibrated = any(tags.get(code) != metadata.tags.get(code) for code in exif.RESOLUTION)
    density = None if is_calibrated else metadata.density
    gml = calibration.gml_after_resize(metadata.gml, geometry, notes)
    return replace(metadata, tags=tags, density=density, gml=gml, xmp=xmp.edited(metadata.xmp, scaled))


def for_format(metadata: Metadata, source: str, target: Format, notes: list[str]) -> Metadata:
    """Keeps the metadata that `target` can hold. `fitting` has already handled the colour space."""
    holds, tags, text = target.metadata, dict(metadata.tags), dict(metadata.text)
    if tags.keys() & calibration.GEO_TAGS:
        # GML only repeats the GeoTIFF tags, so it can be dropped without a note.
        metadata = metadata if "gml" in holds else replace(metadata, gml=b"")
        if "georeference" not in holds:
            notes.append(f"{target} holds no georeference, so that is left out")
            tags = exif.without(tags, calibration.GEO_TAGS)
    if source == "TIFF" != target.name:
        tags = calibration.outside_tiff(tags, target, notes)
    if "tags" in holds:
        records = metadata.iptc if target.name not in (source, "JPEG", "TIFF") else b""
        for code, (keyword, dataset) in _CREDITS.items():
            if "text" not in holds and keyword in text and code not in tags:
                tags[code] = Tag(TiffTags.ASCII, text.pop(keyword).encode())
            elif credit := iptc.text_of(records, dataset):
                tags.setdefault(code, Tag(TiffTags.ASCII, credit.encode()))
    elif "Comment" in holds:
        credits = [tags[code].value for code in (Base.Artist, Base.Copyright) if code in tags]
        lines = [line.decode(errors="replace") for line in credits if isinstance(line, bytes)]
        lines += [text.get(keyword, "") for keyword in ("Author", "Copyright")]
        lines += [iptc.text_of(metadata.iptc, dataset) for dataset in (iptc.BYLINE, iptc.COPYRIGHT)]
        if any(lines):
            text["Comment"] = "\n".join(filter(None, dict.fromkeys([text.get("Comment", ""), *lines])))
    if "text" not in holds:
        kept = {"Comment": text.pop("Comment")} if "Comment" in holds and "Comment" in text else {}
        if text:
            notes.append(f"{target} holds no text under {', '.join(text)}, so that is left out")
        text = kept
    is_same_family = (source == "PNG") == (target.name == "PNG")
    private_data = metadata.private_data if "private_data" in holds and is_same_family else []
    if private_data != metadata.private_data:
        notes.append(f"{target} holds none of its private data, so that is left out")
    result = replace(metadata, tags=tags, text=text, private_data=private_data)
    if (density := metadata.density) and "density" not in holds and "tags" in holds:
        result.tags, result.density = exif.resolution_tags(density) | tags, None
    if lost := [name for name in _FIELD_LABELS if getattr(result, name) and name not in holds]:
        result = replace(result, **{name: getattr(Metadata(), name) for name in lost})
        notes.append(f"{target} holds no {' or '.join(_FIELD_LABELS[name] for name in lost)}, so that is left out")
    return result


def _without_named(metadata: Metadata, pattern: re.Pattern[str]) -> Metadata:
    text = {keyword: value for keyword, value in metadata.text.items() if not pattern.search(keyword)}
    packet = xmp.edited(metadata.xmp, lambda name, value: None if pattern.search(name) else value)
    return replace(metadata, text=text, xmp=packet)


def _without_stale(tags: Tags) -> Tags:
    nested = {IFD.Exif: Tag(TiffTags.LONG, _without_stale(tags[IFD.Exif].value))} if IFD.Exif in tags else {}
    return exif.without(tags | nested, _STALE_TAGS)
