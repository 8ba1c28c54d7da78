"""A result replaces its source only if every byte of the source is accounted for."""

import errno
import io
import os
import struct
import sys
from functools import partial
from pathlib import Path

import command
import cv2
import numpy as np
import pytest
import tifffile
from command import DEEP, HALVE, NOISE, PHOTO, PROFILE, chunk, files, load, packet, segment
from PIL import Image
from PIL.ExifTags import IFD, Base

run = command.run
IN_PLACE = "-o . --overwrite " + HALVE
VIDEO = b"\0\0\1\x08mdat" + bytes(range(256))


def frames():
    return {"save_all": True, "append_images": [PHOTO.rotate(180)], "duration": 50}


def exif_block(tags=None):
    exif = Image.Exif()
    exif.update(tags or {Base.Artist: "Zoe", IFD.Exif: {Base.MakerNote: b"odd"}, IFD.GPSInfo: {1: "N"}})
    return exif.tobytes()


METADATA = {"exif": exif_block(), "xmp": packet("<dc:creator>Zoe</dc:creator>"), "icc_profile": PROFILE}


def saved(suffix, mode="RGB", stem="a", **options):
    file = io.BytesIO()
    file.name = f"{stem}.{suffix}"
    (Image.fromarray(NOISE) if mode == "RGBA" else PHOTO.convert(mode)).save(file, **options)
    return file.getvalue()


def by_opencv(suffix, *options):
    return cv2.imencode(f".{suffix}", NOISE[..., :3], options)[1].tobytes()


def tiff(*pages, **options):
    file = io.BytesIO()
    with tifffile.TiffWriter(file, **options) as writer:
        for page in pages:
            writer.write(**{"data": DEEP} | page)
    return file.getvalue()


def jpeg(*segments, **options):
    return saved("jpg", extra=b"".join(segment(*one) for one in segments), **options)


def png(*chunks):
    return saved("png")[:33] + b"".join(chunk(*one) for one in chunks) + saved("png")[33:]


def gif(extension):
    return saved("gif")[:-1] + extension + b";"


def webp(kind, data):
    body = saved("webp", **METADATA)[8:] + struct.pack("<4sI", kind, len(data)) + data
    return b"RIFF" + struct.pack("<I", len(body)) + body


def box(kind, data):
    return struct.pack(">I4s", 8 + len(data), kind) + data


def each(stem, suffixes, make):
    return {f"{stem}.{suffix}": partial(make, suffix) for suffix in suffixes.split()}


def with_more_in_last_box(content, kind):
    start = content.index(kind) - 4
    return content[:start] + box(kind, content[start + 8 :] + VIDEO)


def bmp_with_gap():
    content = saved("bmp")
    return content[:10] + struct.pack("<I", 54 + len(VIDEO)) + content[14:54] + VIDEO + content[54:]


STACK = {"data": DEEP.reshape(2, 20, 60)}
ORDINARY = {
    **each("plain", "jpg png gif webp tif avif jp2 j2k bmp ppm", saved),
    **each("alpha", "png webp tif avif jp2 sgi tga qoi", partial(saved, mode="RGBA", stem="alpha")),
    **each("tagged", "jpg png webp avif", partial(saved, dpi=(72, 72), **METADATA)),
    **each("moving", "png gif webp tif avif mpo", lambda suffix: saved(suffix, **frames())),
    **each("opencv", "jpg png webp tif bmp ppm", by_opencv),
    "restarts.jpg": lambda: by_opencv("jpg", cv2.IMWRITE_JPEG_RST_INTERVAL, 1, cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
    "ink.jpg": lambda: saved("jpg", "CMYK", comment="Hello"),
    "private.jpg": lambda: jpeg((0xE9, b"kept as it is")),
    "editor.png": lambda: png((b"tIME", bytes(7)), (b"bKGD", b"\0\xff" * 3), (b"sBIT", b"\x08" * 3), (b"prVt", b"1")),
    "comment.gif": lambda: saved("gif", comment="long " * 100),
    "xmp.gif": lambda: gif(b"!\xff\x0bXMP DataXMP" + SECOND_XMP + bytes([1, *range(255, -1, -1), 0])),
    "text.ppm": lambda: by_opencv("ppm", cv2.IMWRITE_PXM_BINARY, 0),
    "scan.pbm": lambda: saved("pbm", "1"),
    "grey.bmp": lambda: saved("bmp", "L"),
    "packed.tga": lambda: saved("tga", "P", rle=True),
    "libtiff.tif": lambda: saved("tif", compression="tiff_lzw", **frames()),
    "big.tif": lambda: tiff(STACK | {"tile": (16, 16), "compression": "zlib"}, bigtiff=True, byteorder=">"),
    "imagej.tif": lambda: tiff(STACK | {"truncate": True, "metadata": {"Info": "a = 1"}}, imagej=True),
    "pyramid.tif": lambda: tiff({"subifds": 1}, {"data": DEEP[::2, ::2], "subfiletype": 1}),
}
SECOND_EXIF, SECOND_XMP = exif_block({Base.Make: "Other"}), packet("<dc:title>Other</dc:title>")
WITH_MORE = {
    "credentials.jpg": lambda: jpeg((0xEB, b"JP\0\0 signed")),
    "sound.jpg": lambda: jpeg((0xE2, b"FPXR\0 spoken")),
    "comments.jpg": lambda: jpeg((0xFE, b"first"), (0xFE, b"second")),
    "exifs.jpg": lambda: jpeg((0xE1, SECOND_EXIF), **METADATA),
    "xmps.jpg": lambda: jpeg((0xE1, b"http://ns.adobe.com/xap/1.0/\0" + SECOND_XMP), **METADATA),
    "in_exif.jpg": lambda: jpeg(exif=exif_block() + VIDEO),
    "resources.jpg": lambda: jpeg((0xED, b"Photoshop 3.0\0" + VIDEO)),
    "stray.jpg": lambda: saved("jpg", extra=b"between"),
    "two.jpg": lambda: saved("jpg") * 2,
    "scale.png": lambda: png((b"sCAL", b"\x010.5\x000.5")),
    "values.png": lambda: png((b"pCAL", b"height\0")),
    "backgrounds.png": lambda: png((b"bKGD", b"\0\x80" * 3), (b"bKGD", b"\0\xff" * 3)),
    "background.png": lambda: png((b"bKGD", b"\0\x80" * 2)),
    "bits.png": lambda: png((b"sBIT", b"\5\6\5")),
    "exifs.png": lambda: png((b"eXIf", SECOND_EXIF[6:]), (b"eXIf", exif_block()[6:])),
    "application.gif": lambda: gif(b"!\xff\x0bSOMEAPPL1.0\x02hi\0"),
    "late.gif": lambda: gif(b"!\xfe\x02hi\0"),
    "chunk.webp": lambda: webp(b"ABCD", VIDEO),
    "xmps.webp": lambda: webp(b"XMP ", SECOND_XMP + b" " * (len(SECOND_XMP) % 2)),
    "box.avif": lambda: saved("avif") + box(b"mpvd", VIDEO),
    "samples.avif": lambda: with_more_in_last_box(saved("avif"), b"mdat"),
    "moving.avif": lambda: with_more_in_last_box(saved("avif", **frames()), b"mdat"),
    "boxes.jp2": lambda: saved("jp2") + box(b"jp2i", b"first") + box(b"jp2i", b"second"),
    "label.tif": lambda: tiff({}, {"data": DEEP[:20, :10], "subfiletype": 1}),
    "unlinked.tif": lambda: tiff({}) + tiff({}),
    "properties.tif": lambda: tiff({"metadata": {"Properties": {"a": "b"}}}, imagej=True),
    "gap.bmp": bmp_with_gap,
    "unknown.pcx": lambda: saved("pcx"),
}


def assert_is_refused(run, name, content, options=IN_PLACE):
    Path(name).write_bytes(content)
    printed = run(f"resize {name} {options}", status=1)
    assert "left as it is" in printed and "choose another -o" in printed
    assert (files(), Path(name).read_bytes()) == ([name], content)
    run(f"resize {name} {options.replace('-o .', '-o out')}")


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_is_replaced_and_so_is_its_result(run, name):
    Path(name).write_bytes(ORDINARY[name]())
    for width in (30, 15):
        assert run(f"resize {name} {IN_PLACE}") == "1 written to .\n"
        assert f": {width}x" in run(f"info {name}")


@pytest.mark.parametrize("which", ["all", "none"])
@pytest.mark.parametrize("name", ORDINARY)
def test_a_file_with_something_appended_is_not_replaced(run, name, which):
    assert_is_refused(run, name, ORDINARY[name]() + VIDEO, f"{IN_PLACE} --metadata {which}")


@pytest.mark.parametrize("name", WITH_MORE)
def test_a_file_with_a_part_that_would_be_lost_is_not_replaced(run, name):
    assert_is_refused(run, name, WITH_MORE[name]())


@pytest.mark.parametrize(
    ("mode", "method", "before", "after"),
    [
        ("RGBA", "area", b"\0\1\0\2\0\3", b"\0\1\0\2\0\3"),
        ("I;16", "area", b"\1\2", b"\1\2"),
        ("1", "nearest", b"\0\1", b"\0\1"),
        ("1", "area", b"\0\1", b"\0\xff"),
        ("P", "nearest", b"\2", b"\2"),
        ("P", "area", b"\2", b"\0\6\0\7\0\x08"),
    ],
)
@pytest.mark.parametrize("count", [1, 2])
def test_a_png_keeps_its_time_and_background_colour(run, count, mode, method, before, after):
    image = Image.fromarray(DEEP) if mode == "I;16" else PHOTO.convert(mode)
    if mode == "P":
        image.putpalette(bytes(range(256)) * 3)
    image.save("a.png", save_all=True, append_images=[image.rotate(180)] * (count - 1))
    content, time = Path("a.png").read_bytes(), chunk(b"tIME", b"\x07\xd0\1\2\3\4\5")
    at = content.index(b"fcTL" if count > 1 else b"IDAT") - 4
    Path("a.png").write_bytes(content[:at] + chunk(b"bKGD", before) + time + content[at:])
    run(f"resize a.png -o . --overwrite --scale 0.5 --method {method}")
    result = Path("a.png").read_bytes()
    assert result.find(b"PLTE") < result.index(chunk(b"bKGD", after)) < result.index(b"IDAT")
    assert time in result and load("a.png").n_frames == count


def test_a_webp_animation_keeps_its_background_colour(run):
    Path("a.webp").write_bytes(saved("webp", background=(1, 2, 3, 255), **frames()))
    run(f"resize a.webp {IN_PLACE}")
    assert load("a.webp").info["background"] == (1, 2, 3, 255)


def test_metadata_may_be_lost_on_request(run):
    Path("a.jpg").write_bytes(WITH_MORE["comments.jpg"]())
    run("resize a.jpg -o . --overwrite --scale 1 --metadata none")
    assert "comment" not in load("a.jpg").info


@pytest.mark.parametrize(("orientation", "options"), [(1, "--size 20 --cover"), (3, HALVE)])
def test_regions_that_would_become_false_keep_a_source_from_being_replaced(run, orientation, options):
    content = jpeg(
        xmp=packet("<regions:Regions>Zoe</regions:Regions>"), exif=exif_block({Base.Orientation: orientation})
    )
    assert_is_refused(run, "a.jpg", content, f"-o . --overwrite {options}")


@pytest.mark.parametrize("options", ["--scale 1", "--size 60x", "--size 100 --fit --no-enlarge"])
@pytest.mark.parametrize("name", ["tagged.jpg", "plain.webp", "scale.png"])
def test_a_file_that_keeps_its_size_is_left_alone(run, name, options):
    Path(name).write_bytes(content := (ORDINARY | WITH_MORE)[name]())
    os.utime(name, (1, 1))
    assert run(f"resize {name} -o . --overwrite {options}") == "0 written, 1 unchanged\n"
    assert (Path(name).read_bytes(), os.stat(name).st_mtime) == (content, 1)


@pytest.mark.parametrize("make_link", [os.link, os.symlink])
def test_a_link_is_not_broken(run, make_link):
    PHOTO.save("a.png")
    make_link("a.png", "b.png")
    assert "break a link" in run(f"resize b.png {IN_PLACE}", status=1)
    assert os.path.samefile("a.png", "b.png") and load("a.png").size == (60, 40)


needs_root = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="only root can give a file away")


@needs_root
@pytest.mark.parametrize("target", ["a.png", "b.png"])
def test_a_replaced_file_keeps_its_owner_and_mode(run, target):
    for name in ("a.png", target):
        PHOTO.save(name)
    os.chown(target, 1234, 5678)
    os.chmod(target, 0o2750)
    run(f"resize a.png -o {target} --overwrite {HALVE}")
    after = os.stat(target)
    assert (after.st_uid, after.st_gid, after.st_mode & 0o7777, load(target).size) == (1234, 5678, 0o2750, (30, 20))


@needs_root
def test_a_file_whose_owner_cannot_be_kept_is_not_replaced(run, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    PHOTO.save("a.png")
    os.chown("a.png", 1234, 5678)
    monkeypatch.setattr(os, "chown", refuse)
    assert "owner" in run(f"resize a.png {IN_PLACE}", status=1)
    assert files() == ["a.png"] and np.array_equal(load("a.png"), PHOTO)


def test_a_replaced_file_keeps_its_extended_attributes(run):
    PHOTO.save("a.png")
    try:
        os.setxattr("a.png", "user.xdg.tags", b"holiday")
    except (AttributeError, OSError):
        pytest.skip("this file system has no extended attributes")
    run(f"resize a.png {IN_PLACE}")
    assert (os.getxattr("a.png", "user.xdg.tags"), load("a.png").size) == (b"holiday", (30, 20))
