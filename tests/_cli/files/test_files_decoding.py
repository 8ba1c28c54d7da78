"""A `Preprocessor` and the command read the same pixels from a file, and refuse the same files."""

import io
import itertools
import os
import struct
import tempfile
from pathlib import Path

import command
import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from command import DEEP, HALVE, NOISE, PHOTO, PROFILE, chunk, halved, load
from PIL import Image, ImageFile, ImageOps

import fastresample as fr
from fastresample._cli.files import reading

run = command.run

PLAIN = fr.Preprocessor(dtype="uint8", layout="NHWC")
ON_BLUE = fr.Preprocessor(dtype="uint8", layout="NHWC", background=(0, 0, 255))
RGB, GRAIN, END = np.asarray(PHOTO), Image.fromarray(NOISE[..., :3].copy()), b"\xff\xd9"
ORIENTATION = 0x0112


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def tiff(samples, **options):
    tifffile.imwrite(file := io.BytesIO(), samples, **options)
    return file.getvalue()


def heic(samples, mode="RGB", **options):
    pillow_heif.from_bytes(mode, samples.shape[1::-1], samples.tobytes()).save(file := io.BytesIO(), **options)
    return file.getvalue()


def exif(orientation):
    tags = Image.Exif()
    tags[ORIENTATION] = orientation
    return tags.tobytes()


def by_pillow(content):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB"))


def by_command(content):
    return reading.upright(reading.read(io.BytesIO(content)).frames[0]).pixels


def assert_both_give(content, expected):
    np.testing.assert_array_equal(PLAIN(content)[0], expected)
    np.testing.assert_array_equal(by_command(content), expected)


def assert_both_refuse(content):
    for read in (PLAIN, fr.Preprocessor(size=4, decode="reduced"), PLAIN.labels, by_command):
        with pytest.raises((OSError, ValueError), match=r"truncated|broken data|not an image"):
            read(content)


def with_stray_bytes(content):
    return content.replace(b"\xff\xc4", b"\1\2\3\xff\xc4", 1)


def with_new_version(content):
    return content.replace(b"JFIF\0\1", b"JFIF\0\7", 1)


CODINGS = [{}, {"progressive": True}, {"restart_marker_blocks": 1}, {"optimize": True, "subsampling": 0}]
HABITS = [bytes, with_stray_bytes, with_new_version]


@pytest.mark.parametrize("habit", [bytes, with_stray_bytes, lambda content: content[:-2]])
@pytest.mark.parametrize("bands", [1, 3])
def test_a_lossless_jpeg_is_decoded_whole(run, bands, habit):
    pixels = np.tile(RGB[..., :bands], (4, 4, 1))
    # A quantisation table is no sign of a DCT frame.
    table = b"\xff\xdb\0\x43\0" + b"\1" * 64
    content = bytes(imagecodecs.jpeg8_encode(pixels, lossless=True))
    Path("a.jpg").write_bytes(content := habit(content[:2] + table + content[2:]))
    preprocess = fr.Preprocessor(size=(10, 15), decode="reduced")
    np.testing.assert_array_equal(preprocess(content), preprocess(pixels))
    run("resize a.jpg -o b.png --size 15x10")
    np.testing.assert_array_equal(np.atleast_3d(load("b.png")), fr.resize(pixels, (10, 15)))


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("coding", CODINGS, ids=str)
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_may_lack_its_end_marker_but_no_pixels(mode, coding, habit):
    whole = saved(GRAIN.convert(mode), "JPEG", **coding)
    content = habit(whole)
    for harmless in (content, content[:-1], content[:-2], content[:-2] + b"\0\1\xff" + END):
        np.testing.assert_array_equal(PLAIN(harmless)[0], by_pillow(whole))
        np.testing.assert_array_equal(by_command(harmless), np.atleast_3d(Image.open(io.BytesIO(whole))))
    scan = content.rindex(b"\xff\xda")
    half = content[: (scan + len(content)) // 2]
    for damaged in (half, half + END, half + bytes(9000), half + content[-40:], content[:-12], content[:scan]):
        assert_both_refuse(damaged)


def test_damage_shows_with_rare_subsampling_and_in_a_later_frame():
    content = bytearray(cv2.imencode(".jpg", NOISE[:32, :32, :3], [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, 0x411111])[1])
    frame = content.index(b"\xff\xc0")
    # The same blocks, in MCUs of 1 x 4 in place of 4 x 1.
    content[frame + 11] = 0x14
    assert_both_give(bytes(content), by_pillow(bytes(content)))
    assert_both_refuse(bytes(content[:-300]) + END)
    with pytest.raises(OSError, match="truncated"):
        by_command(saved(GRAIN, "MPO", save_all=True, append_images=[GRAIN])[:-300] + END)


def test_a_long_jpeg_header_in_a_path(tmp_path):
    GRAIN.save(tmp_path / "a.jpg", icc_profile=bytes(200_000), exif=exif(6))
    np.testing.assert_array_equal(PLAIN(tmp_path / "a.jpg")[0], by_pillow((tmp_path / "a.jpg").read_bytes()))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "PPM", "BMP"])
def test_pillows_switch_for_truncated_files_is_honoured(kind, monkeypatch):
    content = saved(GRAIN, kind, exif=exif(3))[:-60]
    with pytest.raises(ValueError, match="image 0"):
        PLAIN(content)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    np.testing.assert_array_equal(PLAIN(content)[0], by_pillow(content))


@pytest.mark.parametrize("kind", [b"iCCP", b"tEXt", b"pHYs", b"eXIf"])
def test_a_bad_png_chunk_does_not_cost_the_pixels(kind):
    content = saved(PHOTO, "PNG")
    for bad in (chunk(kind, exif(6)[6:])[:-4] + bytes(4), chunk(kind, b"a\0\7")):
        assert_both_give(content[:33] + bad + content[33:], RGB)


def png(samples, bits):
    rows = np.packbits(np.unpackbits(samples[..., None], axis=2)[..., -bits:].reshape(len(samples), -1), axis=1)
    header = struct.pack(">2I5B", *samples.shape[::-1], bits, 0, 0, 0, 0)
    data = bytes(imagecodecs.zlib_encode(np.insert(rows, 0, 0, axis=1).tobytes()))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")


def pgm(samples, max_value):
    header = b"P5 %d %d %d\n" % (*samples.shape[::-1], max_value)
    return header + samples.astype(">u2" if max_value > 255 else "u1").tobytes()


GREY_FILES = {
    "PNG": (65535, lambda x: saved(Image.fromarray(x), "PNG")),
    "PNG of 2 bits": (3, lambda x: png(x, 2)),
    "PNG of 4 bits": (15, lambda x: png(x, 4)),
    "PGM to 20": (20, lambda x: pgm(x, 20)),
    "PGM to 1000": (1000, lambda x: pgm(x, 1000)),
    "PGM": (65535, lambda x: pgm(x, 65535)),
    "plain PGM": (20, lambda x: b"P2 60 40 20\n" + " ".join(map(str, x.flat)).encode()),
    "TIFF": (65535, lambda x: tiff(x, byteorder=">", compression="zlib", predictor=True)),
    "TIFF of 12 bits": (4095, lambda x: tiff(x, bitspersample=12)),
    "TIFF of 4 bits": (15, lambda x: tiff(x, bitspersample=4)),
    "JPEG 2000 of 12 bits": (4095, lambda x: bytes(imagecodecs.jpeg2k_encode(x, 0, bitspersample=12))),
    "JPEG 2000 of 4 bits": (15, lambda x: bytes(imagecodecs.jpeg2k_encode(x, 0, bitspersample=4))),
    "SGI": (65535, lambda x: struct.pack(">HxB4H", 474, 2, 2, 60, 40, 1).ljust(512) + x[::-1].astype(">u2").tobytes()),
    "HEIC of 10 bits": (1023, lambda x: heic(x << 6, "I;16", quality=-1)),
}


@pytest.mark.parametrize("name", GREY_FILES)
def test_grey_is_scaled_by_its_declared_range_and_labels_are_not(name):
    max_value, encode = GREY_FILES[name]
    samples = (DEEP.astype(int) % (max_value + 1)).astype(np.min_scalar_type(max_value))
    content = encode(samples)
    np.testing.assert_array_equal(PLAIN.labels(content)[0], samples)
    assert np.abs(PLAIN(content)[0] - samples[..., None] / max_value * 255).max() <= 0.5
    frame = reading.read(io.BytesIO(content)).frames[0]
    np.testing.assert_allclose(frame.pixels[..., 0] / frame.full_scale, samples / max_value)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "f2", "f4", "f8"])
def test_tiff_labels_are_the_stored_values(dtype):
    labels = (NOISE[..., 0] % 3 - np.int8(1)).astype(dtype)
    for order, compression, photometric in itertools.product("<>", (None, "zlib"), ("minisblack", "miniswhite")):
        result = PLAIN.labels(tiff(labels, byteorder=order, compression=compression, photometric=photometric))[0]
        np.testing.assert_array_equal(result, labels, strict=True)


@pytest.mark.parametrize("order", "<>")
def test_an_int64_tiff_with_a_predictor_is_read(order):
    labels = DEEP.astype(np.int64) << 40
    # tifffile writes no such file, so the differences are stored plainly and then declared.
    content = tiff(np.diff(labels, prepend=0), byteorder=order, compression="zlib", extratags=[(316, "H", 1, 2)])
    content = content.replace(struct.pack(order + "HHI", 316, 3, 1), struct.pack(order + "HHI", 317, 3, 1), 1)
    np.testing.assert_array_equal(PLAIN.labels(content)[0], labels)
    np.testing.assert_array_equal(by_command(content)[..., 0], labels)


@pytest.mark.parametrize(
    ("samples", "cause"), [(DEEP.astype("i2"), "int16"), (DEEP.astype("f4"), "float32"), (NOISE, "4 bands")]
)
def test_samples_of_unknown_meaning_are_refused(samples, cause):
    with pytest.raises(ValueError, match=f"image 0.*{cause}"):
        PLAIN(tiff(samples, photometric="minisblack", planarconfig="contig" if samples.ndim == 3 else None))


def test_16_bit_colour_keeps_its_high_byte():
    deep = np.dstack([DEEP, DEEP[::-1], np.full_like(DEEP, 65535)])
    planar = [{"photometric": "rgb", "planarconfig": "separate", "compression": name} for name in (None, "lzw")]
    contents = [tiff(deep.transpose(2, 0, 1), **options) for options in planar]
    for content in (*contents, bytes(imagecodecs.png_encode(deep)), bytes(imagecodecs.jpeg2k_encode(deep, 0))):
        np.testing.assert_array_equal(PLAIN(content)[0], deep >> 8)
        np.testing.assert_array_equal(by_command(content), deep)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        *itertools.product(["1", "L", "LA", "P", "PA", "RGB", "RGBA", "RGBX", "CMYK", "LAB"], [None, "tiff_lzw"]),
        *itertools.product(["L", "RGB", "CMYK", "YCbCr"], ["jpeg", "packbits", "tiff_adobe_deflate"]),
        *itertools.product(["1"], ["group3", "group4", "tiff_ccitt"]),
    ],
)
def test_an_ordinary_tiff_gives_pillows_pixels(mode, compression):
    image = Image.fromarray(NOISE).convert(mode) if "A" in mode[-1] else GRAIN.convert(mode)
    content = saved(image, "TIFF", compression=compression)
    for preprocess in (PLAIN, ON_BLUE, fr.Preprocessor(channels="L")):
        np.testing.assert_array_equal(preprocess(content), preprocess(Image.open(io.BytesIO(content))))


def test_less_usual_8_bit_tiffs_give_pillows_pixels():
    contents = [
        tiff(NOISE, extrasamples=["assocalpha"]),
        tiff(NOISE[..., 0], photometric="miniswhite"),
        tiff(NOISE[..., 0] > 99),
        tiff(RGB, compression="jpeg", tile=(16, 16)),
        tiff(RGB, compression="jpeg"),
    ]
    for content, preprocess in itertools.product(contents, (PLAIN, ON_BLUE)):
        np.testing.assert_array_equal(preprocess(content), preprocess(Image.open(io.BytesIO(content))))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_ycbcr_tiff_is_rotated_once(orientation):
    plain, rotated = (
        saved(PHOTO.convert("YCbCr"), "TIFF", compression="tiff_lzw", exif=exif(k)) for k in (1, orientation)
    )
    assert_both_give(rotated, by_pillow(saved(Image.fromarray(by_pillow(plain)), "PNG", exif=exif(orientation))))


def test_a_damaged_ycbcr_tiff_is_refused():
    content = tiff(RGB, photometric="ycbcr", subsampling=(1, 1), compression="zlib", rowsperstrip=8)
    for damaged in (content[:-900], content[:-900] + bytes(900)):
        with pytest.raises(ValueError, match="image 0"):
            PLAIN(damaged)


def test_an_avif_is_cropped_to_its_clean_aperture():
    # A profile of this length holds the place of the aperture, whose link must come last and be essential.
    content = bytearray(saved(PHOTO, "AVIF", icc_profile=bytes(28), subsampling="4:4:4"))
    whole, box, links = by_pillow(bytes(content)), content.index(b"colrprof"), content.index(b"ipma") + 15
    content[box : box + 36] = b"clap" + struct.pack(">8i", 20, 1, 10, 1, 4, 1, 0, 1)
    count = content[links - 1]
    content[links : links + count] = bytes([*content[links : links + 3], content[links + 4], content[links + 3] | 128])
    assert_both_give(bytes(content), whole[15:25, 24:44])


def test_labels_in_a_deep_avif_are_the_stored_values():
    np.testing.assert_array_equal(PLAIN.labels(imagecodecs.avif_encode(DEEP >> 6, 100, bitspersample=10))[0], DEEP >> 6)


def test_a_tiffs_thumbnail_is_passed_over():
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(RGB[::4, ::4], subfiletype=1)
        writer.write(RGB)
    assert_both_give(file.getvalue(), RGB)


@pytest.mark.parametrize(("count", "target"), [(1, 0), (3, 0), (3, 2), (130, 0), (130, 120)])
@pytest.mark.parametrize("options", [{}, {"metadata": None, "bigtiff": True}, {"imagej": True}], ids=str)
def test_a_tiff_whose_pages_loop_gives_each_once(count, target, options):
    planes = np.arange(count, dtype=np.uint8).repeat(36).reshape(count, 6, 6)
    content = bytearray(tiff(planes, photometric="minisblack", **options))
    with tifffile.TiffFile(io.BytesIO(content)) as file:
        struct.pack_into(file.tiff.offsetformat, content, file.pages.next_page_offset, file.pages[target].offset)
    picture = reading.read(io.BytesIO(content))
    np.testing.assert_array_equal([frame.pixels[..., 0] for frame in picture.frames], planes)
    assert "damaged" in picture.losses[0]
    np.testing.assert_array_equal(PLAIN.labels(content), planes[:1])


def test_pillows_limit_holds_for_tiff_and_heic(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    for content in (tiff(RGB), heic(RGB)):
        with pytest.raises(ValueError, match="MAX_IMAGE_PIXELS"):
            PLAIN(content)


def packet(attributes="", elements=""):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:tiff="http://ns.adobe.com/tiff/1.0/" xmlns:t="http://ns.adobe.com/tiff/1.0/" '
        f'xmlns:dc="http://purl.org/dc/elements/1.1/" {attributes}>{elements}</rdf:Description></rdf:RDF></x:xmpmeta>'
    ).encode()


@pytest.mark.parametrize(
    ("xmp", "is_rotated"),
    [
        (packet(elements='<dc:title>Set tiff:Orientation="6" to turn it</dc:title>'), False),
        (packet("dc:title='tiff:Orientation=\"6\"'", "<!-- <tiff:Orientation>6</tiff:Orientation> -->"), False),
        (packet(elements='<dc:source><rdf:Description tiff:Orientation="6"/></dc:source>'), False),
        (packet('tiff:Orientation="6"'), True),
        (packet("t:Orientation = '6'"), True),
        (packet(elements="<tiff:Orientation> 6 </tiff:Orientation>"), True),
    ],
    ids=range(6),
)
def test_only_the_xmp_property_rotates_an_image(xmp, is_rotated):
    plain, other_tags = saved(PHOTO, "PNG"), Image.Exif()
    other_tags[0x010F] = "a maker"
    contents = [
        *[saved(PHOTO, kind, xmp=xmp) for kind in ("JPEG", "WEBP", "AVIF")],
        saved(PHOTO, "JPEG", xmp=xmp, exif=other_tags),
        plain[:-12] + chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + xmp) + plain[-12:],
        tiff(RGB, extratags=[(700, "B", len(xmp), xmp)]),
    ]
    for content in contents:
        assert PLAIN(content).shape[1:] == by_command(content).shape == ((60, 40, 3) if is_rotated else (40, 60, 3))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_heic_is_rotated_once(run, orientation):
    Path("a.heic").write_bytes(content := heic(RGB, quality=-1, chroma=444, exif=exif(orientation)))
    expected = by_pillow(saved(PHOTO, "PNG", exif=exif(orientation)))
    # Even at its best quality, the way through YCbCr costs a little.
    assert np.abs(PLAIN(content)[0].astype(int) - expected).max() <= 2
    run(f"resize a.heic -o b.png {HALVE}")
    assert np.abs(by_pillow(Path("b.png").read_bytes()) - halved(PLAIN(content)[0])).max() <= 0.5


def test_a_heic_becomes_a_jpeg_beside_its_source(run):
    Path("a.HEIC").write_bytes(content := heic(RGB, icc_profile=PROFILE))
    assert "the result is a JPEG" in run(f"resize . -o . --overwrite {HALVE}")
    assert Path("a.HEIC").read_bytes() == content
    assert (load("a.jpg").size, load("a.jpg").info["icc_profile"]) == ((30, 20), PROFILE)
    assert "60x40" in run("info a.HEIC")


def test_a_heic_keeps_its_depth_and_alpha():
    frame = reading.read(io.BytesIO(content := heic(RGB * np.uint16(257), "RGB;16", quality=-1, chroma=444))).frames[0]
    assert frame.bits == 10
    assert np.abs(PLAIN(content)[0].astype(int) - RGB).max() <= 1
    clear = heic(np.dstack([RGB, np.zeros_like(RGB[..., 0])]), "RGBA", quality=-1)
    assert (ON_BLUE(clear) == (0, 0, 255)).all()
    with pytest.raises(ValueError, match="image 0"):
        PLAIN(content[:-200])


def test_open_files_are_read_from_their_start_and_left_as_they_were(tmp_path):
    PHOTO.save(unwound := io.BytesIO(), "PNG")
    content = unwound.getvalue()
    (path := tmp_path / "a.png").write_bytes(content)
    reader, writer = os.pipe()
    os.write(writer, content)
    os.close(writer)
    with open(path, "rb") as file, open(reader, "rb") as pipe, tempfile.NamedTemporaryFile(dir=tmp_path) as wrapped:
        wrapped.write(content)
        np.testing.assert_array_equal(PLAIN([unwound, file, file, pipe, wrapped]), [RGB] * 5)
        np.testing.assert_array_equal(PLAIN(file), [RGB])
        assert (file.tell(), unwound.tell()) == (0, len(content))
    np.testing.assert_array_equal(PLAIN.labels(io.BytesIO(pgm(DEEP, 65535))), [DEEP])
    with open(path) as text, pytest.raises(TypeError, match='"rb"'):
        PLAIN(text)
