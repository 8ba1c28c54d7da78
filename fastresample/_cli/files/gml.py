"""Keeps the grid in a JPEG 2000 file's GML on the same ground through a resize."""

from __future__ import annotations

import numpy as np

from ..._preprocess.decode import boxes
from . import xmp
from .calibration import Change


def revised(box: bytes, change: Change, notes: list[str]) -> bytes:
    tree = boxes.Tree(b"asoc", box, {b"asoc": 0})
    try:
        for document in tree.all(b"xml ")[:1]:
            document.head[:] = _moved(bytes(document.head).rstrip(b"\0"), change)
    except (ValueError, KeyError, IndexError):
        notes.append("its place on the ground cannot be parsed, so that is left out")
        return b""
    return tree.content()


def _moved(document: bytes, change: Change) -> bytes:
    """The grid's origin is the centre of its first pixel, and its vectors lead to the next column and the next row."""
    if not xmp.is_readable(document):
        raise ValueError
    found: dict[str, list[str]] = {}
    for name, text in xmp.properties(document):
        found.setdefault(name.rpartition(":")[2], []).append(text)
    point = "pos" if "pos" in found else "coordinates"
    low, origin, across, down = (
        np.array(text.replace(",", " ").split()[:2], float)
        for text in (found["low"][0], *found[point], *found["offsetVector"])
    )
    corner = origin + (np.array(change.origin) - 0.5) @ (down, across)
    down, across = down * change.step[0], across * change.step[1]
    corners = [corner + row * down + column * across for row in (0, change.size[0]) for column in (0, change.size[1])]
    wanted = {
        "high": [low.astype(int) + change.size[::-1] - 1],
        point: [corner + (down + across) / 2],
        "offsetVector": [across, down],
        "lowerCorner": [np.min(corners, axis=0)],
        "upperCorner": [np.max(corners, axis=0)],
    }

    def rewrite(name: str, text: str) -> str:
        waiting = wanted.get(name.rpartition(":")[2])
        return ("," if "," in text else " ").join(map(repr, waiting.pop(0).tolist())) if waiting else text

    return xmp.edited(document, rewrite)
