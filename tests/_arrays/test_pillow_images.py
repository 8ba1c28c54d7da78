"""`fr.resize` on Pillow images."""

import gc
import io

import numpy as np
import psutil
import pytest
from PIL import Image
from pillow_samples import assert_same_image, noise_image, small_blocks

import fastresample as fr
from fastresample._arrays import pillow_memory
from fastresample._arrays.pillow import pixels
from fastresample._kinds import pillow as images

INDEXED = ("1", "P", "PA")


def values(image):
    """The pixels by Pillow's slowest and plainest route."""
    rows = [[image.getpixel((x, y)) for x in range(image.width)] for y in range(image.height)]
    return np.array(rows, "uint8" if image.mode == "1" else np.asarray(image).dtype)


@pytest.mark.parametrize("mode", Image.MODES)
def test_pixels_are_what_getpixel_gives(mode):
    image = noise_image(mode)
    np.testing.assert_array_equal(pixels(image), values(image), strict=True)
    with small_blocks():
        image = noise_image(mode, (70, 60))
    assert pillow_memory.shared(image) is None
    np.testing.assert_array_equal(pixels(image), values(image), strict=True)


@pytest.mark.skipif(not pillow_memory._EXPORTS, reason="Pillow shares its memory from 11.3 on")
def test_pixels_share_the_images_memory_and_outlive_it():
    image = Image.new("RGB", (300, 200), (1, 2, 3))
    view = pixels(image)
    image.putpixel((0, 0), (9, 8, 7))
    image.close()
    del image
    gc.collect()
    Image.new("RGB", (300, 200), "white")
    assert view[0, 0].tolist() == [9, 8, 7]
    assert (view[1:] == (1, 2, 3)).all()


@pytest.mark.skipif(not pillow_memory._EXPORTS, reason="Pillow shares its memory from 11.3 on")
def test_dropping_the_view_frees_the_image():
    gc.collect()
    view = pixels(Image.new("RGB", (30, 20)))
    freed = Image.core.get_stats()["freed_blocks"]
    del view
    assert Image.core.get_stats()["freed_blocks"] == freed + 1


@pytest.mark.parametrize("mode", Image.MODES)
def test_every_mode_resizes_as_its_array_does(mode):
    image = noise_image(mode)
    result = fr.resize(image, (13, 50), "cubic")
    alpha = "straight" if mode in ("LA", "RGBA") else None
    expected = fr.resize(values(image), (13, 50), "nearest" if mode in INDEXED else "cubic", alpha=alpha)
    assert (result.mode, result.info, result.getpalette()) == (mode, image.info, image.getpalette())
    np.testing.assert_array_equal(values(result), expected)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
@pytest.mark.parametrize("like", ["opencv", "torch"])
def test_other_libraries_see_the_plain_array(mode, like):
    image = noise_image(mode, (36, 28))
    for size in ((14, 18), (40, 11)):
        np.testing.assert_array_equal(fr.resize(image, size, like=like), fr.resize(np.asarray(image), size, like=like))


@pytest.mark.parametrize("mode", ["RGB", "LA", "I;16B", "P"])
@pytest.mark.parametrize(
    "options",
    [
        {"scale": 0.5},
        {"size": (20, 9), "box": ((2.5, 20), (4, 30))},
        {"size": (20, 9), "window": np.s_[3:8, 2:]},
        {"size": (20, 9), "axes": (1, 0)},
        {"size": 9, "axes": 1},
        {"size": (20, 9), "linear_light": True},
    ],
)
def test_options_mean_what_they_do_for_arrays(mode, options):
    with small_blocks():
        split = noise_image(mode, (70, 60))
    implied = {"P": {"method": "nearest"}, "LA": {"alpha": "straight"}}.get(mode, {})
    expected = fr.resize(np.asarray(split), **options, **implied)
    for image in (split, noise_image(mode, (70, 60))):
        np.testing.assert_array_equal(fr.resize(image, **options), expected, strict=True)


@pytest.mark.parametrize("like", [None, "pillow", "opencv"])
def test_strips_of_a_large_image_join_up(like, monkeypatch):
    monkeypatch.setattr(images, "_STRIP_BYTES", 4096)
    with small_blocks():
        split = noise_image("RGB", (40, 300))
    for size in ((130, 20), (300, 20), (300, 40)):
        expected = fr.resize(np.asarray(split), size, "cubic", like=like)
        np.testing.assert_array_equal(fr.resize(split, size, "cubic", like=like), expected)


@pytest.mark.parametrize("mode", ["P", "LA", "RGB", "I;16B", "F"])
def test_a_pillow_that_exports_nothing_gives_the_same_image(mode, monkeypatch):
    expected = fr.resize(noise_image(mode), (9, 14))
    monkeypatch.setattr(pillow_memory, "_EXPORTS", False)
    assert_same_image(fr.resize(noise_image(mode), (9, 14)), expected)


@pytest.mark.parametrize("suffix", ["png", "bmp", "tiff", "gif", "jpg", "ppm"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_file_need_not_be_loaded_first(mode, suffix, tmp_path):
    path = tmp_path / f"image.{suffix}"
    noise_image(mode).save(path)
    with Image.open(path) as lazy, Image.open(path) as other:
        result, expected = fr.resize(lazy, (9, 14), like="pillow"), other.resize((14, 9), Image.Resampling.BILINEAR)
    assert_same_image(result, expected)


def test_a_truncated_file_is_an_os_error():
    file = io.BytesIO()
    noise_image("RGB").save(file, "png")
    with pytest.raises(OSError, match="truncated"):
        fr.resize(Image.open(io.BytesIO(file.getvalue()[:900])), (4, 4))


@pytest.mark.parametrize("kind", ["transparent index", "RGBA palette", "no palette", "quantized"])
def test_palette_colours_survive(kind):
    image = noise_image("P")
    if kind == "transparent index":
        image.info["transparency"] = 3
    elif kind == "RGBA palette":
        image.putpalette(np.random.default_rng(1).bytes(1024), "RGBA")
    else:
        image = Image.new("P", (9, 9), 5) if kind == "no palette" else noise_image("RGBA").quantize(16)
    result, expected = fr.resize(image, (20, 50), like="pillow"), image.resize((50, 20))
    assert_same_image(result, expected)
    assert_same_image(result.convert("RGBA"), expected.convert("RGBA"))


def test_the_mode_tells_alpha_unless_the_caller_does():
    image = Image.fromarray(np.uint8([[[255, 0, 0, 255], [0, 255, 0, 0]]]))
    assert fr.resize(image, (1, 1)).getpixel((0, 0))[:3] == (255, 0, 0)
    assert fr.resize(image, (1, 1), alpha="premultiplied").getpixel((0, 0))[:3] == (128, 128, 0)


def test_the_result_is_writable_and_shares_nothing():
    image = noise_image("P")
    result = fr.resize(image, image.size[::-1])
    result.load()[0, 0] = 255 - image.getpixel((0, 0))
    result.info["notes"].append("new")
    result.putpalette(bytes(768))
    assert_same_image(image, noise_image("P"))


@pytest.mark.parametrize(("dtype", "mode"), [("float32", "F"), ("int32", "I"), ("uint16", "I;16"), ("uint8", "L")])
def test_dtype_picks_the_mode_of_one_band(dtype, mode):
    image = noise_image("L")
    result = fr.resize(image, (9, 14), dtype=dtype)
    assert result.mode == mode
    np.testing.assert_array_equal(result, fr.resize(np.asarray(image), (9, 14), dtype=dtype), strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_out_may_be_an_array(dtype):
    image, out = noise_image("RGB"), np.zeros((3, 9, 14), dtype).transpose(1, 2, 0)
    assert fr.resize(image, (9, 14), out=out) is out
    np.testing.assert_array_equal(out, fr.resize(np.asarray(image), (9, 14), dtype=dtype))


@pytest.mark.parametrize("mode", ["RGB", "P"])
def test_out_may_be_an_image(mode):
    image, out = noise_image(mode), Image.new(mode, (14, 9))
    assert fr.resize(image, (9, 14), out=out) is out
    np.testing.assert_array_equal(out.convert("RGB"), fr.resize(image, (9, 14)).convert("RGB"))


def test_an_empty_window_gives_an_empty_image():
    assert fr.resize(noise_image("RGB"), (9, 14), window=np.s_[3:3, :]).size == (14, 0)


@pytest.mark.parametrize(
    ("mode", "options", "error", "words"),
    [
        ("RGB", {"dtype": "float32"}, TypeError, "no Pillow mode"),
        ("L", {"dtype": "float64"}, TypeError, "no Pillow mode"),
        ("RGB", {"alpha": "straight"}, ValueError, "mode RGB"),
        ("RGB", {"axes": (1, 2)}, ValueError, "3 bands"),
        ("P", {"method": "cubbic"}, ValueError, "method='cubbic'"),
        ("RGB", {"out": Image.new("RGB", (9, 14))}, ValueError, "size"),
        ("RGB", {"out": Image.new("HSV", (14, 9))}, TypeError, "mode HSV"),
        ("RGB", {"size": (10**8, 10**8)}, MemoryError, "allocate"),
        ("P", {"align_corners": True}, ValueError, "align_corners.*palette"),
    ],
)
def test_what_an_image_cannot_hold_is_refused(mode, options, error, words):
    with pytest.raises(error, match=words):
        fr.resize(noise_image(mode), **{"size": (9, 14)} | options)


def test_images_are_freed():
    process = psutil.Process()
    for count in range(150):
        fr.resize(Image.new("RGB", (700, 700), "red"), (600, 600))
        if count == 10:
            before = process.memory_info().rss
    assert process.memory_info().rss - before < 50 << 20
