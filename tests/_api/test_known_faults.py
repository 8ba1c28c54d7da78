"""Faults that resizers are known for, each with the right values."""

import numpy as np
import psutil
import pytest
from samples import METHODS, assert_same_bytes, noise

import fastresample as fr


def ramp(n):
    return np.arange(n, dtype=np.float32)[None]


@pytest.mark.parametrize("method", ["nearest", "nearest-exact"])
def test_nearest_neither_shifts_nor_splits_ties_by_rounding(method):
    assert fr.resize(ramp(9), (1, 3), method).tolist() == [[1, 4, 7]]
    assert fr.resize(ramp(2), (1, 7), method).tolist() == [[0, 0, 0, 1, 1, 1, 1]]
    for n in range(2, 100, 2):
        assert fr.resize(ramp(n), (1, 49), method)[0, 24] == n // 2


def test_a_length_from_a_scale_is_never_one_short():
    assert fr.resize(ramp(49)[0], scale=32 / 49).shape == (32,)
    for n in range(1, 50):
        for m in (1, 15, 27, 58):
            assert fr.resize(ramp(n)[0], scale=m / n).shape == (m,)


def test_a_length_from_a_scale_rounds_half_up_and_is_at_least_1():
    assert fr.resize(np.zeros((5, 7)), scale=0.5).shape == (3, 4)
    assert fr.resize(np.zeros((5, 7)), scale=(1e-9, 2)).shape == (1, 14)


def test_a_long_white_row_stays_white():
    assert fr.resize(np.full(30_000, 255, np.uint8), 3, "lanczos3").tolist() == [255] * 3


def test_area_still_averages_when_the_other_axis_grows():
    assert fr.resize(np.array([[0, 0, 0, 80]], np.uint8), (2, 1), "area").tolist() == [[20], [20]]


@pytest.mark.parametrize("linear_light", [False, True])
def test_hidden_colour_does_not_bleed(linear_light):
    x = np.array([[[255, 0, 0, 255], [0, 255, 0, 0]]], np.uint8)
    assert fr.resize(x, (1, 1), alpha="straight", linear_light=linear_light).tolist() == [[[255, 0, 0, 128]]]


def test_a_faint_colour_keeps_its_precision():
    x = np.tile(np.array([201, 99, 3, 1], np.uint8), (5, 5, 1))
    assert (fr.resize(x, (3, 8), "cubic", alpha="straight") == [201, 99, 3, 1]).all()


def test_nan_does_not_spread_through_zero_weights():
    result = fr.resize(np.array([1, 2, np.nan, 4, 5], np.float32), 15)
    assert np.flatnonzero(np.isnan(result)).tolist() == [5, 6, 7, 8, 9]


CORNERS = np.array([[10, 20], [30, 40]], np.uint8)


@pytest.mark.skipif(psutil.virtual_memory().available < 4 << 30, reason="the result takes 2.3 GB")
def test_a_result_of_more_than_2_to_the_31_samples_has_the_right_corners():
    result = fr.resize(CORNERS, (48_000, 48_000))
    assert_same_bytes(result[::47_999, ::47_999], CORNERS)
    assert_same_bytes(fr.resize(result, (2, 2), "nearest"), CORNERS)


@pytest.mark.parametrize("method", METHODS)
def test_rows_more_than_2_to_the_32_bytes_apart(method, tmp_path):
    sparse = np.memmap(tmp_path / "sparse", np.uint8, "w+", shape=(4, 2**31))
    x = noise(np.random.default_rng(0), (4, 100), "uint8")
    sparse[:, :100] = x
    for transpose in (np.asarray, np.transpose):
        out = transpose(sparse[:, 200:270])
        fr.resize(transpose(sparse[:, :100]), out.shape, method, box=((0.5, 4), (0.5, 4)), out=out)
        assert_same_bytes(out, fr.resize(transpose(x), out.shape, method, box=((0.5, 4), (0.5, 4))))


@pytest.mark.parametrize(
    "values", [np.array([7, 2**24 + 1]), np.array([2**64 - 1, 2**53 + 1], np.uint64), np.array([True, False])]
)
def test_labels_never_pass_through_floats(values):
    assert_same_bytes(fr.resize(values, 6, "nearest"), values.repeat(3))


@pytest.mark.parametrize("method", ["nearest", "area", "cubic"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_each_of_600_channels_is_resized_as_if_alone(dtype, method):
    x = noise(np.random.default_rng(0), (8, 9, 600), dtype)
    alone = [fr.resize(x[..., channel].copy(), (5, 13), method) for channel in range(600)]
    assert_same_bytes(fr.resize(x, (5, 13), method, axes="HWC"), np.dstack(alone))


def test_the_other_byte_order():
    assert fr.resize(np.array([0, 1000], ">u2"), 4).tolist() == [0, 250, 750, 1000]
    assert fr.resize(np.array([0, 1000], "<u2"), 4, out=np.empty(4, ">u2")).tolist() == [0, 250, 750, 1000]
    assert fr.resize(np.array([0, 1000], ">u2"), 2, "nearest", out=np.empty(2, "<u2")).tolist() == [0, 1000]


def test_a_negative_stride():
    assert fr.resize(ramp(4)[:, ::-1], (1, 2), "area").tolist() == [[2.5, 0.5]]


@pytest.mark.parametrize(
    ("items", "dtype"), [([1 + 2j, 3 + 4j], ">c8"), (["ab", "c"], ">U2"), ([(1, 2), (3, 4)], ">i2,>i4")]
)
def test_items_of_several_parts_change_byte_order_part_by_part(items, dtype):
    x = np.array(items, dtype)
    out = fr.resize(x, 4, "nearest", out=np.empty(4, x.dtype.newbyteorder()))
    assert out.tolist() == x.repeat(2).tolist()


def test_records_are_not_copied_into_other_records():
    with pytest.raises(TypeError, match="same type"):
        fr.resize(np.zeros(2, "i2,i2"), 4, "nearest", out=np.empty(4, [("f", "f4")]))


def test_a_huge_step_reads_only_what_the_filter_covers():
    x, f = np.arange(64, dtype=np.float32).reshape(8, 8), np.eye(3)
    expected = np.zeros((5, 5))
    expected[2, 2] = x[0, 0] + x[1, 1] + x[2, 2]
    assert fr.upfirdn2d(x, f, down=8000, padding=16000).tolist() == expected.tolist()
