"""`identify` names the resize that a real library made."""

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn.functional import interpolate

import fastresample as fr

IMAGE = np.random.default_rng(0).integers(0, 256, (30, 41, 3), np.uint8)
BATCH = torch.from_numpy(np.random.default_rng(1).random((2, 3, 20, 27), np.float32))


def leaders(source, result, tolerance=0.0):
    """The options of the calls that are within `tolerance`, which must come first."""
    matches = fr.identify(source, result)
    assert matches[0].max_error <= tolerance
    close = [match.options for match in matches if match.max_error <= tolerance]
    return [{name: value for name, value in options.items() if name != "axes"} for options in close]


@pytest.mark.parametrize(("resample", "method"), [(Image.BICUBIC, "cubic"), (Image.HAMMING, "hamming")])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_it_names_pillow(resample, method, mode):
    source = Image.fromarray(np.dstack([IMAGE, IMAGE[::-1, :, 0]])).convert(mode)
    found = leaders(source, source.resize((17, 13), resample))
    assert {"method": method, "like": "pillow"} in found
    assert {options["method"] for options in found} == {method}


@pytest.mark.parametrize(("flag", "method"), [(cv2.INTER_LINEAR, "linear"), (cv2.INTER_LANCZOS4, "lanczos4")])
@pytest.mark.parametrize("source", [IMAGE, IMAGE[..., 0].copy()], ids=["HWC", "HW"])
@pytest.mark.parametrize("size", [(17, 13), (50, 30)])
def test_it_names_opencv(flag, method, source, size):
    assert {"method": method, "like": "opencv"} in leaders(source, cv2.resize(source, size, interpolation=flag))


@pytest.mark.parametrize("flags", [{}, {"align_corners": True}, {"antialias": True}], ids=str)
def test_it_names_torch_and_its_flags(flags):
    result = interpolate(BATCH, (9, 11), mode="bicubic", **flags)
    assert {"method": "cubic", "like": "torch", **flags} in leaders(BATCH, result, 1e-5)


def test_it_finds_a_scale_factor_that_the_lengths_do_not_show():
    result = interpolate(BATCH, scale_factor=0.7, mode="bilinear")
    assert leaders(BATCH, result, 1e-5) == [{"method": "linear", "like": "torch", "scale": 0.7}]


def test_it_finds_opacity_and_linear_light():
    source = np.dstack([IMAGE, IMAGE[::-1, :, 0]])
    options = {"method": "mks2021", "like": None, "alpha": "straight", "linear_light": True}
    assert leaders(source, fr.resize(source, (13, 17), **options)) == [options]


@pytest.mark.parametrize(
    ("shape", "axes", "size"),
    [
        ((20,), (0,), (7,)),
        ((3, 12, 14), (1, 2), (12, 9)),
        ((3, 14, 3), (0, 1), (5, 9)),
        ((2, 12, 14, 3), (1, 2), (12, 9)),
        ((8, 9, 10), (0, 1, 2), (5, 6, 7)),
    ],
)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_each_match_can_be_repeated_and_they_are_in_order(shape, axes, size, dtype):
    source = np.random.default_rng(2).integers(0, 256, shape, np.uint8)
    result = fr.resize(source, size, "cubic", axes=axes, dtype=dtype)
    matches = fr.identify(source, result)
    assert matches[0].max_error == 0
    assert [match.mean_error for match in matches] == sorted(match.mean_error for match in matches)
    for match in matches:
        errors = np.abs(fr.resize(source, size, **match.options).astype(np.float64) - result)
        assert (errors.max(), errors.mean()) == pytest.approx((match.max_error, match.mean_error))


def test_every_convention_is_tried():
    likes = {match.options["like"] for match in fr.identify(IMAGE[:, :30], IMAGE[:9, :9])}
    assert likes >= {None, "pillow", "pillow-12.1", "opencv", "torch", "megengine", "executorch", "openvino-vpu"}


def test_one_damaged_pixel_does_not_hide_the_answer():
    result = np.array(Image.fromarray(IMAGE).resize((17, 13), Image.LANCZOS))
    result[5, 5] ^= 128
    best = fr.identify(IMAGE, result)[0]
    assert (best.max_error, best.options["method"]) == (128, "lanczos3")


def test_nans_in_the_same_places_agree():
    source = BATCH[0, 0].numpy().copy()
    source[4, 5] = np.nan
    assert {"method": "hamming", "like": None} in leaders(source, fr.resize(source, (9, 11), "hamming"))


@pytest.mark.parametrize(
    ("result", "message"), [(IMAGE[..., 0], "same axes"), (IMAGE[:9, :9, :1], "channels"), (IMAGE[:0], "result has")]
)
def test_images_that_cannot_be_compared_are_refused(result, message):
    with pytest.raises(ValueError, match=message):
        fr.identify(IMAGE, result)
