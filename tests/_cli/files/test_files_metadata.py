"""The command keeps what pixels mean and who made them, leaves out what is private, and says nothing false."""

import io
import struct
from pathlib import Path

import command
import imagecodecs
import numpy as np
import pytest
import tifffile
from command import DEEP, HALVE, NOISE, PHOTO, PROFILE, add_chunks, chunk, halved, load, packet
from PIL import Image, ImageCms, IptcImagePlugin, PngImagePlugin
from PIL.ExifTags import IFD, Base

run = command.run
WITH_EXIF = ["jpg", "png", "webp", "avif", "tif"]
NOTE = b"Maker\0 a preview of the whole scene"
XMP = packet(
    "<dc:rights>All rights reserved</dc:rights><aux:SerialNumber>SN-1234</aux:SerialNumber>",
    'exif:GPSLatitude="51,30.1N" tiff:ImageWidth="60" hdrgm:Version="1.0" GPano:FullPanoWidthPixels="60"',
)
RECORDS = {(2, 80): b"A. Photographer", (2, 116): b"(c) Agency", (2, 90): b"Hometown"}


def save_camera_photo(path):
    exif = Image.Exif()
    exif.update({Base.Make: "Camera", Base.Copyright: "\N{COPYRIGHT SIGN} Zo\xeb".encode()})
    exif[IFD.Exif] = {Base.ISOSpeedRatings: 400, Base.MakerNote: NOTE, Base.BodySerialNumber: "SN-1234"}
    exif[IFD.GPSInfo] = {1: "N", 2: (51.0, 30.0, 6.0)}
    if path.endswith("tif"):
        PHOTO.save(path, tiffinfo=dict(exif) | {700: XMP}, icc_profile=PROFILE)
    else:
        PHOTO.save(
            path, exif=exif.tobytes(), xmp=XMP, icc_profile=PROFILE, pnginfo=texts({"XML:com.adobe.xmp": XMP.decode()})
        )


def texts(by_keyword):
    info = PngImagePlugin.PngInfo()
    for keyword, text in by_keyword.items():
        info.add_itxt(keyword, text)
    return info


def tags_of(path):
    with Image.open(path) as image:
        exif = image.getexif()
        return dict(exif), dict(exif.get_ifd(IFD.Exif)), dict(exif.get_ifd(IFD.GPSInfo))


@pytest.mark.parametrize("target", WITH_EXIF)
@pytest.mark.parametrize("source", WITH_EXIF)
def test_by_default_credit_stays_and_private_data_goes(run, source, target):
    save_camera_photo(f"a.{source}")
    assert "note" not in run(f"resize a.{source} -o b.{target} --scale 0.5")
    content, (tags, settings, position) = Path(f"b.{target}").read_bytes(), tags_of(f"b.{target}")
    assert (tags[Base.Make], settings[Base.ISOSpeedRatings], position) == ("Camera", 400, {})
    assert load(f"b.{target}").info["icc_profile"] == PROFILE
    for kept in ("\N{COPYRIGHT SIGN} Zo\xeb".encode(), b"All rights reserved", b'FullPanoWidthPixels="30"'):
        assert kept in content
    for gone in (NOTE, b"SN-1234", b"51,30", b"hdrgm", b"ImageWidth"):
        assert gone not in content


@pytest.mark.parametrize("suffix", WITH_EXIF)
def test_all_and_a_replaced_source_keep_private_data_and_none_keeps_colours(run, suffix):
    save_camera_photo(f"a.{suffix}")
    run(f"resize a.{suffix} -o all.{suffix} --scale 0.5 --metadata all")
    run(f"resize a.{suffix} -o none.{suffix} --scale 0.5 --metadata none")
    run(f"resize a.{suffix} -o . --scale 0.5 --overwrite")
    for name in (f"all.{suffix}", f"a.{suffix}"):
        _, settings, position = tags_of(name)
        assert (settings[Base.MakerNote], settings[Base.ExifImageWidth], position[2]) == (NOTE, 30, (51, 30, 6))
        assert b"51,30.1N" in Path(name).read_bytes()
    assert not [word for word in (b"Camera", b"rights") if word in Path(f"none.{suffix}").read_bytes()]
    assert load(f"none.{suffix}").info["icc_profile"] == PROFILE


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("start", [8, 499, 500])
def test_a_maker_note_stays_where_its_own_offsets_expect_it(run, start, order):
    """At a start of 8 there is no room before the note for the tags that give the new size."""
    exif = Image.Exif()
    exif.endian, exif[IFD.Exif] = order, {Base.MakerNote: NOTE}
    header = b"Exif\0\0" + (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(order + "I", start)
    block = header + bytes(start - 8) + exif.tobytes(start)[14:]
    PHOTO.save("a.jpg", exif=block)
    for _ in range(2):
        run("resize a.jpg -o . --scale 0.5 --overwrite")
        result = load("a.jpg").info["exif"]
        assert (result.index(NOTE), result.count(NOTE)) == (block.index(NOTE), 1)
        assert tags_of("a.jpg")[1][Base.MakerNote] == NOTE


@pytest.mark.parametrize("suffix", ["avif", "jp2"])
def test_deep_colour_keeps_its_profile_and_credit(run, suffix):
    Path("a.png").write_bytes(imagecodecs.png_encode(np.dstack([DEEP] * 4)))
    save_camera_photo("b.png")
    add_chunks("a.png", Path("b.png").read_bytes().partition(b"IDAT")[0][33:-4])
    run(f"resize a.png -o c.{suffix} --scale 0.5")
    assert "note" not in run(f"resize c.{suffix} -o d.{suffix} --scale 0.5")
    content = Path(f"d.{suffix}").read_bytes()
    pixels = (imagecodecs.avif_decode if suffix == "avif" else imagecodecs.jpeg2k_decode)(content)
    assert (pixels.shape, pixels.dtype) == ((10, 15, 4), np.uint16)
    assert all(kept in content for kept in (PROFILE, b"All rights reserved", b"Camera"))
    if suffix == "avif":
        info = load("d.avif").info
        assert (info["icc_profile"], tags_of("d.avif")[0][Base.Make]) == (PROFILE, "Camera") and b"rights" in info[
            "xmp"
        ]


def test_png_text_is_kept_or_moves_to_exif(run):
    PHOTO.save("a.png", pnginfo=texts({"Copyright": "\u5199\u771f Co", "Comment": "hello", "exif:GPSLatitude": "51/1"}))
    run("resize a.png -o b.png --scale 0.5")
    assert load("b.png").text == {"Copyright": "\u5199\u771f Co", "Comment": "hello"}
    assert "note" not in run("resize a.png -o b.jpg --scale 0.5")
    assert tags_of("b.jpg")[0][Base.Copyright].encode("latin-1").decode() == "\u5199\u771f Co"
    assert load("b.jpg").info["comment"] == b"hello"


@pytest.mark.parametrize("route", [["jpg"], ["tif", "jpg"], ["png", "jpg"]], ids=str)
def test_iptc_credit_is_kept_and_its_places_are_not(run, route):
    records = b"".join(struct.pack(">BBBH", 0x1C, *name, len(value)) + value for name, value in RECORDS.items())
    segment = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(records)) + records + bytes(len(records) % 2)
    PHOTO.save(name := "a.jpg", extra=b"\xff\xed" + struct.pack(">H", len(segment) + 2) + segment)
    for suffix in route:
        assert "note" not in run(f"resize {name} -o {(name := f'b.{suffix}')} --scale 0.5")
    assert IptcImagePlugin.getiptcinfo(load(name)) == {name: RECORDS[name] for name in ((2, 80), (2, 116))}
    assert "no IPTC" in run("resize a.jpg -o b.webp --scale 0.5")
    assert tags_of("b.webp")[0][Base.Artist] == "A. Photographer"


@pytest.mark.parametrize("suffix", ["gif", "jpg", "tga"])
def test_a_comment_is_kept(run, suffix):
    PHOTO.convert("L").save(f"a.{suffix}", comment=b"by Zo\xeb", id_section=b"by Zo\xeb")
    run(f"resize a.{suffix} -o . --scale 0.5 --overwrite")
    assert b"by Zo\xeb" in Path(f"a.{suffix}").read_bytes()


def as_seen(path):
    """The first pixel on an sRGB screen."""
    image = load(path)
    if profile := image.info.get("icc_profile"):
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
    return np.array(image.convert("RGB").getpixel((0, 0)))


@pytest.mark.parametrize("suffix", ["jpg", "webp", "tif", "bmp", "gif"])
@pytest.mark.parametrize(
    ("chunks", "stored", "seen"),
    [
        ([(b"gAMA", struct.pack(">I", 100000))], (128, 128, 128), (188, 188, 188)),
        ([(b"gAMA", struct.pack(">I", 100000))], 128, (188, 188, 188)),
        # Display P3, in which sRGB's red is (234, 51, 35).
        ([(b"cICP", b"\x0c\x0d\0\1")], (234, 51, 35), (255, 0, 0)),
        # PQ, in which 0.4245 is 43 cd/m2: a fifth of diffuse white.
        ([(b"cICP", b"\x09\x10\0\1")], (108, 108, 108), (126, 126, 126)),
    ],
)
def test_colours_look_the_same_in_another_format(run, chunks, stored, seen, suffix):
    Image.new("L" if stored == 128 else "RGB", (16, 16), stored).save("a.png")
    add_chunks("a.png", *[chunk(*one) for one in chunks])
    run(f"resize a.png -o b.{suffix} --scale 0.5 --quality 100")
    assert np.abs(as_seen(f"b.{suffix}") - seen).max() <= 6


@pytest.mark.parametrize("deep", [False, True])
def test_cicp_goes_through_avif_and_back(run, deep):
    Path("a.png").write_bytes(imagecodecs.png_encode(np.dstack([DEEP] * 3) if deep else NOISE))
    add_chunks("a.png", described := chunk(b"cICP", b"\x09\x10\0\1"))
    for source, target in (("a.png", "b.png"), ("b.png", "c.avif"), ("c.avif", "d.avif"), ("d.avif", "e.png")):
        run(f"resize {source} -o {target} --scale 0.8 --metadata none")
    assert b"nclx\0\x09\0\x10" in Path("d.avif").read_bytes() and described in Path("e.png").read_bytes()


@pytest.mark.parametrize("target", ["tif", "png", "jpg", "bmp"])
@pytest.mark.parametrize("source", ["tif", "png", "jpg"])
def test_a_resolution_is_true_or_absent(run, source, target):
    exif = Image.Exif()
    exif[Base.Orientation] = 6
    PHOTO.save(f"none.{source}", exif=exif)
    PHOTO.save(f"fax.{source}", exif=exif, dpi=(204, 98))
    run(f"resize none.{source} fax.{source} -o out --scale 0.5 --format {target}")
    assert np.allclose(load(f"out/fax.{target}").info["dpi"], (98, 204), atol=0.1)
    info = load(f"out/none.{target}").info
    assert not (info["jfif_unit"] if target == "jpg" else any(info.get("dpi", ())))


def test_descriptions_of_a_stack_follow_it(run):
    stack, lengths = DEEP.reshape(2, 2, 10, 60), {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}
    tifffile.imwrite("shaped.tif", stack, metadata={"axes": "TZYX", "who": "me"})
    tifffile.imwrite("a.ome.tif", stack, metadata={"axes": "TZYX", **lengths})
    described = {"axes": "TZYX", "unit": "um", "Labels": list("abcd")}
    tifffile.imwrite("imagej.tif", stack, imagej=True, resolution=(4, 2), metadata=described)
    assert "note" not in run(f"resize . -o . --overwrite {HALVE}")
    for name in ("shaped.tif", "a.ome.tif", "imagej.tif"):
        with tifffile.TiffFile(name) as tiff:
            assert tiff.series[0].axes == "TZYX" and np.abs(tiff.asarray() - halved(stack, 2)).max() <= 0.6
    with tifffile.TiffFile("a.ome.tif") as ome, tifffile.TiffFile("imagej.tif") as imagej:
        pixels = tifffile.xml2dict(ome.ome_metadata)["OME"]["Image"]["Pixels"]
        assert [pixels[name] for name in lengths] == [0.5, 1]
        assert (imagej.pages[0].resolution, imagej.imagej_metadata["Labels"]) == ((2, 1), list("abcd"))
    tifffile.imwrite("slide.tif", DEEP, description="Scanner 60x40 RGB", metadata=None)
    assert "gives the old size" in run("resize slide.tif -o b.tif --scale 0.5")
    assert b"60x40" not in Path("b.tif").read_bytes()


def save_map(x, nodata, *tags, is_point=False):
    keys = (34735, "H", 8, (1, 1, 0, 1, 1025, 0, 1, 1 + is_point))
    tifffile.imwrite(
        "a.tif", x, extratags=[(42113, "s", 0, nodata), keys, *[(code, "d", len(v), v) for code, v in tags]]
    )


@pytest.mark.parametrize(
    ("dtype", "text", "value"),
    [
        ("i2", "-9999", -9999),
        ("u1", "0", 0),
        ("f4", "-9999.9", -9999.9),
        ("f4", "nan", np.nan),
        ("f4", "-3.40282e+38", -3.4028235e38),
    ],
)
def test_missing_values_are_not_averaged_in(run, dtype, text, value):
    save_map(np.array([[100, value, value, value], [100, 100, value, value]], dtype), text)
    run(f"resize a.tif -o b.tif {HALVE}")
    with tifffile.TiffFile("b.tif") as tiff:
        stated = np.dtype(dtype).type(float(tiff.pages[0].tags[42113].value))
        np.testing.assert_array_equal([*tiff.asarray()[0], stated], np.array([100, value, value], dtype))


def test_pixels_outside_a_mask_are_not_averaged_in(run):
    with tifffile.TiffWriter("a.tif") as tiff:
        tiff.write(np.array([[100, 0, 7, 7], [100, 100, 7, 7]], np.uint8), metadata=None)
        tiff.write(np.array([[1, 0, 0, 0], [1, 1, 0, 0]], bool), subfiletype=4, photometric="mask", metadata=None)
    run(f"resize a.tif -o b.tif {HALVE}")
    with tifffile.TiffFile("b.tif") as tiff:
        assert (tiff.pages[0].asarray()[0, 0], tiff.pages[1].asarray().tolist()) == (100, [[True, False]])


@pytest.mark.parametrize("is_point", [False, True])
@pytest.mark.parametrize("form", ["scale", "matrix", "points"])
@pytest.mark.parametrize("options", ["--scale 0.5", "--size 7x9", "--size 10 --cover", "--size 7x9 --align-corners"])
def test_each_pixel_keeps_its_map_coordinates(run, options, form, is_point):
    """Each pixel holds where it is, and that is linear, so a result's values say where its pixels must be."""
    rows, columns = np.indices((40, 60)) + 0.5 * (not is_point)
    tags = {
        "scale": [(33550, (2, 3, 0)), (33922, (10, 20, 0, 1020, 440, 0))],
        "matrix": [(34264, (2, 0, 0, 1000, 0, -3, 0, 500, 0, 0, 0, 0, 0, 0, 0, 1))],
        "points": [(33922, (0, 0, 0, 1000, 500, 0, 10, 20, 0, 1020, 440, 0))],
    }
    for axis, places in enumerate((1000 + 2 * columns, 500 - 3 * rows)):
        save_map(places, "0", *tags[form], is_point=is_point)
        run(f"resize a.tif -o b.tif --overwrite --no-antialias {options}")
        with tifffile.TiffFile("b.tif") as tiff:
            found, at = tiff.pages[0].tags, 3 + 0.5 * (not is_point)
            if form == "matrix":
                said = np.reshape(found[34264].value, (4, 4))[axis] @ (at, at, 0, 1)
            else:
                start, *others = np.reshape(found[33922].value, (-1, 6))
                slopes = (
                    (others[0] - start)[3:5] / (others[0] - start)[:2]
                    if others
                    else np.multiply(found[33550].value[:2], (1, -1))
                )
                said = start[3 + axis] + (at - start[axis]) * slopes[axis]
            assert said == pytest.approx(tiff.asarray()[3, 3])
    assert "no georeference" in run("resize a.tif -o b.pfm --scale 0.5")


def test_odd_metadata_never_costs_the_picture(run):
    as_text = (
        b"Exif\0\0MM\0*\0\0\0\x08\0\x02"
        + struct.pack(">HHI4s", 271, 2, 4, b"Cam")
        + struct.pack(">HHI4s", 282, 2, 3, b"72")
    )
    PHOTO.save("text.jpg", exif=as_text + bytes(4))
    PHOTO.save("cut.jpg", exif=as_text[:-5])
    PHOTO.save("junk.webp", exif=b"Exif\0\0junk", xmp=b"<a>")
    PHOTO.save("long.png", pnginfo=texts({"XML:com.adobe.xmp": packet(f"<dc:title>{'x' * 70000}</dc:title>").decode()}))
    PHOTO.save("chunks.png")
    add_chunks("chunks.png", chunk(b"gAMA", b"\1"), chunk(b"iCCP", b"p\0\0junk"), chunk(b"tEXt", b"a\0b")[:-1] + b"?")
    PHOTO.convert("CMYK").save("ink.tif", icc_profile=b"junk")
    for suffix in ("jpg", "png", "tif"):
        printed = run(f"resize . -o .{suffix}s/ --scale 0.5 --format {suffix}")
        assert all(f"{name}: note" in printed for name in ("cut.jpg", "junk.webp", "chunks.png"))
        assert ("XMP is too long" in printed) == (suffix == "jpg") and "6 written" in printed
        assert tags_of(f".{suffix}s/text.{suffix}")[0][Base.Make] == "Cam"


def test_a_gif_keeps_its_xmp(run):
    PHOTO.save("a.webp", xmp=XMP, save_all=True, append_images=[PHOTO.rotate(180)])
    for source, target in (("a.webp", "b.gif"), ("b.gif", "c.gif"), ("c.gif", "d.webp")):
        run(f"resize {source} -o {target} --scale 0.5")
    assert b"All rights reserved" in load("d.webp").info["xmp"] and load("d.webp").n_frames == 2


def test_a_rotated_avif_keeps_the_letters_of_its_credit(run):
    exif = Image.Exif()
    exif.update({Base.Orientation: 6, Base.Artist: "Zo\xeb".encode()})
    PHOTO.save("a.avif", exif=exif)
    run("resize a.avif -o b.jpg --scale 0.5")
    assert load("b.jpg").size == (20, 30) and "Zo\xeb".encode() in Path("b.jpg").read_bytes()
