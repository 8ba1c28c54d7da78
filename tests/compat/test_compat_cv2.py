"""`compat.cv2.resize` against OpenCV. The arithmetic itself is tested with like="opencv"."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from fastresample.compat import cv2 as ours

FLAGS = [name for name in ours.__all__ if name.startswith("INTER_")]


def noise(shape, dtype="uint8"):
    return np.random.default_rng(0).uniform(0, 255, shape).astype(dtype)


def assert_same(src, *args, tolerance=0, **kwargs):
    result, expected = ours.resize(src, *args, **kwargs), cv2.resize(src, *args, **kwargs)
    assert type(result) is np.ndarray
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    assert result.flags.c_contiguous
    assert not np.shares_memory(result, src)
    assert abs(result.astype(float) - expected).max() <= tolerance, (src.shape, args, kwargs)


def test_all_seven_flags_have_opencvs_values():
    assert sorted(getattr(ours, name) for name in FLAGS) == list(range(7))
    assert all(getattr(ours, name) == getattr(cv2, name) for name in FLAGS)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32", "float64"])
@pytest.mark.parametrize("flag", FLAGS)
def test_sizes_and_factors_give_opencvs_numbers(flag, dtype):
    if "NEAREST" in flag or (dtype == "uint8" and flag != "INTER_CUBIC"):
        tolerance = 0
    else:
        tolerance = 255e-5 if "float" in dtype else 1
    rng = np.random.default_rng(1)
    for channels in ((), (1,), (2,), (3,), (4,), (7,)):
        src = noise((*rng.integers(4, 40, 2), *channels), dtype)
        options = {"interpolation": getattr(ours, flag), "tolerance": tolerance}
        assert_same(src, tuple(rng.integers(1, 50, 2)), **options)
        assert_same(src, None, fx=rng.uniform(0.3, 2), fy=rng.uniform(0.3, 2), **options)


@pytest.mark.parametrize("dsize", [None, (0, 0), (0, 3), (-1, 3), (3, 4), [3, 4], np.array([3, 4])])
def test_factors_count_only_when_dsize_is_empty_and_round_to_even(dsize):
    assert_same(noise((5, 7, 3)), dsize, fx=0.5, fy=0.5)


@pytest.mark.parametrize(
    "src",
    [
        noise((3, 20, 30)).transpose(1, 2, 0),
        np.asfortranarray(noise((20, 30))),
        noise((20, 30, 3))[::-1, ::2, ::-1],
        noise((3, 20, 30)),
        noise(9),
        np.broadcast_to(noise((1, 30, 3)), (20, 30, 3)),
        np.ma.masked_less(noise((20, 30)), 9),
    ],
    ids=["planar", "fortran", "reversed", "many channels", "1-D", "broadcast", "subclass"],
)
def test_any_layout_gives_what_opencv_returns(src):
    assert_same(src, (11, 6))


@pytest.mark.parametrize("dtype", ["bool", "int8", "int32", "uint32", "int64", "uint64", "float16"])
def test_nearest_returns_opencvs_types(dtype):
    assert_same(noise((9, 8), "uint8").astype(dtype), (5, 12), interpolation=ours.INTER_NEAREST)


@pytest.mark.parametrize("value", [2**31 - 1, 2**31, -(2**31), -(2**31) - 1])
def test_int64_is_narrowed_only_when_it_fits(value):
    assert_same(np.array([[value, 1]]), (5, 2), interpolation=ours.INTER_NEAREST)


def test_swapped_bytes_are_read_by_value():
    assert_same(noise((9, 8), ">u2"), (5, 12), tolerance=1)


def test_a_flag_in_the_place_of_dst_is_ignored_as_in_opencv():
    assert_same(noise((20, 30)), (7, 5), ours.INTER_AREA)


@pytest.mark.parametrize("options", [{"dsize": (4, 2)}, {"dsize": None, "fx": 0.5, "fy": 0.5}])
@pytest.mark.parametrize(
    ("channels", "dst_shape", "dst_type"),
    [
        ((3,), (2, 4, 3), "uint8"),
        ((1,), (2, 4, 1), "uint8"),
        ((1,), (2, 4), "uint8"),
        ((), (2, 4, 1), "uint8"),
        ((3,), (4, 2, 3), "uint8"),
        ((3,), (2, 4, 3), "float32"),
    ],
)
def test_dst_is_used_exactly_when_opencv_uses_it(channels, dst_shape, dst_type, options):
    src, mine, theirs = noise((5, 7, *channels)), np.zeros(dst_shape, dst_type), np.zeros(dst_shape, dst_type)
    result, expected = ours.resize(src, dst=mine, **options), cv2.resize(src, dst=theirs, **options)
    assert (result is mine) == (expected is theirs)
    np.testing.assert_array_equal(result, expected, strict=True)
    np.testing.assert_array_equal(mine, theirs)


def test_dst_may_be_part_of_src():
    canvas = noise((20, 30, 3))
    expected = canvas.copy()
    expected[2:9, 3:14] = cv2.resize(canvas, (11, 7))
    ours.resize(canvas, (11, 7), canvas[2:9, 3:14])
    np.testing.assert_array_equal(canvas, expected)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"src": None}, TypeError, "src is None"),
        ({"src": np.zeros((0, 4))}, ValueError, r"src has shape \(0, 4\)"),
        ({"src": np.zeros((2, 3, 4, 5))}, ValueError, "src has shape"),
        ({"src": np.zeros((4, 4), bool)}, TypeError, r"bool: use INTER_NEAREST, or pass src.astype\(np.float32\)"),
        ({"dsize": (3.0, 4.0)}, TypeError, "dsize="),
        ({"dsize": (3, 4, 5)}, TypeError, "dsize="),
        ({"dsize": None, "fx": 1e308, "fy": 1, "dst": np.zeros((2, 2))}, ValueError, "scale=1e"),
        ({"dsize": None, "fx": 2}, ValueError, "fy=0"),
        ({"dsize": None, "fx": 0.01, "fy": 1}, ValueError, "0 long"),
        ({"interpolation": 7}, ValueError, "interpolation=7"),
        ({"dst": np.broadcast_to(np.uint8(0), (4, 3))}, ValueError, "dst is read-only"),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, error, words):
    with pytest.raises(error, match=words):
        ours.resize(**{"src": noise((5, 7)), "dsize": (3, 4)} | arguments)


def test_opencv_is_not_imported():
    code = "import sys, fastresample.compat.cv2; assert 'cv2' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
