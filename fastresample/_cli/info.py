"""``fastresample info FILE...``."""

import sys
from argparse import Namespace

from .files.picture import Picture
from .files.reading import read, upright
from .printing import print_escaped, reason


def run(arguments: Namespace) -> int:
    status = 0
    for path in arguments.files:
        try:
            picture = read(path)
        except OSError as error:
            print_escaped(f"{path}: error: {reason(error)}", sys.stderr)
            status = 1
            continue
        notes = picture.losses + [note for frame in picture.frames for note in frame.metadata.warnings]
        print_escaped("; ".join([f"{path}: {', '.join(_facts(picture))}", *dict.fromkeys(notes)]), sys.stdout)
    return status


def _facts(picture: Picture) -> list[str]:
    frame = upright(picture.frames[0])
    (height, width), dtype = frame.size, frame.pixels.dtype
    facts = {
        f"{width}x{height}": True,
        picture.format: True,
        "1" if frame.is_bilevel else frame.mode: True,
        f"{frame.bits}-bit" if dtype.kind == "u" else dtype.name: frame.bits != 8 or dtype.kind != "u",
        f"{frame.pixels.shape[2]} bands": frame.other_bands,
        f"{len(picture.frames)} frames": len(picture.frames) > 1,
        "transparency": frame.has_transparency,
        "colour profile": frame.metadata.profile,
        f"missing value {frame.nodata}": frame.nodata is not None,
    }
    return [fact for fact, is_true in facts.items() if is_true]
