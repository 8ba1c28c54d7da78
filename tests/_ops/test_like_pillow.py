"""like="pillow" against the installed Pillow."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from samples import assert_same_bytes, assert_within, geometries, noise, relaid
from strategies import boxes, generators, planes, seeded

import fastresample as fr

FILTERS = {
    "nearest": "NEAREST",
    "box": "BOX",
    "linear": "BILINEAR",
    "hamming": "HAMMING",
    "cubic": "BICUBIC",
    "lanczos3": "LANCZOS",
    "mks2013": "MKS2013",
    "mks2021": "MKS2021",
}
MODES = {
    "L": ("uint8", ()),
    "LA": ("uint8", (2,)),
    "RGB": ("uint8", (3,)),
    "RGBA": ("uint8", (4,)),
    "I;16": ("uint16", ()),
    "I": ("int32", ()),
    "F": ("float32", ()),
}


def pillow(x, size, method, box=None):
    corners = box and (box[1][0], box[0][0], box[1][1], box[0][1])
    return np.asarray(Image.fromarray(x).resize(size[::-1], Image.Resampling[FILTERS[method]], corners))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("method", FILTERS)
def test_every_mode_is_exact_with_and_without_a_box(method, mode):
    dtype, channels = MODES[mode]
    alpha = "straight" if mode.endswith("A") else None
    for rng, shape, size in geometries(1):
        x = noise(rng, shape + channels, dtype)
        box = None if rng.random() < 0.6 else [sorted(rng.uniform(0, n, 2)) for n in shape]
        result = fr.resize(x, size, method, axes=(0, 1), like="pillow", box=box, alpha=alpha)
        assert_within(result, pillow(x, size, method, box), 0, (shape, size, box))


@pytest.mark.parametrize("method", FILTERS)
@pytest.mark.parametrize(
    ("size", "box"),
    [
        ((5, 6), ((2, 7), (3, 9))),
        ((5, 4), ((2, 7), (3, 9))),
        ((9, 6), ((0, 9), (3, 9))),
        ((5, 6), ((2.5, 7.5), (3, 9))),
        ((9, 11), ((0, 9), (0, 11))),
        ((9, 11), ((0, 9 - 1e-9), (0, 11))),
        ((9, 11), ((1e-8, 9), (0, 11))),
    ],
)
@pytest.mark.parametrize("mode", ["RGBA", "F"])
def test_boxes_that_only_crop_or_nearly_do(mode, size, box, method):
    dtype, channels = MODES[mode]
    x = noise(np.random.default_rng(2), (9, 11, *channels), dtype)
    result = fr.resize(x, size, method, like="pillow", box=box, alpha="straight" if channels else None)
    assert_within(result, pillow(x, size, method, box), 0, box)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_12_1_resizes_the_width_and_then_the_height(dtype):
    for rng, shape, size in geometries(3):
        x = noise(rng, shape, dtype)
        expected = pillow(pillow(x, (shape[0], size[1]), "cubic"), size, "cubic")
        assert_within(fr.resize(x, size, "cubic", like="pillow-12.1"), expected, 0, (shape, size))


def test_any_layout_and_channel_count_resizes_each_plane_as_pillow_would():
    x = noise(np.random.default_rng(4), (2, 5, 40, 13), "uint8")
    expected = np.array([[pillow(plane, (9, 17), "lanczos3") for plane in image] for image in x])
    assert_within(fr.resize(x, (9, 17), "lanczos3", axes="NCHW", like="pillow"), expected, 0, "NCHW")


def test_one_axis_is_a_row():
    x = noise(np.random.default_rng(5), (1, 50), "uint8")
    assert_within(fr.resize(x[0], 21, "cubic", like="pillow"), pillow(x, (1, 21), "cubic")[0], 0, "1-D")


@seeded
@given(planes, planes, st.sampled_from(list(FILTERS)), st.sampled_from(list(MODES)), generators, st.data())
def test_any_shape_layout_and_box_is_exact(shape, size, method, mode, rng, data):
    dtype, channels = MODES[mode]
    x, box = noise(rng, shape + channels, dtype), data.draw(boxes(shape))
    alpha = "straight" if mode.endswith("A") else None
    result = fr.resize(relaid(rng, x), size, method, axes=(0, 1), like="pillow", box=box, alpha=alpha)
    assert_same_bytes(result + 0, pillow(x, size, method, box) + 0)  # -0.0 + 0 is 0.0
