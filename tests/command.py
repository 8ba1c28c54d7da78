"""Runs the command, and makes and reads the files for it."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

from fastresample._cli import main

NOISE = np.random.default_rng(0).integers(0, 256, (40, 60, 4), np.uint8)
PHOTO = Image.fromarray(NOISE[:4, :6, :3].copy()).resize((60, 40), Image.BICUBIC)
DEEP = np.random.default_rng(1).integers(0, 65536, (40, 60), np.uint16)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
#: Halves both sides, so that each result is the mean of four samples.
HALVE = "--scale 0.5 --method area"
NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "aux": "http://ns.adobe.com/exif/1.0/aux/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "hdrgm": "http://ns.adobe.com/hdr-gain-map/1.0/",
    "GPano": "http://ns.google.com/photos/1.0/panorama/",
    "regions": "http://www.metadataworkinggroup.com/schemas/regions/",
    "geo": "http://www.w3.org/2003/01/geo/wgs84_pos#",
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, checks its status, and returns all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        try:
            returned = main([*line.split(), *more])
        except SystemExit as stop:
            returned = stop.code
        printed = "".join(capsys.readouterr())
        assert returned == status, printed
        return printed

    return run


def load(path):
    with Image.open(path) as image:
        image.load()
        return image


def files(folder="."):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def halved(x, first_axis=0):
    height, width = x.shape[first_axis : first_axis + 2]
    shape = (*x.shape[:first_axis], height // 2, 2, width // 2, 2, *x.shape[first_axis + 2 :])
    return x.reshape(shape).mean((first_axis + 1, first_axis + 3), dtype=float)


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def add_chunks(path, *chunks):
    content = Path(path).read_bytes()
    Path(path).write_bytes(content[:33] + b"".join(chunks) + content[33:])


def segment(marker, data):
    return struct.pack(">BBH", 0xFF, marker, 2 + len(data)) + data


def packet(elements="", attributes=""):
    """An XMP packet."""
    declared = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f"<rdf:Description {declared} {attributes}>{elements}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()
