"""Every instruction set against the plan's own wording, byte for byte, on arrays beside protected pages."""

import numpy as np
import plan_interpreter
import pytest
from engine import any_layout, check_resize, on_each_instruction_set
from installed_backends import in_place_of_the_cpu
from samples import (
    FLOATS,
    METHODS,
    ROUNDS,
    TYPES,
    assert_same_bytes,
    noise,
    random_call,
    random_filtering,
    random_image,
    random_like_call,
)

import fastresample as fr


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("method", METHODS)
def test_every_option_follows_the_plan(method, seed):
    rng = np.random.default_rng([seed, METHODS.index(method)])
    for _ in range(40):
        check_resize(rng, *random_call(rng, method))


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "float16", "float32", "float64"])
def test_wide_images_follow_the_plan(dtype, seed):
    rng = np.random.default_rng([seed, TYPES.index(dtype)])
    for _ in range(80 if dtype == "uint8" else 25):
        x, options = random_image(rng, dtype, 500)
        options |= {"method": str(rng.choice(METHODS)), "antialias": bool(rng.random() < 0.7)}
        if x.shape[-1] in (2, 4) and options["axes"] == (0, 1) and rng.random() < 0.4:
            options["alpha"] = "straight"
        if dtype in FLOATS:
            x[rng.random(x.shape) < 0.002] = rng.choice([np.nan, np.inf])
        check_resize(rng, x, options)


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float16", "float32", "float64"])
def test_poured_rows_follow_the_plan(dtype, seed):
    """Strong shrinks of rows that are too long to stay in the cache."""
    rng = np.random.default_rng([seed, TYPES.index(dtype)])
    for stage in ({}, {}, {"nodata": 0}, {"alpha": "straight"}, {"like": "pillow"} if dtype == "uint8" else {}):
        rows, width = int(rng.integers(400, 900)), int(rng.integers(2500, 5000)) // (4 * np.dtype(dtype).itemsize)
        x = noise(rng, (rows, width, 4), dtype)
        if dtype in FLOATS:
            x[rng.integers(rows), 0] = np.nan
        size = int(rng.integers(2, 14)), int(rng.choice([width, width - 1, width // 3]))
        check_resize(rng, x, {"size": size, "method": str(rng.choice(["linear", "cubic", "lanczos3"]))} | stage)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_other_conventions_follow_the_plan(seed):
    rng = np.random.default_rng(seed)
    for _ in range(300):
        check_resize(rng, *random_like_call(rng))


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((9, 9000, 3), (5, 4000)),
        ((70, 30000), (33, 700)),
        ((5, 3000, 3), (9, 11000)),
        ((3000, 120), (6, 150)),
        ((300, 500), (300, 1100)),
        ((300, 500), (700, 500)),
        ((30, 40, 700), (11, 50, 300)),
        ((6, 7, 8, 9), (5, 9, 4, 20)),
        ((5, 6, 2500), (7, 3)),
    ],
)
def test_tiles_and_chains_follow_the_plan(shape, size, seed):
    rng = np.random.default_rng([seed, *shape])
    for dtype in ("uint8", "uint16", "float32"):
        options = {
            "size": size,
            "method": str(rng.choice(["linear", "cubic", "area"])),
            "axes": tuple(range(len(size))),
        }
        check_resize(rng, noise(rng, shape, dtype), options)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_halving_follows_the_plan(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        size, channels = (
            (int(rng.integers(1, 5)), int(rng.choice([64, 512]) + rng.integers(70))),
            int(rng.integers(1, 6)),
        )
        x = noise(rng, (2, 2 * size[0], 2 * size[1], channels), str(rng.choice(["uint8", "uint16"])))
        x = x[:, :, :: rng.choice([1, 1, -1]), :: rng.choice([1, 1, -1])]
        options = {"size": size, "method": "area", "axes": "NHWC", "like": rng.choice([None, "opencv"])}
        check_resize(rng, x, options)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_whole_ratios_follow_the_plan(seed):
    rng = np.random.default_rng(seed)
    for _ in range(150):
        width, factor, channels = int(rng.integers(30, 200)), int(rng.choice([1, 2, 2, 3, 4, 5])), rng.choice([1, 1, 3])
        before, after = rng.permutation([width, width * factor]).tolist()
        x = noise(rng, (int(rng.integers(1, 12)), before, channels), str(rng.choice(["float32", "float32", "uint16"])))
        if x.dtype == np.float32:
            x[rng.random(x.shape) < 0.005] = np.nan
        options = {"size": (int(rng.integers(1, 12)), after), "method": str(rng.choice(METHODS)), "axes": (0, 1)}
        if factor == 1:
            options |= {"size": (options["size"][0], after - 1), "box": ((0, len(x)), (0.25, before - 0.75))}
        check_resize(rng, x, options | {"antialias": bool(rng.integers(2))})


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_integers_that_are_resized_across_first_in_floats_follow_the_plan(dtype, seed):
    rng = np.random.default_rng([seed, TYPES.index(dtype)])
    for _ in range(60):
        height, width = int(rng.integers(2, 12)), int(rng.integers(2, 400))
        x = noise(rng, (height, width, int(rng.integers(1, 6))), dtype)
        options = {"size": (height - 1, int(rng.integers(1, width))), "method": "area", "like": "opencv"}
        if rng.random() < 0.5:
            options = {"size": (3 * height, int(rng.integers(1, 600))), "method": "cubic", "dtype": "float32"}
        check_resize(rng, x, options | {"axes": (0, 1)})


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "float64"])
def test_pixels_with_gaps_that_are_resized_across_first_follow_the_plan(dtype):
    """Such as RGB in Pillow's four bytes. The last pixel's gap lies on a protected page."""
    rng = np.random.default_rng(TYPES.index(dtype))
    for _ in range(40 * ROUNDS):
        height, width = int(rng.integers(2, 40)), int(rng.choice([9, 40, 400]) * rng.random()) + 2
        channels = int(rng.choice([1, 2, 3, 3, 3, 5]))
        x = noise(rng, (height, width, channels + int(rng.integers(1, channels + 1))), dtype)[..., :channels]
        options = {"size": (2 * height, int(width * rng.uniform(0.2, 2)) + 1), "axes": (0, 1)}
        options |= {"method": str(rng.choice(["linear", "cubic", "lanczos3"]))}
        check_resize(rng, x, options | ({"like": "pillow"} if dtype == "uint8" and rng.random() < 0.6 else {}))


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_channels_last_feature_maps_follow_the_plan(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        lengths, size = rng.integers(1, 20, (2, 2)).tolist()
        x = noise(rng, (2, *lengths, int(rng.choice([4, 8, 16, 19, 64, 100]))), "float32")
        x[rng.random(x.shape) < 0.002] = np.nan
        options = {"size": tuple(size), "axes": "NHWC", "antialias": False, "align_corners": bool(rng.integers(2))}
        check_resize(rng, x, options | {"like": rng.choice([None, "torch"])})


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("shape", "size", "dtype", "method"),
    [
        ((12, 45, 70, 70), (20, 30, 30), "float32", "linear"),
        ((3, 8, 500, 500), (5, 300, 300), "uint16", "cubic"),
        ((8, 100, 100, 32), (70, 70), "float32", "linear"),
        ((8, 100, 100, 32), (130, 130), "float32", "linear"),
        ((8, 1000, 1000, 3), (380, 400), "uint8", "linear"),
        ((8, 1000, 1000, 3), (400, 700), "uint8", "nearest"),
        ((40, 250, 250), (200, 200), "float32", "nearest"),
    ],
)
def test_batches_that_are_large_enough_to_fetch_ahead_equal_their_items(shape, size, dtype, method, order):
    rng = np.random.default_rng(shape)
    x = noise(rng, shape, dtype)[:, ::order]
    options = {"size": size, "method": method, "antialias": False, "axes": tuple(range(1, 1 + len(size)))}
    expected = np.concatenate([fr.resize(item[None], **options) for item in x])
    for name, result in on_each_instruction_set(rng, fr.resize, x, options, expected):
        assert_same_bytes(result, expected, name)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_batches_of_small_planes_follow_the_plan(seed):
    rng = np.random.default_rng(seed)
    for _ in range(80):
        lengths, size = rng.integers(1, 12, (2, rng.choice([1, 2, 2, 2, 3]))).tolist()
        shape = (int(rng.integers(1, 3)), int(rng.integers(4, 100)), *lengths, int(rng.choice([1, 1, 3])))
        x = noise(rng, shape, str(rng.choice([*TYPES, "uint8", "float32"])))
        options = {"size": tuple(size), "axes": tuple(range(2, 2 + len(size))), "method": str(rng.choice(METHODS))}
        check_resize(rng, x, options | ({"nodata": 1} if rng.random() < 0.1 else {}))


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("dtype", FLOATS)
def test_upfirdn2d_follows_the_plan(dtype, seed):
    rng = np.random.default_rng([seed, FLOATS.index(dtype)])
    for _ in range(50):
        x, options = random_filtering(rng, dtype)
        if rng.random() < 0.2:
            x, options["axes"] = noise(rng, (70, *rng.integers(1, 9, 2)), dtype), (1, 2)
        x = any_layout(rng, x)
        with in_place_of_the_cpu(plan_interpreter):
            expected = fr.upfirdn2d(x, **options)
        allowed = {"float16": 1e-3, "bfloat16": 8e-3, "float32": 1e-6, "float64": 1e-14}[dtype]
        first = None
        for name, result in on_each_instruction_set(rng, fr.upfirdn2d, x, options, expected):
            first = result if first is None else first
            assert_same_bytes(result, first, (name, x.shape, x.strides, options))
        np.testing.assert_allclose(first.astype(float), expected.astype(float), 0, allowed, err_msg=str(options))
