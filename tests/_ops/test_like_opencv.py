"""like="opencv" against the installed OpenCV."""

from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import assert_within, geometries, noise, relaid
from strategies import generators, planes, seeded

import fastresample as fr

FLAGS = {
    "nearest": cv2.INTER_NEAREST,
    "nearest-exact": cv2.INTER_NEAREST_EXACT,
    "linear": cv2.INTER_LINEAR,
    "linear-exact": cv2.INTER_LINEAR_EXACT,
    "cubic": cv2.INTER_CUBIC,
    "lanczos4": cv2.INTER_LANCZOS4,
    "area": cv2.INTER_AREA,
}
TYPES = ["uint8", "uint16", "int16", "float32", "float64"]
CASES = [(method, dtype) for method in FLAGS for dtype in TYPES]


def tolerance(method, dtype):
    if method.startswith("nearest"):
        return 0
    if dtype.startswith("float"):
        return 1e-5
    return 0 if method == "linear-exact" or (dtype == "uint8" and method != "cubic") else 1


def check(x, method, size=None, scale=None):
    fy, fx = scale or (0, 0)
    resize = partial(cv2.resize, dsize=size and size[::-1], fx=fx, fy=fy, interpolation=FLAGS[method])
    # Past 4 channels, OpenCV has fractional area for uint8 alone.
    parts = np.split(x, [2], axis=2) if method == "area" and x.shape[2] > 4 and x.dtype != np.uint8 else [x]
    expected = np.dstack([resize(part) for part in parts])
    result = fr.resize(x, size, method, scale=scale, axes="HWC", like="opencv")
    assert_within(result, expected, tolerance(method, x.dtype.name), (x.shape, size, scale))


@pytest.mark.parametrize(("method", "dtype"), CASES)
def test_sizes_agree(method, dtype):
    for rng, shape, size in geometries(1):
        check(noise(rng, (*shape, rng.integers(1, 6)), dtype), method, size)


@pytest.mark.parametrize(("method", "dtype"), CASES)
def test_scales_agree(method, dtype):
    rng = np.random.default_rng(2)
    for scale in [(0.5, 0.5), (1.01, 0.7), (2, 1.01), (1.01, 0.99), *rng.uniform(0.2, 3, (10, 2)).tolist()]:
        check(noise(rng, (*(2 * rng.integers(2, 20, 2)), rng.integers(1, 6)), dtype), method, scale=scale)


@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize("block", [(2, 2), (1, 2), (3, 3), (2, 3), (4, 4), (5, 5), (7, 9), (6, 7), (10, 10), (130, 2)])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_whole_ratio_area_rounds_alike_even_where_the_edge_cuts_a_block(dtype, block, channels):
    rng = np.random.default_rng(3)
    height, width = block
    for cut_rows, cut_columns in [(0, 0), (height // 2, 0), (0, width // 2), (height // 2, width // 2), (-1, -1)]:
        x = noise(rng, (12 * height - cut_rows, 24 * width - cut_columns, channels), dtype)
        check(x, "area", scale=(1 / height, 1 / width))


@pytest.mark.parametrize("dtype", ["int8", "int32"])
def test_linear_exact_has_two_more_types(dtype):
    for rng, shape, size in geometries(6):
        # OpenCV raises if it is to halve these types, unless there are 2 channels.
        check(noise(rng, (*shape, 2), dtype), "linear-exact", size)


def test_halving_odd_int16_by_scale_is_exact_but_for_ties_on_the_cut_edge():
    x = noise(np.random.default_rng(7), (39, 47), "int16")
    expected = cv2.resize(x, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_LINEAR_EXACT)
    result = fr.resize(x, method="linear-exact", scale=0.5, like="opencv")
    assert_within(result[:-1, :-1], expected[:-1, :-1], 0, "whole blocks")
    assert_within(result, expected, 1, "cut blocks")


@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("method", ["linear", "linear-exact"])
def test_halving_odd_lengths_by_scale(method, dtype, channels):
    check(noise(np.random.default_rng(4), (39, 47, channels), dtype), method, scale=(0.5, 0.5))


@pytest.mark.parametrize("ipp", [True, False])
def test_uint8_cubic_is_within_1_of_either_of_opencvs_kernels(ipp):
    was_on = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(ipp)
    try:
        for rng, shape, size in geometries(5):
            x = noise(rng, (*shape, 3), "uint8")
            check(x, "cubic", size)
            check(x // 128 * 255, "cubic", size)
    finally:
        cv2.ipp.setUseIPP(was_on)


@pytest.mark.parametrize("size", [(7, 31), (40, 9), (20, 33)])
def test_uint8_cubic_keeps_every_flat_level(size):
    levels = np.arange(256, dtype=np.uint8)[:, None, None]
    result = fr.resize(np.tile(levels, (1, 20, 13)), size, "cubic", axes=(1, 2), like="opencv")
    assert (result == levels).all()


def test_a_batch_enlarges_its_edge_rows_as_opencv_does():
    x = noise(np.random.default_rng(8), (9, 30, 3), "uint8")
    batch = fr.Preprocessor(size=(64, 70), method="linear", like="opencv", layout="NHWC", dtype="uint8")([x, x])
    assert_within(batch[1], cv2.resize(x, (70, 64)), 0, "batch")


@settings(seeded, max_examples=400)
@given(planes, planes, st.integers(1, 5), st.sampled_from(CASES), generators)
def test_any_shape_and_layout_agrees(shape, size, channels, case, rng):
    method, dtype = case
    check(relaid(rng, noise(rng, (*shape, channels), dtype)), method, size)
