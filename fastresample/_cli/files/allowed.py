"""The allow-lists of ``--metadata safe``: credits, captions, dates, exposure, colour and calibration.

Keywords and EXIF's user comment are not listed, since programs fill them with people's names, places and prompts.
Nor is TIFF's DocumentName, where GIMP and ImageMagick write the file's path.
"""

import json
from typing import Any

from PIL import TiffTags
from PIL.ExifTags import IFD, Base

from . import calibration, iptc, xmp
from .picture import Metadata, Tag, Tags


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_EXIF = _words("""
    Artist Copyright ImageDescription XPTitle XPComment XPAuthor XPSubject Rating
    PageName PageNumber DateTime DateTimeOriginal DateTimeDigitized OffsetTime OffsetTimeOriginal OffsetTimeDigitized
    SubsecTime SubsecTimeOriginal SubsecTimeDigitized Software Make Model LensMake LensModel LensSpecification
    ExifVersion ExposureTime FNumber ExposureProgram ExposureMode ExposureBiasValue ISOSpeedRatings SensitivityType
    RecommendedExposureIndex ShutterSpeedValue ApertureValue MaxApertureValue BrightnessValue MeteringMode LightSource
    Flash FocalLength FocalLengthIn35mmFilm DigitalZoomRatio WhiteBalance SceneCaptureType Contrast Saturation Sharpness
    XResolution YResolution ResolutionUnit ColorSpace Gamma WhitePoint PrimaryChromaticities TransferFunction
    InteropIndex
""")
_TAGS = {*(Base[name] for name in _EXIF), *calibration.GEO_TAGS, calibration.GDAL_METADATA}
_XMP_BY_PREFIX = {
    "dc": _words("creator contributor publisher rights title description date language"),
    "xmp": _words("CreateDate ModifyDate MetadataDate CreatorTool Rating Label"),
    "xmpRights": _words("Marked Owner UsageTerms WebStatement Certificate"),
    "cc": _words("license attributionName attributionURL morePermissions"),
    "photoshop": _words("AuthorsPosition CaptionWriter Credit DateCreated Headline Instructions Source"),
    "Iptc4xmpCore": _words("AltTextAccessibility ExtDescrAccessibility"),
    "Iptc4xmpExt": _words("DigitalSourceType"),
    "plus": _words("CopyrightOwner CopyrightOwnerName Licensor LicensorName LicensorURL DataMining"),
    "GPano": _words("""
        ProjectionType UsePanoramaViewer FullPanoWidthPixels FullPanoHeightPixels CroppedAreaImageWidthPixels
        CroppedAreaImageHeightPixels CroppedAreaLeftPixels CroppedAreaTopPixels PosePitchDegrees PoseRollDegrees
    """),
    "aux": _words("Lens"),
    **dict.fromkeys(("tiff", "exif", "exifEX"), _EXIF - {"Flash"}),
}
_XMP = {f"{prefix}:{name}" for prefix, names in _XMP_BY_PREFIX.items() for name in names}
_XMP_VALUES = _words("rdf:li rdf:value rdf:resource rdf:parseType xml:lang")
# These nodes are kept, but their text is cleared: rdf:about may name the original file.
_XMP_STRUCTURE = _words("x:xmpmeta x:xapmeta rdf:RDF rdf:Description rdf:about rdf:Alt rdf:Bag rdf:Seq")
# These are the character set, versions, title, instructions, dates, program, credits and caption.
_IPTC = {
    (1, 0),
    (1, 90),
    *((2, n) for n in (0, 5, 40, 55, 60, 62, 63, 65, 70, 80, 85, 105, 110, 115, 116, 120, 122)),
}
# These are the allowed keys of PNG texts, GDAL items and ImageJ info. Converters copy EXIF there with a prefix.
_TEXT_KEYS = {
    *_words("title author description copyright software disclaimer warning source comment license"),
    *_words("area_or_point scale offset units unittype colorinterp wavelength zoom magnification objective"),
    "creation time",
    *(prefix + name.lower() for name in _EXIF for prefix in ("exif:", "exif_")),
}
_IMAGEJ = _words("""
    ImageJ images channels slices frames hyperstack mode loop unit yunit zunit tunit vunit spacing finterval fps min max
    cf c0 c1 c2 c3 c4 xorigin yorigin zorigin
""")
_OME = _words("""
    OME schemaLocation Creator Image ID Name Description AcquisitionDate Pixels DimensionOrder Type SignificantBits
    Interleaved BigEndian SizeX SizeY SizeZ SizeC SizeT PhysicalSizeX PhysicalSizeY PhysicalSizeZ PhysicalSizeXUnit
    PhysicalSizeYUnit PhysicalSizeZUnit TimeIncrement TimeIncrementUnit Channel SamplesPerPixel Color Fluor
    EmissionWavelength EmissionWavelengthUnit ExcitationWavelength ExcitationWavelengthUnit LightPath TiffData IFD
    FirstZ FirstC FirstT PlaneCount UUID FileName Plane TheZ TheC TheT DeltaT DeltaTUnit ExposureTime ExposureTimeUnit
    PositionX PositionY PositionZ PositionXUnit PositionYUnit PositionZUnit BinaryOnly MetadataFile Rights RightsHolder
    RightsHeld
""")


def safe(metadata: Metadata) -> Metadata:
    """Keeps only what the allow-lists name. A `Metadata` field that is not listed here is dropped."""
    packet = xmp.edited(metadata.xmp, _property, keeps_comments=False)
    lines = [line for line in metadata.imagej_info.split("\n") if _is_allowed_key(line.partition("=")[0])]
    return Metadata(
        profile=metadata.profile,
        colour_chunks=metadata.colour_chunks,
        density=metadata.density,
        tags=_with_description(calibration.with_items(_tags(metadata.tags), _is_allowed_key)),
        xmp=packet if any(name in _XMP for name, _ in xmp.properties(packet)) else b"",
        iptc=iptc.only(metadata.iptc, _IPTC),
        resources={code: data for code, data in metadata.resources.items() if code in iptc.RIGHTS and any(data)},
        imagej_info="\n".join(lines),
        gml=metadata.gml,
        rights_box=metadata.rights_box,
        text={keyword: text for keyword, text in metadata.text.items() if _is_allowed_key(keyword)},
        is_rotated=metadata.is_rotated,
        warnings=metadata.warnings,
    )


def safe_encoding(encoding: dict[str, Any]) -> dict[str, Any]:
    """Keeps the first line of each ImageJ slice label. The rest is a file header, such as a patient's DICOM tags."""
    if not (labels := encoding.get("imagej", {}).get("Labels")):
        return encoding
    labels = [label.partition("\n")[0] for label in ([labels] if isinstance(labels, str) else labels)]
    return encoding | {"imagej": encoding["imagej"] | {"Labels": labels}}


def _is_allowed_key(name: str) -> bool:
    return name.strip().lower() in _TEXT_KEYS


def _property(name: str, text: str) -> str | None:
    return text if name in _XMP or name in _XMP_VALUES else "" if name in _XMP_STRUCTURE else None


def _tags(tags: Tags) -> Tags:
    nested = {code: Tag(tags[code].type, _tags(tags[code].value)) for code in (IFD.Exif, IFD.Interop) if code in tags}
    return {code: tag for code, tag in (tags | nested).items() if code in _TAGS or (code in nested and tag.value)}


def _with_description(tags: Tags) -> Tags:
    """Filters an OME, tifffile or ImageJ description, which is itself a list of properties."""
    text = calibration.description_of(tags)
    if calibration.xml_description(tags):
        text = xmp.edited(text, lambda name, old: old if name.partition(":")[2] in _OME else None, keeps_comments=False)
    elif shaped := calibration.shaped_description(tags):
        text = json.dumps({key: shaped[key] for key in ("shape", "axes") if key in shaped}).encode()
    elif text.startswith(b"ImageJ="):
        lines = text.splitlines(keepends=True)
        text = b"".join(line for line in lines if line.partition(b"=")[0].decode("latin-1") in _IMAGEJ)
    else:
        return tags
    return tags | {Base.ImageDescription: Tag(TiffTags.ASCII, text)}
