"""Files as a `Preprocessor`'s images, against Pillow's own decoding."""

import io
import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageOps

import fastresample as fr

PLAIN = fr.Preprocessor(dtype="uint8", layout="NHWC")
ORIENTATION = 0x0112


def encoded(image, kind="JPEG", orientation=None, **options):
    file, exif = io.BytesIO(), Image.Exif()
    if orientation:
        exif[ORIENTATION] = orientation
        options["exif"] = exif
    image.save(file, kind, **options)
    return file.getvalue()


def by_pillow(content):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB"))


@pytest.fixture(scope="module")
def photo():
    return Image.fromarray(skimage.data.chelsea()[:203, :301])


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"subsampling": 0}, {"subsampling": 1}, {"restart_marker_rows": 2}], ids=str
)
def test_a_jpeg_gives_pillows_very_pixels(photo, mode, options):
    for image in (photo, photo.resize((3, 2))):
        content = encoded(image.convert(mode), **options)
        np.testing.assert_array_equal(PLAIN(content)[0], by_pillow(content))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_files_are_turned_upright(photo, kind, orientation):
    content = encoded(photo.resize((50, 31)), kind, orientation)
    preprocess = fr.Preprocessor(short_side=20, crop=17, method="cubic")
    np.testing.assert_array_equal(preprocess(content), preprocess(by_pillow(content)))
    np.testing.assert_array_equal(preprocess.geometry(content).scale, preprocess.geometry(by_pillow(content)).scale)
    stored = fr.Preprocessor(dtype="uint8", layout="NHWC", upright=False)(content)[0]
    np.testing.assert_array_equal(stored, Image.open(io.BytesIO(content)).convert("RGB"))


@pytest.mark.parametrize("threads", [1, 3])
def test_paths_bytes_and_pixels_share_a_batch(photo, tmp_path, threads):
    contents = [encoded(photo, kind) for kind in ("JPEG", "PNG", "GIF", "BMP", "JPEG2000", "PPM", "TGA", "QOI")]
    (path := tmp_path / "no suffix").write_bytes(contents[0])
    given = [*contents, path, str(path), bytearray(contents[0]), memoryview(contents[0]), photo]
    expected = [*map(by_pillow, contents + contents[:1] * 4), photo]
    preprocess, out = fr.Preprocessor.preset("imagenet", threads=threads), np.empty((13, 3, 224, 224), np.float32)
    assert preprocess(given, out=out, flips=True) is out
    np.testing.assert_array_equal(out, preprocess(expected, flips=True))


def test_the_order_of_arrays_does_not_apply_to_files(photo):
    content = encoded(photo)
    np.testing.assert_array_equal(fr.Preprocessor(array_channels="BGR")(content), fr.Preprocessor()(content))


def test_stray_bytes_and_broken_metadata_are_no_damage(photo):
    content = encoded(photo)
    scan = content.index(b"\xff\xda")
    stray, bad_exif = content[:scan] + b"\0\0" + content[scan:], encoded(photo, exif=b"Exif\0\0not a TIFF")
    for odd in (stray, bad_exif, content + b"a trailer"):
        np.testing.assert_array_equal(PLAIN(odd)[0], by_pillow(content))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_bad_file_is_named_and_out_is_untouched(photo, tmp_path, threads):
    jpeg, png = encoded(photo), encoded(photo, "PNG")
    size = jpeg.index(b"\xff\xc0") + 5
    faults = {
        jpeg[: len(jpeg) // 2]: "truncated",
        jpeg[:2000] + jpeg[5000:]: "damaged",
        png[: len(png) // 2]: "truncated",
        jpeg[:size] + struct.pack(">2H", 60_000, 60_000) + jpeg[size + 4 :]: "limit",
        b"": "not an image",
        encoded(photo, "EPS"): "not an image",
        tmp_path / "missing.jpg": "missing.jpg.*No such file",
    }
    out = np.full((4, 3, 8, 8), -9, np.float32)
    for bad, cause in faults.items():
        with pytest.raises((ValueError, FileNotFoundError), match=f"image 2.*{cause}"):
            fr.Preprocessor(size=8, threads=threads)([jpeg, photo, bad, jpeg], out=out)
        assert (out == -9).all()


def test_few_decoded_images_are_held_at_once(photo):
    content, preprocess = encoded(photo.resize((1000, 1000))), fr.Preprocessor(size=8, threads=2)
    tracemalloc.start()
    preprocess([content] * 20)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 3e6 < peak < 4 * 3e6


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("side", "crop"), [(100, None), (50, None), (24, None), (30, (33, 101, 301, 283))])
def test_a_reduced_decode_places_the_fractional_edge(orientation, side, crop):
    # On a ramp, a shift of one source pixel is half a level.
    y, x = np.mgrid[:497, :505]
    content = encoded(Image.fromarray(np.dstack([y // 2, x // 2, y * 0]).astype(np.uint8)), "JPEG", orientation)
    full, reduced = (
        fr.Preprocessor(size=side, rescale=1, decode=decode)(content, crops=[crop]) for decode in ("full", "reduced")
    )
    assert (full != reduced).any()
    assert np.abs((full - reduced)[0, :2].mean((1, 2))).max() < 0.25


def test_a_reduced_decode_leaves_twice_the_lengths(photo):
    content = encoded(photo)
    for keywords in ({"size": 51}, {"size": (10, 80)}, {"size": 10, "method": "nearest"}):
        batches = [fr.Preprocessor(decode=decode, **keywords)(content) for decode in ("full", "reduced")]
        np.testing.assert_array_equal(*batches)
    letterboxes = [fr.Preprocessor.preset("yolo", fit=64, pad=64, decode=d)(content) for d in ("full", "reduced")]
    assert 0 < np.abs(np.subtract(*letterboxes)).mean() < 0.02


def test_files_need_only_their_own_extra(photo, tmp_path):
    photo.save(tmp_path / "a.jpg")
    script = "import sys, fastresample as fr; sys.modules.update(dict.fromkeys(sys.argv[2:]))\n"
    script += "fr.Preprocessor()(sys.argv[1])"
    command = [sys.executable, "-c", script, tmp_path / "a.jpg"]
    subprocess.run([*command, "imagecodecs", "tifffile", "tqdm"], check=True)
    assert "fastresample[files]" in subprocess.run([*command, "simplejpeg"], capture_output=True, text=True).stderr
