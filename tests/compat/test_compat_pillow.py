"""`compat.pillow.resize` against Pillow, byte for byte."""

import numpy as np
import pytest
from PIL import Image
from pillow_samples import assert_same_image, noise_image, small_blocks

from fastresample.compat.pillow import resize

REDUCIBLE = [mode for mode in Image.MODES if not mode.startswith("I;16")]


def with_byte_order(image, mode):
    data = np.asarray(image).astype({"I;16": "<u2", "I;16B": ">u2", "I;16N": "=u2"}[mode]).tobytes()
    result = Image.frombytes(mode, image.size, data)
    result.info = image.info
    return result


def assert_as_pillow(image, *args, **kwargs):
    if image.mode in ("I;16B", "I;16N"):
        # Pillow's filters read these two modes with their bytes swapped.
        expected = with_byte_order(with_byte_order(image, "I;16").resize(*args, **kwargs), image.mode)
    else:
        expected = image.resize(*args, **kwargs)
    if image.mode == "PA":
        # Pillow's filters drop this mode's palette.
        expected.putpalette(image.getpalette())
    assert_same_image(resize(image, *args, **kwargs), expected, (image, args, kwargs))


def random_box(rng, size):
    corners = np.sort(rng.uniform(0, size, (2, 2)), axis=0)
    return tuple(corners.ravel().tolist())


@pytest.mark.parametrize("mode", Image.MODES)
def test_every_mode_and_filter_gives_pillows_image(mode):
    rng = np.random.default_rng(0)
    for resample in (None, *Image.Resampling):
        image = noise_image(mode, rng.integers(1, 50, 2).tolist())
        assert_as_pillow(image, rng.integers(1, 60, 2).tolist(), resample)
        assert_as_pillow(image, rng.integers(1, 60, 2).tolist(), resample, random_box(rng, image.size))


@pytest.mark.parametrize("mode", ["L", "RGBA", "I;16", "I;16B", "F", "P"])
@pytest.mark.parametrize(
    ("size", "box"),
    [
        ((37, 29), None),
        ((37, 29), (0, 0, 37, 29)),
        ((10, 8), (3, 4, 13, 12)),
        ((10, 8), (3.5, 4, 13.5, 12)),
        ((37, 8), (0, 4, 37, 20)),
        ((6, 7), (5, 4, 5, 20)),
        ((6, 7), (0, 0, 0, 0)),
        ((6, 7), (0, 0, 37 + 1e-9, 29)),
    ],
)
def test_copies_crops_and_flat_boxes_match(mode, size, box):
    for resample in (Image.Resampling.NEAREST, Image.Resampling.BOX, Image.Resampling.LANCZOS):
        assert_as_pillow(noise_image(mode), size, resample, box)


@pytest.mark.parametrize("mode", REDUCIBLE)
def test_reducing_gap_gives_pillows_image(mode):
    rng = np.random.default_rng(1)
    for resample in Image.Resampling:
        image = noise_image(mode, rng.integers(20, 120, 2).tolist())
        box = random_box(rng, image.size) if rng.random() < 0.4 else None
        assert_as_pillow(image, rng.integers(1, 16, 2).tolist(), resample, box, rng.choice([1, 1.5, 2, 3]))


SMALL_BLOCKS = [(1, 2), (1, 3), (3, 1), (2, 2), (2, 3), (3, 3), (5, 5), (7, 6), (15, 17), (16, 16), (13, 20)]


@pytest.mark.parametrize("block", [*SMALL_BLOCKS, (3, 128), (3, 129), (300, 2), (127, 128), (130, 127)])
def test_reducing_divides_as_pillow_does_at_every_level(block):
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16).repeat(block[1], 0).repeat(block[0], 1)
    flipped = np.random.default_rng(2).integers(0, 2, levels.shape, np.uint8)
    for pixels in (levels, levels ^ flipped):
        assert_as_pillow(Image.fromarray(pixels), (16, 16), Image.Resampling.BOX, reducing_gap=1)


def test_a_partial_block_divides_as_pillow_does():
    # The last blocks are 1 x 3. Pillow 13.1 divides them exactly, unlike whole blocks of that size.
    assert_as_pillow(noise_image("L", (7, 300)), (3, 100), Image.Resampling.BILINEAR, reducing_gap=1)


@pytest.mark.parametrize("mode", ["I;16", "I;16B"])
def test_reducing_gap_works_on_16_bits(mode):
    image = noise_image(mode, (40, 30))
    means = np.asarray(image).reshape(10, 3, 10, 4).mean(axis=(1, 3))
    result = resize(image, (10, 10), reducing_gap=1)
    assert result.mode == mode
    assert abs(np.asarray(result) - means).max() <= 0.5


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
@pytest.mark.parametrize("options", [{}, {"box": (7.5, 9, 150, 80)}, {"box": (30, 40, 150, 90), "reducing_gap": 2}])
def test_images_in_several_blocks_match(mode, options):
    with small_blocks():
        assert_as_pillow(noise_image(mode, (160, 90)), (13, 9), **options)


def test_an_empty_image_resizes_to_black():
    assert_as_pillow(Image.new("RGB", (0, 0)), (4, 3))
    assert_as_pillow(Image.new("RGB", (0, 0)), (0, 0))


@pytest.mark.parametrize("mode", ["L", "P", "RGB"])
def test_it_can_stand_in_for_the_method(mode, monkeypatch):
    expected, result = noise_image(mode, (200, 150)), noise_image(mode, (200, 150))
    expected.thumbnail((20, 20))
    monkeypatch.setattr(Image.Image, "resize", resize)
    result.thumbnail((20, 20))
    assert_same_image(result, expected)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"size": (0, 4)}, ValueError, "size="),
        ({"size": (3.5, 4)}, TypeError, "size="),
        ({"size": 4}, TypeError, "size="),
        ({"resample": 9}, ValueError, "resample=9"),
        ({"resample": "cubic"}, ValueError, "resample='cubic'"),
        ({"reducing_gap": 0.9}, ValueError, "reducing_gap=0.9"),
        ({"box": (1, 2)}, TypeError, "box="),
        ({"box": (-1, 0, 5, 5)}, ValueError, "negative"),
        ({"box": (0, 0, 38, 5)}, ValueError, "exceed"),
        ({"box": (6, 0, 5, 5)}, ValueError, "empty"),
    ],
)
def test_bad_arguments_raise_what_pillow_raises(arguments, error, words):
    image, arguments = noise_image("RGB"), {"size": (4, 4)} | arguments
    with pytest.raises(error):
        image.resize(**arguments)
    with pytest.raises(error, match=words):
        resize(image, **arguments)


def test_an_array_is_refused():
    with pytest.raises(TypeError, match="give a Pillow image"):
        resize(np.zeros((4, 4)), (2, 2))
