"""Processors that pad an image to a square before they resize it."""

import tracemalloc

import numpy as np
import pytest
import transformers
from PIL import Image

import fastresample as fr

MEAN = [0.2, 0.5, 0.8]


def padding(name, size, settings=None, **overrides):
    config = {"image_processor_type": f"{name}ImageProcessor", "size": {"height": size, "width": size}, "do_pad": True}
    config |= {"do_center_crop": False, "image_mean": MEAN} | (settings or {})
    return fr.Preprocessor.from_config(config, **overrides)


def squared(image):
    side = max(image.shape[:2])
    square = np.full((side, side, 3), [int(255 * level) for level in MEAN], np.uint8)
    top, left = ((side - length) // 2 for length in image.shape[:2])
    square[top : top + image.shape[0], left : left + image.shape[1]] = image
    return square


@pytest.mark.parametrize("like", ["pillow", "torch", "opencv"])
@pytest.mark.parametrize("method", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("shape", [(300, 3), (5, 301), (60, 96), (47, 48)])
def test_the_result_is_that_of_resizing_the_whole_square(like, method, shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    for size in (1, 7, 48, 96, 150, 330):
        for crop in (None, 5):
            keywords = {"method": method, "like": like, "crop": crop, "dtype": "uint8"}
            expected = fr.Preprocessor(size=size, **keywords)(squared(image))
            np.testing.assert_array_equal(padding("Llava", size, **keywords)(image), expected, f"{size} {crop}")


@pytest.mark.parametrize("name", ["Llava", "Owlv2"])
@pytest.mark.parametrize("shape", [(700, 5), (6, 700), (200, 300)])
def test_a_strong_shrink_matches_transformers(name, shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    theirs = getattr(transformers, f"{name}ImageProcessorPil")
    processor = theirs(size={"height": 20, "width": 20}, do_pad=True, do_center_crop=False, image_mean=MEAN)
    np.testing.assert_allclose(padding(name, 20)(image), processor([image])["pixel_values"], atol=1e-5)


@pytest.mark.parametrize("do_pad", [False, True])
@pytest.mark.parametrize(
    ("size", "resample"), [((20, 20), 2), ((32, 32), 2), ((31, 17), 0), ((64, 40), 3), ((96, 96), 2), ((150, 130), 2)]
)
@pytest.mark.parametrize("shape", [(260, 50), (60, 96), (96, 96)])
def test_owlv2_matches_its_torchvision_backend(shape, size, do_pad, resample):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    settings = {"size": {"height": size[0], "width": size[1]}, "do_pad": do_pad, "resample": resample}
    processor = transformers.Owlv2ImageProcessor(**settings, image_mean=MEAN)
    for ours in padding("Owlv2", 1, settings, like="torch"), fr.Preprocessor.from_config(processor):
        np.testing.assert_allclose(ours(image)[0], processor([image])["pixel_values"][0], 0, 1e-5)


@pytest.mark.parametrize("shape", [(30000, 8), (8, 30000)])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Llava", {}),
        ("Llava", {"do_resize": False, "do_center_crop": True, "crop_size": 32}),
        ("Owlv2", {}),
        ("LlavaOnevision", {}),
    ],
)
def test_a_thin_image_needs_no_square(name, settings, shape):
    image, preprocess = np.zeros((*shape, 3), np.uint8), padding(name, 32, settings)
    tracemalloc.start()
    try:
        preprocess.model_inputs([[image, image]])
        if name != "LlavaOnevision":
            preprocess.labels(image[..., 0])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize("shape", [(300, 30), (25, 301)])
def test_labels_are_those_of_the_whole_square(shape):
    ids = np.random.default_rng(0).integers(0, 200, shape, np.uint8)
    square = np.pad(ids, [(0, max(shape) - length) for length in shape], constant_values=255)
    np.testing.assert_array_equal(padding("Owlv2", 40).labels(ids)[0], Image.fromarray(square).resize((40, 40), 0))
