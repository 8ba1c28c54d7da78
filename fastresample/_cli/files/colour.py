"""Converts a frame's colour space when the target format cannot describe it in the source's way."""

import struct
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from ..._preprocess.decode.raster import COLOUR_BANDS
from .picture import Frame, Metadata

# Each entry is the xy of white, red, green and blue. The keys are ITU-T H.273 code points.
_D65 = (0.3127, 0.329)
_SRGB = (*_D65, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
_PRIMARIES = {
    5: (*_D65, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),
    **dict.fromkeys((6, 7), (*_D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07)),
    9: (*_D65, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
}
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
_PQ, _HLG = 16, 18
# PNG stores gamma and chromaticities in units of 1 / 100000.
_PNG_UNIT = 100000
_SPACES = {"L": "gray", "RGB": "rgb", "CMYK": "cmyk", "LAB": "lab"}


def is_hdr(metadata: Metadata) -> bool:
    return metadata.colour_chunks.get(b"cICP", b"\0\0")[1] in (_PQ, _HLG)


def profile_of(metadata: Metadata, is_grey: bool) -> bytes:
    """Returns the ICC profile, or one built from the colour chunks. It is empty if the chunks amount to sRGB."""
    chunks = metadata.colour_chunks
    points, power, levels = _SRGB, None, np.linspace(0, 1, 1024)
    if metadata.profile and not is_hdr(metadata):
        return metadata.profile
    if b"cICP" in chunks:
        primaries, transfer, _, is_full_range = chunks[b"cICP"]
        points, power = _PRIMARIES.get(primaries, _SRGB), _GAMMAS.get(transfer)
        levels = levels if is_full_range else np.clip((255 * levels - 16) / 219, 0, 1)
        if points == _SRGB and not power and is_full_range and not is_hdr(metadata):
            return b""
    elif b"sRGB" in chunks:
        return b""
    else:
        transfer, gamma = 0, int.from_bytes(chunks.get(b"gAMA", b""), "big")
        power = _PNG_UNIT / gamma if gamma and abs(_PNG_UNIT / gamma - 2.2) > 0.03 else None
        if b"cHRM" in chunks:
            points = tuple(value / _PNG_UNIT for value in struct.unpack(">8I", chunks[b"cHRM"]))
        if not power and np.allclose(points, _SRGB, atol=0.002):
            return b""
    curve = (levels**power if power else _to_linear(levels, transfer)).astype(np.float32)
    xyy = [value for k in range(0, 8, 2) for value in (*points[k : k + 2], 1.0)]
    if is_grey:
        return bytes(imagecodecs.cms_profile("gray", whitepoint=xyy[:3], transferfunction=curve))
    return bytes(imagecodecs.cms_profile("rgb", whitepoint=xyy[:3], primaries=xyy[3:], transferfunction=curve))


def has_srgb_curve(frame: Frame) -> bool:
    """Whether the frame's middle grey is close to sRGB's. A gamma of 2.2 passes."""
    if not (profile := profile_of(frame.metadata, frame.colours == "L")):
        return True
    grey = Frame(np.full((2, 2, COLOUR_BANDS[frame.colours]), 128, np.uint8), frame.colours)
    try:
        return abs(int(to_srgb(grey, profile).pixels.max()) - 128) <= 4
    except ValueError:
        return True


def _to_linear(levels: NDArray[Any], transfer: int) -> NDArray[Any]:
    """Decodes to linear light with diffuse white at 1. HDR highlights are rolled off to stay below 1."""
    if transfer == _PQ:
        root = levels ** (32 / 2523)
        light = (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305) * 10000 / 203
    elif transfer == _HLG:
        scene = np.where(levels <= 0.5, levels**2 / 3, (np.exp((levels - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        light = scene**1.2 * 1000 / 203
    else:
        return np.asarray(np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4))
    return np.asarray(np.where(light <= 0.8, light, 0.8 + 0.2 * np.tanh((light - 0.8) / 0.2)))


def to_srgb(frame: Frame, profile: bytes) -> Frame:
    """Grey stays grey. Samples must be unsigned and fill their dtype. An unusable profile raises ValueError."""
    metadata = replace(frame.metadata, profile=b"", colour_chunks={})
    if frame.palette is not None:
        entries = to_srgb(Frame(frame.palette[None], "RGB"), profile)
        return replace(frame, palette=entries.pixels[0], metadata=metadata)
    count = COLOUR_BANDS[frame.colours]
    colours, others = np.split(frame.pixels, [count], axis=2)
    if frame.colours == "CMYK" and not profile:
        left = frame.full_scale - colours.astype(np.uint32)
        rgb = ((left[..., :3] * left[..., 3:] + frame.full_scale // 2) // frame.full_scale).astype(colours.dtype)
    else:
        profile = bytes(imagecodecs.cms_profile("lab4")) if frame.colours == "LAB" else profile
        given = np.ascontiguousarray(colours[..., 0] if count == 1 else colours)
        spaces: dict[str, Any] = {"colorspace": _SPACES[frame.colours], "outcolorspace": "rgb", "planar": False}
        try:
            rgb = imagecodecs.cms_transform(given, profile, imagecodecs.cms_profile("srgb"), **spaces)
        except imagecodecs.CmsError as error:
            raise ValueError("its colour profile cannot be applied") from error
    pixels = np.dstack([rgb[..., 1:2] if count == 1 else rgb, others])
    band = frame.alpha_band and frame.alpha_band + pixels.shape[2] - frame.pixels.shape[2]
    return replace(frame, pixels=pixels, colours="L" if count == 1 else "RGB", alpha_band=band, metadata=metadata)
