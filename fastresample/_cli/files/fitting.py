"""Changes frames into what a format can hold, with a note for each thing that is lost."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._preprocess.decode.raster import COLOUR_BANDS, high_bytes
from . import colour
from .formats import Format
from .picture import Frame, Picture

# These are the ITU-R 601 luma weights in 16-bit fixed point, as Pillow uses for grey.
_LUMA = (19595, 38470, 7471)


def expanded(frame: Frame) -> Frame:
    """Expands a palette to colours and a colour key to an alpha band, so that the values can be averaged."""
    if frame.palette is not None:
        pixels = high_bytes(frame.palette)[:, : 3 + frame.has_transparency].take(frame.pixels[..., 0], 0, mode="clip")
        if frame.alpha_band is not None:
            pixels[..., 3] = _scaled(frame.pixels[..., frame.alpha_band], frame.full_scale, 255)
        band = 3 if frame.has_transparency else None
        return replace(frame, pixels=pixels, colours="RGB", max_value=None, alpha_band=band, palette=None, nodata=None)
    if frame.colour_key is not None:
        alpha = (frame.pixels != frame.colour_key).any(axis=2) * frame.pixels.dtype.type(frame.full_scale)
        pixels = np.dstack([frame.pixels, alpha])
        return replace(frame, pixels=pixels, alpha_band=len(frame.colour_key), colour_key=None)
    return frame


def to_mode(frame: Frame, mode: str) -> Frame:
    """Converts an expanded frame to L, LA, RGB or RGBA. Alpha is dropped if `mode` has none."""
    frame = _standard_bands(frame, [], "")
    if frame.colours in ("CMYK", "LAB"):
        frame = colour.to_srgb(frame, b"")
    count, wanted = COLOUR_BANDS[frame.colours], mode.removesuffix("A")
    colours, alpha = np.split(frame.pixels, [count], axis=2)
    if (frame.colours, wanted) == ("RGB", "L"):
        luma = (colours @ np.array(_LUMA, float))[..., None] / 65536
        colours = (luma if colours.dtype.kind == "f" else luma + 0.5).astype(colours.dtype)
    elif (frame.colours, wanted) == ("L", "RGB"):
        colours = colours.repeat(3, axis=2)
    if wanted == mode:
        return replace(frame, pixels=colours, colours=wanted, alpha_band=None)
    pixels = np.dstack([colours, alpha if alpha.size else np.full(frame.size, frame.full_scale, colours.dtype)])
    return replace(frame, pixels=pixels, colours=wanted, alpha_band=len(wanted))


def fitted(picture: Picture, target: Format, notes: list[str]) -> list[Frame]:
    frames = picture.frames
    if len(frames) > 1 and (not target.frames or (target.frames == "animation" and len({f.size for f in frames}) > 1)):
        reason = f"{target} holds {'frames of one size' if target.frames else 'one frame'}"
        notes.append(f"{reason}, so only the first of its {len(frames)} frames is used")
        frames = frames[:1]
    if target.frames == "pages" and len(frames) > 1 and frames[0].duration_ms:
        notes.append(f"{target} holds no timing, so its frames become pages")
    spaces = {(frame.metadata.profile, *frame.metadata.colour_chunks.items()) for frame in frames}
    if len(spaces) > 1 and target.name != "TIFF":
        mixed = replace(target, metadata=(), variant=f"{target} from frames in different colour spaces")
        frames = [_fit_colour_space(_standard_bands(frame, notes, target), mixed, notes) for frame in frames]
    frames = [_fitted(frame, picture.format, target, notes) for frame in frames]
    if target.frames == "animation" and target.name != "GIF" and len({_pixel_format(frame) for frame in frames}) > 1:
        mode = "L" if all(frame.colours == "L" for frame in frames) else "RGB"
        mode += "A" * any(frame.has_transparency for frame in frames)
        full_scale = max(255 if frame.colours == "P" else frame.full_scale for frame in frames)
        frames = [_rescaled(to_mode(expanded(frame), mode), full_scale) for frame in frames]
    return frames


def _pixel_format(frame: Frame) -> tuple[Any, ...]:
    palette = frame.palette is not None and frame.palette.tobytes()
    return frame.mode, frame.full_scale, frame.is_bilevel, frame.colour_key, palette


def _fitted(frame: Frame, source: str, target: Format, notes: list[str]) -> Frame:
    holds_any = "any" in target.types
    if not _holds_indices(frame, target):
        if frame.palette is not None and frame.alpha_band is not None:
            notes.append("a palette cannot be written beside an alpha band, so its indices become colours")
        frame = expanded(frame)
    if not holds_any:
        frame = _fit_dtype(_standard_bands(frame, notes, target), target, notes)
    frame = _fit_colour_space(frame, target, notes)
    if frame.alpha_band is not None and "RGBA" not in target.modes and target.name != "GIF":
        notes.append(f"{target} holds no transparency, so the image is put on white")
        frame = _on_white(frame)
    if target.modes == ("1",):
        if not frame.is_bilevel:
            notes.append(f"{target} holds only black and white, so each pixel becomes the nearer")
        grey = to_mode(frame, "L")
        return replace(grey, pixels=(grey.pixels > grey.full_scale / 2) * np.uint8(255), is_bilevel=True)
    if target.name == "GIF" and frame.mode not in target.modes:
        if source != "GIF":
            notes.append("GIF holds 256 colours and no partial transparency, so the colours are reduced")
    elif not holds_any and frame.mode not in target.modes:
        is_grey = "RGB" not in target.modes
        if is_grey:
            notes.append(f"{target} holds no colours, so the image is made grey")
        frame = to_mode(frame, "L" if is_grey else "RGB" + frame.mode[len(frame.colours) :])
    can_be_bilevel = frame.is_bilevel and "1" in target.modes and frame.mode == "L" and frame.colour_key is None
    return replace(frame, is_bilevel=can_be_bilevel and not (frame.pixels % 255).any())


def _holds_indices(frame: Frame, target: Format) -> bool:
    """Whether the target can store the frame's palette or colour key unchanged."""
    if frame.palette is None:
        return target.name == "PNG" or (target.name == "GIF" and frame.colours == "L" and frame.bits == 8)
    if target.name == "TIFF":
        if frame.alpha_band is not None:
            return bool(frame.encoding.get("has_mask"))
        return not frame.has_transparency or frame.nodata is not None
    if "P" not in target.modes or frame.pixels.shape[2] > 1 or frame.pixels.dtype != np.uint8:
        return False
    alphas = frame.palette[:, 3][frame.palette[:, 3] < np.iinfo(frame.palette.dtype).max].tolist()
    return not alphas or target.name == "PNG" or (target.name == "GIF" and alphas == [0])


def _standard_bands(frame: Frame, notes: list[str], target: object) -> Frame:
    """Keeps only the colours and straight alpha, with zero as black, as every format but TIFF requires."""
    pixels, count = frame.pixels, COLOUR_BANDS[frame.colours]
    if frame.nodata is not None and frame.palette is None:
        notes.append(f"{target} holds no missing value, so {frame.nodata:g} is stored as any other")
    if frame.other_bands:
        notes.append(f"{target} holds no bands but colours and alpha, so it loses {frame.other_bands}")
        pixels = pixels[..., [*range(count), *filter(None, [frame.alpha_band])]]
    if frame.is_premultiplied or frame.is_inverted:
        colours = pixels[..., :count].astype(float)
        if frame.is_premultiplied:
            colours = np.minimum(colours * frame.full_scale / np.maximum(pixels[..., count:], 1e-30), frame.full_scale)
        colours = frame.full_scale - colours if frame.is_inverted else colours
        pixels = np.dstack([colours if pixels.dtype.kind == "f" else colours.round(), pixels[..., count:]])
        pixels = pixels.astype(frame.pixels.dtype)
    band = frame.alpha_band and count
    return replace(frame, pixels=pixels, alpha_band=band, is_premultiplied=False, is_inverted=False, nodata=None)


def _fit_dtype(frame: Frame, target: Format, notes: list[str]) -> Frame:
    pixels = frame.pixels
    if frame.palette is not None:
        return replace(frame, palette=high_bytes(frame.palette))
    if pixels.dtype.name in target.types:
        return frame
    if target.types == ("float32",):
        scaled = pixels / frame.full_scale if pixels.dtype.kind == "u" else pixels
        if not np.can_cast(pixels.dtype, np.float32):
            notes.append(f"{target} holds float32, so the {pixels.dtype} values are rounded")
        return replace(frame, pixels=scaled.astype(np.float32), max_value=None)
    if pixels.dtype.kind != "u" or frame.bits > max((16, *target.depths)):
        if pixels.dtype.kind not in "iu" or pixels.min() < 0 or pixels.max() > 65535:
            raise ValueError(f"{target} cannot hold its {pixels.dtype} values: write a .tiff")
        frame = replace(frame, pixels=pixels.astype(np.uint8 if pixels.itemsize == 1 else np.uint16), max_value=None)
    bits = next((bits for bits in (8, *target.depths) if bits >= frame.bits), max((8, *target.depths)))
    if bits < frame.bits:
        notes.append(f"{target} holds {bits} bits, so the {frame.bits}-bit values are scaled down")
    # Netpbm allows any maximum value.
    return frame if target.name == "PPM" and target.depths else _rescaled(frame, 2**bits - 1)


def _rescaled(frame: Frame, full_scale: int) -> Frame:
    pixels = _scaled(frame.pixels, frame.full_scale, full_scale)
    return replace(frame, pixels=pixels, max_value=None if full_scale == np.iinfo(pixels.dtype).max else full_scale)


def _scaled(samples: NDArray[Any], old_full_scale: int, full_scale: int) -> NDArray[Any]:
    if old_full_scale == full_scale:
        return samples.astype(np.min_scalar_type(full_scale), copy=False)
    return np.asarray(np.rint(samples * (full_scale / old_full_scale)), np.min_scalar_type(full_scale))


def _fit_colour_space(frame: Frame, target: Format, notes: list[str]) -> Frame:
    """Describes the colour space in a way that the target supports, or else converts the frame to sRGB."""
    metadata, holds = frame.metadata, target.metadata
    is_supported = "colour_chunks" in holds or ("cICP" in holds and b"cICP" in metadata.colour_chunks)
    profile = metadata.profile if is_supported else colour.profile_of(metadata, frame.colours == "L")
    if frame.colours in ("CMYK", "LAB") and frame.colours not in target.modes:
        note = f"{target} holds no {frame.colours}, so it is converted to RGB"
    elif colour.is_hdr(metadata) and not is_supported:
        note = f"{target} holds no HDR, so it is converted to sRGB"
    elif profile and "profile" not in holds:
        note = f"{target} holds no colour profile, so it is converted to sRGB"
    elif profile and frame.colours == "L" and frame.mode not in target.modes and "L" not in target.modes:
        note = f"{target} holds no grey images, so its grey colour profile is applied"
    else:
        return frame if is_supported else replace(frame, metadata=replace(metadata, profile=profile, colour_chunks={}))
    frame = frame if frame.palette is not None else expanded(frame)
    full_scale = frame.full_scale
    try:
        if frame.pixels.dtype.kind != "u":
            raise ValueError("its colour profile cannot be applied")
        converted = colour.to_srgb(_rescaled(frame, 65535) if frame.max_value else frame, profile)
    except ValueError as error:
        note = f"{error}, so that is left out"
        frame = replace(frame, metadata=replace(metadata, profile=b"", colour_chunks={}))
        converted = colour.to_srgb(frame, b"") if frame.colours == "CMYK" else frame
    notes.append(note)
    return _rescaled(converted, full_scale) if frame.max_value else converted


def _on_white(frame: Frame) -> Frame:
    colours, alpha = frame.pixels[..., :-1], frame.pixels[..., -1:] / np.float32(frame.full_scale)
    mixed = colours * alpha + (0 if frame.colours == "CMYK" else frame.full_scale) * (1 - alpha)
    pixels = (mixed if colours.dtype.kind == "f" else mixed.round()).astype(colours.dtype)
    return replace(frame, pixels=pixels, alpha_band=None)
