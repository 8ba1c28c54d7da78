"""The command keeps a file's frames, bands, depth and labels. Results are read back without our own code."""

import struct
import zlib
from pathlib import Path

import command
import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from command import DEEP, HALVE, NOISE, PHOTO, chunk, files, halved, load
from PIL import Image, ImageOps, ImageSequence

run = command.run
COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0), (0, 255, 255)]
TIMES = [40, 120, 70, 500, 30]
DEEP_COLOUR = np.dstack([DEEP, DEEP[::-1], DEEP[:, ::-1]])


def frames_of(path):
    with Image.open(path) as image:
        return [(np.asarray(f.convert("RGBA")), f.info.get("duration")) for f in ImageSequence.Iterator(image)]


def save_animation(path, **options):
    first, *rest = (Image.new("RGB", (16, 12), colour) for colour in COLOURS)
    first.save(path, save_all=True, append_images=rest, duration=TIMES, **options)


@pytest.mark.parametrize("suffix", ["tif", "png", "webp", "avif", "jpg"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(run, orientation, suffix):
    stored = Image.fromarray(np.arange(0, 240, 40, np.uint8).reshape(2, 3).repeat(8, 0).repeat(8, 1))
    stored.getexif()[274] = orientation
    stored.save(f"a.{suffix}", exif=stored.getexif().tobytes(), **({} if suffix == "tif" else {"quality": 100}))
    run(f"resize a.{suffix} -o b.png --scale 1")
    expected = np.asarray(ImageOps.exif_transpose(stored)).astype(int)
    assert np.abs(np.asarray(load("b.png").convert("L")) - expected).max() <= 2
    assert 274 not in load("b.png").getexif()


@pytest.mark.parametrize("target", ["gif", "png", "webp", "avif"])
@pytest.mark.parametrize("source", ["gif", "png", "webp", "avif"])
def test_an_animation_keeps_its_frames_and_their_times(run, source, target):
    save_animation(f"a.{source}")
    printed = run(f"resize a.{source} -o b.{target} --scale 0.5")
    assert source != target or "note" not in printed
    frames = frames_of(f"b.{target}")
    assert [time for _, time in frames] == TIMES
    assert np.abs(np.array([pixels[3, 4, :3] for pixels, _ in frames]) - np.array(COLOURS)).max() <= 8


@pytest.mark.parametrize(("loop", "plays"), [(None, 1), (0, 0), (2, 3)])
def test_an_animation_plays_as_often_as_before(run, loop, plays):
    save_animation("a.gif", loop=loop)
    run("resize a.gif -o b.gif --scale 0.5")
    run("resize a.gif -o b.webp --scale 0.5")
    assert (load("b.gif").info.get("loop"), load("b.webp").info["loop"]) == (loop, plays)


@pytest.mark.parametrize("method", ["nearest", "area"])
@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
def test_a_moving_sprite_leaves_no_trail(run, suffix, method):
    sprites = np.zeros((3, 8, 24, 4), np.uint8)
    for k, sprite in enumerate(sprites):
        sprite[:, 8 * k : 8 * k + 8] = (*COLOURS[k], 255)
    first, *rest = map(Image.fromarray, sprites)
    options = {"disposal": 2} if suffix == "gif" else {"lossless": True}
    first.save(f"a.{suffix}", save_all=True, append_images=rest, duration=50, **options)
    run(f"resize a.{suffix} -o . --overwrite --scale 0.5 --method {method}")
    result = np.array([pixels for pixels, _ in frames_of(f"a.{suffix}")])
    np.testing.assert_array_equal(result * (result[..., 3:] > 0), sprites[:, ::2, ::2])


def test_the_picture_in_front_of_an_apng_is_no_frame(run):
    rest = [Image.new("RGB", (8, 8), colour) for colour in COLOURS[:2]]
    Image.new("RGB", (8, 8)).save("a.png", save_all=True, append_images=rest, default_image=True, duration=[30, 60])
    run("resize a.png -o b.png --scale 0.5")
    assert [(tuple(pixels[0, 0, :3]), time) for pixels, time in frames_of("b.png")] == [
        *zip(COLOURS, (30, 60), strict=False)
    ]


@pytest.mark.parametrize("bands", [1, 2, 3, 4])
def test_a_16_bit_apng_stays_one(run, bands):
    stack = np.random.default_rng(2).integers(0, 65536, (3, 4, 6, bands), np.uint16)
    Path("a.png").write_bytes(imagecodecs.apng_encode(stack, photometric=[0, 4, 2, 6][bands - 1], delay=70))
    run("resize a.png -o b.png --scale 2 --method nearest")
    result = imagecodecs.apng_decode(Path("b.png").read_bytes()).reshape(3, 8, 12, bands)
    np.testing.assert_array_equal(result, stack.repeat(2, 1).repeat(2, 2))
    assert [time for _, time in frames_of("b.png")] == [70] * 3


def test_a_stereo_photo_keeps_both_eyes(run):
    PHOTO.save("a.mpo", save_all=True, append_images=[PHOTO.rotate(180)])
    run("resize a.mpo -o b.mpo --scale 0.5")
    assert [pixels.shape for pixels, _ in frames_of("b.mpo")] == [(20, 30, 4)] * 2


@pytest.mark.parametrize(
    "layout", [{}, {"compression": "zlib", "predictor": True}, {"tile": (16, 16), "bigtiff": True}], ids=str
)
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "f2", "f4", "f8"])
def test_a_tiff_stack_keeps_its_type_and_pages(run, dtype, order, layout):
    stack = (NOISE.transpose(2, 0, 1)[:2] // 2 - 50.0 * (dtype[0] != "u")).astype(dtype)
    tifffile.imwrite("a.tif", stack, byteorder=order, photometric="minisblack", **layout)
    assert "note" not in run(f"resize a.tif -o b.tif {HALVE}")
    result = tifffile.imread("b.tif")
    assert result.dtype == dtype and np.abs(result - halved(stack, 1)).max() <= (0 if dtype[0] == "f" else 0.5)


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize(
    ("photometric", "colours", "bands"), [("rgb", 3, 4), ("rgb", 3, 6), ("minisblack", 1, 2), ("minisblack", 1, 7)]
)
def test_bands_are_kept_and_are_not_alpha(run, photometric, colours, bands, planar):
    x = np.random.default_rng(3).integers(0, 65536, (8, 12, bands), np.uint16)
    stored, extra = x if planar == "contig" else x.transpose(2, 0, 1), (0,) * (bands - colours)
    tifffile.imwrite("a.tif", stored, photometric=photometric, planarconfig=planar, extrasamples=extra)
    run(f"resize a.tif -o b.tif {HALVE}")
    with tifffile.TiffFile("b.tif") as tiff:
        assert tiff.pages[0].extrasamples == extra
        assert np.abs(tiff.asarray() - halved(stored, planar == "separate")).max() <= 0.6
    assert f"loses {bands - colours}" in run(f"resize a.tif -o b.png {HALVE}")


@pytest.mark.parametrize(("kinds", "expected"), [((2, 0), [200, 0, 0, 128, 10]), ((1, 0), [100, 0, 0, 128, 50])])
def test_alpha_may_come_before_other_bands(run, kinds, expected):
    x = np.array([[[200, 0, 0, 255, 10], [0, 0, 0, 0, 90]]], np.uint8)
    tifffile.imwrite("a.tif", x, photometric="rgb", extrasamples=kinds, planarconfig="contig")
    run("resize a.tif -o b.tif --size 1")
    assert tifffile.imread("b.tif").ravel().tolist() == expected
    run("resize a.tif -o b.png --size 1")
    assert load("b.png").getpixel((0, 0)) in ((200, 0, 0, 128), (199, 0, 0, 128))


def test_pages_may_differ_and_previews_are_no_pages(run):
    with tifffile.TiffWriter("a.tif") as tiff:
        tiff.write(NOISE[:4, :6, :3], subfiletype=1, subifds=1, metadata=None)
        tiff.write(NOISE[..., :3], metadata=None)
        tiff.write(DEEP[:20], metadata=None)
    run(f"resize a.tif -o b.tif {HALVE}")
    with tifffile.TiffFile("b.tif") as tiff:
        for page, x in zip(tiff.pages, (NOISE[..., :3], DEEP[:20]), strict=True):
            assert np.abs(page.asarray() - halved(x)).max() <= 0.6


@pytest.mark.parametrize(
    "options",
    [{"truncate": True}, {"truncate": True, "imagej": True}, {"volumetric": True, "tile": (2, 16, 16)}],
    ids=str,
)
def test_a_stack_with_one_directory_keeps_its_planes(run, options):
    stack = DEEP.reshape(5, 8, 60)
    tifffile.imwrite("a.tif", stack, **options)
    run(f"resize a.tif -o b.tif {HALVE}")
    assert np.abs(tifffile.imread("b.tif") - halved(stack, 1)).max() <= 0.6


@pytest.mark.parametrize("mode", ["LAB", "YCbCr", "jpeg"])
def test_a_tiff_in_other_colours_keeps_its_look(run, mode):
    image = Image.new("RGB", (16, 16), (200, 120, 40))
    image.save("a.tif", compression="jpeg") if mode == "jpeg" else image.convert(mode).save("a.tif")
    run("resize a.tif -o b.tif --scale 0.5")
    run("resize b.tif -o c.png --scale 0.5")
    for name in ("b.tif", "c.png"):
        assert np.abs(np.asarray(load(name).convert("RGB")) - np.array([200, 120, 40])).max() <= 3


@pytest.mark.parametrize("suffix", ["png", "tif", "ppm", "jp2"])
def test_16_bit_colour_stays_16_bit(run, suffix):
    cv2.imwrite(f"a.{suffix}", DEEP_COLOUR)
    stored = cv2.imread(f"a.{suffix}", cv2.IMREAD_UNCHANGED)
    assert "note" not in run(f"resize a.{suffix} -o b.{suffix} {HALVE}")
    assert np.abs(cv2.imread(f"b.{suffix}", cv2.IMREAD_UNCHANGED) - halved(stored)).max() <= 0.6


def pgm(x, max_value):
    return b"P5 %d %d %d " % (*x.shape[::-1], max_value) + x.astype(">u2").tobytes()


@pytest.mark.parametrize(
    ("name", "max_value", "save", "read"),
    [
        ("a.avif", 1023, lambda x: imagecodecs.avif_encode(x, 100, bitspersample=10), imagecodecs.avif_decode),
        ("a.avif", 4095, lambda x: imagecodecs.avif_encode(x, 100, bitspersample=12), imagecodecs.avif_decode),
        ("a.jp2", 4095, lambda x: imagecodecs.jpeg2k_encode(x, bitspersample=12), imagecodecs.jpeg2k_decode),
        ("a.pgm", 1000, lambda x: pgm(x, 1000), lambda data: np.frombuffer(data[-2048:], ">u2")),
        ("a.pgm", 65535, lambda x: pgm(x, 65535), lambda data: np.frombuffer(data[-2048:], ">u2")),
        ("a.tif", 4095, lambda x: imagecodecs.tiff_encode(x, bitspersample=12), None),
    ],
)
def test_overshoot_is_clipped_to_the_files_own_range(run, name, max_value, save, read):
    edge = np.zeros((16, 16), np.uint16)
    edge[:, 8:] = max_value
    tifffile.imwrite(name, edge, bitspersample=12) if read is None else Path(name).write_bytes(save(edge))
    assert "note" not in run(f"resize {name} -o out --scale 2 --method cubic --quality 100")
    result = (read(Path("out", name).read_bytes()) if read else tifffile.imread(f"out/{name}")).reshape(32, 32)
    assert (result[:, :14] == 0).all() and (result[:, 18:] == max_value).all() and result.max() == max_value
    run(f"resize {name} -o b.png --scale 1 --linear-light")
    assert load("b.png").getextrema() == (0, 65535)


@pytest.mark.parametrize("target", ["gif", "png", "tif", "bmp", "pcx", "tga"])
@pytest.mark.parametrize("source", ["gif", "png", "tif", "bmp"])
def test_nearest_keeps_the_indices_of_labels(run, source, target):
    labels = Image.fromarray(np.array([[0, 7], [15, 255]], np.uint8))
    labels.putpalette(NOISE.tobytes()[:768])
    labels.save(f"a.{source}", optimize=False, **({"dpi": (0, 0)} if source == "bmp" else {}))
    assert "note" not in run(f"resize a.{source} -o b.{target} --scale 2 --method nearest")
    result = load(f"b.{target}")
    assert (result.mode, result.getpalette()) == ("P", labels.getpalette())
    assert np.asarray(result)[::2, ::2].tolist() == [[0, 7], [15, 255]]


def test_each_frame_of_a_gif_keeps_its_labels(run):
    stack = np.array([[[0, 7]], [[15, 255]], [[7, 15]]], np.uint8)
    first, *rest = images = list(map(Image.fromarray, stack))
    for image in images:
        image.putpalette(NOISE.tobytes()[:768])
    first.save("a.gif", save_all=True, append_images=rest, optimize=False)
    run("resize a.gif -o b.tif --scale 2 --method nearest")
    np.testing.assert_array_equal(tifffile.imread("b.tif")[:, ::2, ::2], stack)


@pytest.mark.parametrize(
    ("suffix", "start"),
    [
        ("j2k", b"\xff\x4f"),
        ("jpc", b"\xff\x4f"),
        ("jp2", b"\0\0\0\x0cjP"),
        ("pbm", b"P4"),
        ("pgm", b"P5"),
        ("ppm", b"P6"),
        ("pfm", b"Pf"),
    ],
)
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_the_format_is_what_the_suffix_says(run, mode, suffix, start):
    PHOTO.convert(mode).save("a.png")
    run(f"resize a.png -o b.{suffix} --scale 0.5")
    assert Path(f"b.{suffix}").read_bytes().startswith(start) and load(f"b.{suffix}").size == (30, 20)


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_the_transparent_level_of_shallow_grey_is_kept(run, bits):
    header, row = struct.pack(">IIBBBBB", 2, 1, bits, 0, 0, 0, 0), (1 << 16 - bits).to_bytes(2)[: 1 + (bits == 8)]
    chunks = (b"IHDR", header), (b"tRNS", b"\0\1"), (b"IDAT", zlib.compress(b"\0" + row)), (b"IEND", b"")
    Path("a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*one) for one in chunks))
    for method in ("nearest", "linear"):
        run(f"resize a.png -o b.png --scale 1 --method {method} --overwrite")
        assert np.asarray(load("b.png").convert("LA"))[0, :, 1].tolist() == [0, 255]


@pytest.mark.parametrize("suffix", ["dds", "bmp", "sgi", "tga", "qoi", "ico", "jp2", "j2k", "avif", "im"])
def test_alpha_is_kept_by_every_format_that_has_it(run, suffix):
    Image.new("RGBA", (16, 16), (10, 200, 30, 100)).save("a.png")
    run(f"resize a.png -o b.{suffix} --scale 1 --quality 100")
    assert "note" not in run(f"resize b.{suffix} -o c.{suffix} --scale 0.5")
    assert load(f"c.{suffix}").getpixel((2, 2)) == (10, 200, 30, 100)


def test_a_lossless_webp_stays_lossless(run):
    Image.fromarray(NOISE[..., :3]).save("a.webp", lossless=True)
    run("resize a.webp -o b.webp --scale 2 --method nearest")
    np.testing.assert_array_equal(np.asarray(load("b.webp"))[::2, ::2], NOISE[..., :3])


def test_the_limit_is_on_all_frames_together(run):
    frame = b",\0\0\0\0\x01\0\x01\0\0\x02\x02\x44\x01\0"
    Path("a.gif").write_bytes(b"GIF89a" + struct.pack("<HHBBB", 10000, 10000, 0, 0, 0) + frame * 6 + b";")
    tifffile.imwrite("a.tif", shape=(6, 10000, 10000), dtype="u1", photometric="minisblack")
    PHOTO.save("a.png")
    for name, scale in (("a.gif", 0.1), ("a.tif", 0.1), ("a.png", 1000)):
        assert "limit of 500000000 pixels" in run(f"resize {name} -o out --scale {scale}", status=1)
    assert files("out") == []


def test_a_source_is_not_replaced_by_less_than_it_was(run):
    PHOTO.save("misnamed.jpg", "PNG")
    PHOTO.save("depth.jpg", "MPO", save_all=True, append_images=[PHOTO.convert("L")])
    PHOTO.save("odd.jpg", xmp=b"<unclosed")
    Image.new("RGB", (32, 32)).save("sizes.ico")
    before = {name: Path(name).read_bytes() for name in files()}
    assert run("resize . -o . --scale 0.5 --overwrite", status=1).count("it is left as it is") == 4
    assert {name: Path(name).read_bytes() for name in files()} == before
    run("resize odd.jpg -o . --scale 0.5 --overwrite --metadata none")


def test_measurements_that_imagej_shows_in_colour_are_averaged(run):
    green = np.arange(256, dtype=np.uint16) * np.array([[0], [257], [0]], np.uint16)
    tifffile.imwrite("a.tif", stack := NOISE.transpose(2, 0, 1)[:2], imagej=True, colormap=green)
    run(f"resize a.tif -o b.tif {HALVE}")
    with tifffile.TiffFile("b.tif") as tiff:
        assert np.abs(tiff.asarray() - halved(stack, 1)).max() <= 0.5 and (tiff.pages[0].colormap == green).all()
