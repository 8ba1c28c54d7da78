"""What the codecs of AVIF, JPEG 2000 and SGI pass over, and a result must still have."""

import io
import re
import struct
from pathlib import Path

import command
import imagecodecs
import numpy as np
import pytest
import tifffile
from command import HALVE, NOISE, PHOTO, PROFILE, halved, load, packet
from PIL import Image, ImageSequence

run = command.run

IN_PLACE = "-o . --overwrite " + HALVE
XMP = packet("<dc:creator>Zoe</dc:creator>")
GML = b"""<gml:FeatureCollection xmlns:gml="http://www.opengis.net/gml">
<gml:Envelope><gml:lowerCorner>100 500</gml:lowerCorner><gml:upperCorner>700 900</gml:upperCorner></gml:Envelope>
<gml:RectifiedGrid><gml:GridEnvelope><gml:low>1 1</gml:low><gml:high>60 40</gml:high></gml:GridEnvelope>
<gml:Point><gml:pos>105 895</gml:pos></gml:Point>
<gml:offsetVector>10 0</gml:offsetVector><gml:offsetVector>0 -10</gml:offsetVector>
</gml:RectifiedGrid></gml:FeatureCollection>"""
GEOTIFF = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")


def box(kind, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)


def write_jp2(path, *boxes):
    PHOTO.save(path)
    content = Path(path).read_bytes()
    end = content.index(b"jp2c") - 4
    Path(path).write_bytes(content[:end] + b"".join(boxes) + content[end:])


def gml_box(document):
    instance = box(b"asoc", box(b"lbl ", b"gml.root-instance"), box(b"xml ", document))
    return box(b"asoc", box(b"lbl ", b"gml.data"), instance)


@pytest.mark.parametrize("bands", [1, 3, 4])
@pytest.mark.parametrize("bits", [8, 10])
def test_an_avif_animation_keeps_its_samples_timing_and_credits(run, bands, bits):
    frames = np.stack([NOISE[..., :bands], NOISE[::-1, :, :bands], NOISE[:, ::-1, :bands]])
    frames = frames if bits == 8 else frames * np.uint16(257)
    artist = [(315, "s", 0, "Zoe", False), (700, "B", len(XMP), XMP, False)]
    kind = {"photometric": "rgb" if bands > 1 else "minisblack", "iccprofile": PROFILE if bands > 1 else None}
    tifffile.imwrite("a.tif", frames if bands > 1 else frames[..., 0], extratags=artist, **kind)
    run("resize a.tif -o a.avif --scale 1 --quality 100")
    # Three frames of 100 ms become 30, 50 and 220.
    content = Path("a.avif").read_bytes()
    old, new = (
        struct.pack(">6I", *[n for ms in times for n in (1, ms * 1000)]) for times in ([100] * 3, [30, 50, 220])
    )
    Path("a.avif").write_bytes(content.replace(old, new))
    before = imagecodecs.avif_decode(content)

    assert "note" not in run("resize a.avif -o . --overwrite --scale 0.5 --method nearest")
    after = imagecodecs.avif_decode(Path("a.avif").read_bytes())
    assert after.dtype == frames.dtype
    assert np.array_equal(after, before[:, 1::2, 1::2])
    with Image.open("a.avif") as image:
        assert [(frame.load(), frame.info["duration"])[1] for frame in ImageSequence.Iterator(image)] == [30, 50, 220]
        assert (image.getexif()[315], image.info["xmp"]) == ("Zoe", XMP)
        assert image.info.get("icc_profile") == kind["iccprofile"]


def test_an_avif_keeps_the_shape_of_its_pixels(run):
    PHOTO.save("a.png", dpi=(100, 200))
    run("resize a.png -o a.avif --scale 1 --metadata none")
    run(f"resize a.avif {IN_PLACE} --metadata none")
    assert box(b"pasp", struct.pack(">2I", 2, 1)) in Path("a.avif").read_bytes()
    assert load("a.avif").size == (30, 20)


def test_the_shape_of_an_avifs_pixels_is_read_from_its_box(run):
    PHOTO.save("a.avif", icc_profile=bytes(4))
    profile, shape = box(b"colr", b"prof", bytes(4)), box(b"pasp", struct.pack(">2I", 4, 3))
    Path("a.avif").write_bytes(Path("a.avif").read_bytes().replace(profile, shape))
    run(f"resize a.avif -o b.png {HALVE}")
    assert load("b.png").info["aspect"][0] * 4 == load("b.png").info["aspect"][1] * 3


@pytest.mark.parametrize("is_compressed", [False, True])
@pytest.mark.parametrize("bands", [1, 3, 4])
def test_an_sgi_file_keeps_its_16_bits(run, bands, is_compressed):
    planes = np.random.default_rng(0).integers(0, 65536, (bands, 40, 60)).astype(">u2")
    planes[3:] = 65535
    header = struct.pack(">H2B4H2I", 474, is_compressed, 2, 2 + (bands > 1), 60, 40, bands, 0, 65535).ljust(512, b"\0")
    body = planes.tobytes()
    if is_compressed:
        rows = [struct.pack(">H", 0x80 | 60) + row.tobytes() + bytes(2) for row in planes.reshape(-1, 60)]
        starts = 512 + 8 * len(rows) + len(rows[0]) * np.arange(len(rows))
        body = np.array([starts, [len(rows[0])] * len(rows)], ">u4").tobytes() + b"".join(rows)
    Path("a.sgi").write_bytes(header + body)
    run(f"resize a.sgi {IN_PLACE}")
    result = np.frombuffer(Path("a.sgi").read_bytes(), ">u2", offset=512).reshape(bands, 20, 30)
    assert np.abs(result - halved(planes, 1)).max() <= 0.51
    assert np.array_equal(np.atleast_3d(load("a.sgi")), result.transpose(1, 2, 0)[::-1] >> 8)


def test_jpeg2000_keeps_its_georeference_and_its_rights(run):
    geotiff = io.BytesIO()
    tags = [(33550, "d", 3, (10, 10, 0), True), (33922, "d", 6, (0, 0, 0, 100, 900, 0), True)]
    tifffile.imwrite(geotiff, np.zeros((1, 1), np.uint8), extratags=tags)
    write_jp2("a.jp2", box(b"uuid", GEOTIFF, geotiff.getvalue()), gml_box(GML), box(b"jp2i", b"<IPR>Zoe</IPR>"))
    assert "note" not in run("resize a.jp2 -o b.jp2 --size 20x20 --cover")
    content = Path("b.jp2").read_bytes()
    assert box(b"jp2i", b"<IPR>Zoe</IPR>") in content
    with tifffile.TiffFile(io.BytesIO(content.partition(GEOTIFF)[2])) as tiff:
        assert tiff.pages.first.tags[33550].value == (20, 20, 0)
        assert tiff.pages.first.tags[33922].value == (0, 0, 0, 200, 900, 0)
    numbers = [float(number) for pair in re.findall(rb">([-\d.]+) ([-\d.]+)</gml", content) for number in pair]
    assert numbers == [200, 500, 600, 900, 1, 1, 20, 20, 210, 890, 20, 0, 0, -20]


def test_gml_that_has_no_grid_costs_only_itself(run):
    write_jp2("a.jp2", gml_box(GML.replace(b"offsetVector", b"other")))
    assert "georeference cannot be parsed" in run(f"resize a.jp2 -o b.jp2 {HALVE}")
    assert b"gml" not in Path("b.jp2").read_bytes()
