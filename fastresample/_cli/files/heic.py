"""HEIC, which is read but not written."""

from __future__ import annotations

from ..._preprocess.decode import decoders
from . import pillow
from .avif import add_cicp
from .picture import Picture


def read(content: bytes) -> Picture:
    """The pixels are upright, whatever the metadata says."""
    file = decoders.open_heic(content)
    metadata = pillow.metadata_of(file)
    if described := file.info.get("nclx_profile"):
        add_cicp(metadata, described["color_primaries"], described["transfer_characteristics"])
    picture = Picture("HEIC", [pillow.frame_of(decoders.heic(file), metadata)])
    if len(file) > 1:
        picture.losses.append(f"only the primary one of its {len(file)} pictures is used")
    if file.info.get("depth_images") or file.info.get("aux"):
        picture.losses.append("its gain map or depth map is left out")
    return picture
