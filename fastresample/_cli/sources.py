"""Opens the files that the command is given, and words their faults."""

from __future__ import annotations

import logging
import warnings
from pathlib import Path

from PIL import Image

from .._preprocess.decode.raster import MAX_PIXELS
from .files import reading
from .files.picture import Picture

# The limit is our own, on all frames together. Pillow's would refuse a phone's 200-megapixel photo.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2


def quieten_codecs() -> None:
    """They warn of faults without naming the file. Those that matter come back as notes."""
    warnings.filterwarnings("ignore", module=r"PIL\.|tifffile")
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def read(path: Path, defers: bool = False) -> Picture:
    with path.open("rb") as file:
        return reading.read(file, defers)


def notes_on(picture: Picture) -> list[str]:
    return list(dict.fromkeys([*picture.losses, *[note for frame in picture.frames for note in frame.metadata.faults]]))


def reason(error: BaseException) -> str:
    """What went wrong, for a line that already names the file."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
