"""The four promises of our own convention: accurate, flat stays flat, reproducible, NaN stays local."""

import numpy as np
import pytest
import reference
from samples import (
    AVERAGING,
    FILTERS,
    FLOATS,
    INTEGERS,
    METHODS,
    ROUNDS,
    TYPES,
    assert_accurate,
    assert_same_bytes,
    noise,
    random_call,
    random_geometry,
    relaid,
)

import fastresample as fr
from fastresample._core.source import Source
from fastresample._ops.resize.options import Resize

NARROW_INTEGERS = INTEGERS[:6]


@pytest.mark.parametrize("method", METHODS)
def test_every_type_is_accurate_on_noise(method):
    rng = np.random.default_rng(METHODS.index(method))
    for _ in range(20):
        shape, options = random_geometry(rng, method, longest=48)
        if method.startswith("nearest"):
            for dtype in TYPES:
                x = noise(rng, shape, dtype)
                assert_same_bytes(fr.resize(x, **options), reference.resize(x, **options), options)
            continue
        matrices = reference.matrices(shape, **options)
        for dtype in TYPES:
            x = noise(rng, shape, dtype)
            result = fr.resize(x, **options)
            assert result.dtype == x.dtype
            assert_accurate(result, reference.apply(matrices, x.astype(float)), x, (shape, options))


@pytest.mark.parametrize("source", TYPES)
def test_another_result_type_converts_and_never_rescales(source):
    rng = np.random.default_rng(TYPES.index(source))
    x = np.clip(rng.uniform(-100, 120, (13, 17, 3)), 0 if source[0] == "u" else -100, None).astype(source)
    for method, size in [("cubic", (20, 9)), ("nearest", (20, 9)), ("linear", (13, 17))]:
        exact = reference.resize(x, size, method).astype(float)
        for dtype in TYPES:
            result = fr.resize(x, size, method, dtype=dtype)
            assert result.dtype == dtype
            assert_accurate(result, exact, x, (method, dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("method", ["nearest", "linear"])
def test_integer_results_round_to_nearest_and_saturate_and_nan_is_zero(dtype, method):
    x = np.array([[np.nan, np.inf, -np.inf, 1e30, -1e30, 2.4, 2.6]], np.float32)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    assert fr.resize(x, (2, 7), method, dtype=dtype).tolist() == [[0, high, low, high, low, 2, 3]] * 2


@pytest.mark.parametrize("method", AVERAGING)
@pytest.mark.parametrize(
    ("shape", "size"),
    [((9, 11), (31, 29)), ((47, 53), (17, 19)), ((83, 95), (13, 12)), ((211, 263), (9, 11)), ((700, 23), (7, 10))],
)
def test_8_bits_stay_accurate_on_the_worst_input_for_rounded_weights(shape, size, method):
    """One image for each width to which the weights might be rounded, and for the largest overshoot."""
    signs = [np.sign]
    signs += [lambda w, one=2**bits: np.sign(np.rint(w * one) - w * one) for bits in range(12, 23)]
    for align_corners in (False, True) if method in FILTERS else (False,):
        matrices = reference.matrices(shape, size, method, align_corners=align_corners)
        images = []
        for i, j in [(0, size[1] - 1), (size[0] // 2, size[1] // 2)]:
            for sign in signs:
                rows, columns = matrices[0][i], matrices[1][j]
                push = np.outer(sign(rows), columns) + np.outer(rows, sign(columns))
                images += [push > 0, push < 0, np.outer(sign(rows), np.sign(columns)) > 0]
                images += [np.outer(np.sign(rows), sign(columns)) > 0]
        x = np.stack(images) * np.uint8(255)
        result = fr.resize(x, size, method, axes="NHW", align_corners=align_corners)
        exact = np.stack([matrices[0] @ image @ matrices[1].T for image in x])
        assert_accurate(result, exact, x, align_corners)


@pytest.mark.parametrize("method", AVERAGING)
@pytest.mark.parametrize(("shape", "size"), [((40, 37), (61, 90)), ((130, 150), (19, 23)), ((21, 19, 23), (9, 30, 13))])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_black_and_white_noise_is_accurate(shape, size, method, dtype):
    x = np.random.default_rng(0).integers(0, 2, (*shape, 16)).astype(dtype) * np.iinfo(dtype).max
    assert_accurate(fr.resize(x, size, method), reference.resize(x, size, method), x)


@pytest.mark.parametrize(
    ("method", "size"), [("cubic", (307, 311)), ("linear", (307, 311)), ("linear", (67, 71)), ("area", (67, 71))]
)
def test_floored_products_stay_accurate_and_unbiased(method, size):
    """Short filters keep half of each product. That shows most beside extremes, with every pattern of low bits."""
    x = np.random.default_rng(0).choice(np.r_[:8, 248:256].astype(np.uint8), (101, 103, 32))
    result, exact = fr.resize(x, size, method), reference.resize(x, size, method)
    assert_accurate(result, exact, x)
    assert abs(np.mean((result - exact)[(exact > 10) & (exact < 245)])) < 0.02


@pytest.mark.parametrize(
    ("n", "m", "method"),
    [(70000, 2, "linear"), (70000, 2, "area"), (20000, 4, "box"), (3000, 3, "lanczos3"), (630, 2, "cubic")],
)
def test_long_sums_do_not_drift(n, m, method):
    rng = np.random.default_rng(0)
    matrix = reference.weights(n, m, method)
    for dtype in ("uint8", "uint16", "int16", "float32"):
        top = np.iinfo(dtype).max if dtype in INTEGERS else 1.0
        lines = [noise(rng, n, dtype), top - (rng.random(n) < 0.5) * top / 255, np.linspace(top, 0, n), np.full(n, top)]
        x = np.stack(lines).astype(dtype)
        exact = x.astype(float) @ matrix.T
        assert_accurate(fr.resize(x, m, method, axes=1), exact, x, dtype)
        assert_accurate(fr.resize(x.T.copy(), m, method, axes=0), exact.T, x, dtype)


@pytest.mark.parametrize("method", METHODS)
def test_flat_stays_flat(method):
    rng = np.random.default_rng(METHODS.index(method))
    for longest in [12] * 10 + [60] * 10 + [200] * 2:
        shape, options = random_geometry(rng, method, longest, channels=3)
        for dtype in NARROW_INTEGERS:
            levels = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, noise(rng, (), dtype)], dtype)
            result = fr.resize(np.broadcast_to(levels, shape), **options)
            assert (result == levels).all(), (shape, dtype, options)


@pytest.mark.parametrize("method", AVERAGING)
@pytest.mark.parametrize(("n", "m"), [(30000, 3), (70000, 2), (20000, 4), (639, 1), (3, 5000), (1, 9)])
def test_flat_stays_flat_at_any_ratio(n, m, method):
    for dtype, level in [("uint8", 255), ("uint8", 200), ("int8", -128), ("uint16", 65535), ("uint32", 2**32 - 1)]:
        assert (fr.resize(np.full((2, n), level, dtype), (3, m), method) == level).all(), dtype


@pytest.mark.parametrize("method", METHODS)
def test_the_same_size_gives_a_copy(method):
    for dtype in TYPES:
        x = np.random.default_rng(0).integers(0, 256, (5, 6, 32), np.uint8).view(dtype)
        for options in ({}, {"alpha": "straight", "linear_light": True}, {"box": ((0, 5), (0, 6))}):
            result = fr.resize(x, (5, 6), method, axes="HWC", **options)
            assert result.tobytes() == x.tobytes()
            assert not np.shares_memory(result, x)


@pytest.mark.parametrize("method", METHODS)
def test_bytes_do_not_depend_on_layout_or_channel_count(method):
    rng = np.random.default_rng(METHODS.index(method))
    for _ in range(25):
        x, options = random_call(rng, method, longest=70)
        expected = fr.resize(x, **options)
        assert_same_bytes(fr.resize(relaid(rng, x), **options), expected, (x.shape, options))
        if "alpha" not in options:
            assert_same_bytes(fr.resize(x[..., :1].copy(), **options), expected[..., :1], (x.shape, options))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize(("method", "size"), [("nearest", (301, 277)), ("area", (250, 200)), ("lanczos3", (603, 131))])
def test_bytes_do_not_depend_on_the_thread_count(method, size, dtype):
    x = noise(np.random.default_rng(0), (500, 400, 3), dtype)
    expected = fr.resize(x, size, method, threads=1)
    for threads in (2, 3, 7):
        assert_same_bytes(fr.resize(x, size, method, threads=threads), expected, threads)


@pytest.mark.parametrize("method", AVERAGING)
def test_nan_and_infinity_reach_only_outputs_that_weigh_them(method):
    rng = np.random.default_rng(METHODS.index(method))
    # Whole ratios put samples exactly on the filters' zeros.
    cases = [((n, 7, 1), {"size": (m, 21), "method": method}) for n, m in [(5, 15), (45, 15), (7, 35), (49, 7)]]
    for shape, options in cases + [random_geometry(rng, method, longest=40) for _ in range(16)]:
        weighed = {axis: (matrix != 0) * 1.0 for axis, matrix in reference.matrices(shape, **options).items()}
        for dtype in FLOATS:
            x = noise(rng, shape, dtype)
            x.flat[rng.integers(x.size, size=3)] = np.nan, np.inf, -np.inf
            reached = reference.apply(weighed, 1.0 - np.isfinite(x)) > 0
            np.testing.assert_array_equal(~np.isfinite(fr.resize(x, **options)), reached, str((shape, dtype, options)))


def worst_fixed_point_error(shape, size, method, align_corners):
    """Over every 8-bit image of that shape, from the tables: what rounded weights, rows and products can add up to."""
    source = Source(shape, "uint8", 1, (0, 1))
    _, plan = Resize(size, method, align_corners=align_corners).resolve(source).plan()
    rounded, exact, unit, rounding = [], [], 1, 0
    for step in plan.passes:
        first, weights = step.taps.first[:, None], step.taps.weights
        true = reference.weights(shape[step.axis], size[step.axis], method, align_corners=align_corners)
        exact.append(
            np.take_along_axis(np.pad(true, ((0, 0), (0, weights.shape[1]))), first + np.arange(weights.shape[1]), 1)
        )
        one = 2 ** round(np.log2(weights[0].sum()))
        rounded.append(weights / one)
        unit *= one / 2**step.product_shift
        floors = (step.taps.count.max() - 1) / 2 / unit if step.product_shift else 0
        unit /= 2**step.shift
        rounding = rounding * np.abs(rounded[-1]).sum(1) + floors + 0.5 / unit
        rounding = rounding if step is plan.passes[-1] else rounding.max()
    difference = np.einsum("ik,jl->ijkl", *rounded) - np.einsum("ik,jl->ijkl", *exact)
    # The worst image is white either where the differences are positive, or where they are negative.
    return max((255 * (sign * difference).clip(0).sum((2, 3)) + rounding).max() for sign in (1, -1))


@pytest.mark.parametrize(
    ("method", "align_corners"), [("area", False), *[(m, a) for m in FILTERS for a in (False, True)]]
)
def test_no_8_bit_image_can_break_the_first_promise(method, align_corners):
    rng = np.random.default_rng(0)
    for size in [(21, 21), *rng.integers(3, 40, (25 * ROUNDS, 2)).tolist(), (47, 53)]:
        shape = (40, 40) if size == (21, 21) else tuple(int(m * rng.uniform(0.5, 4.5)) | 1 for m in size)
        if all(n != m for n, m in zip(shape, size, strict=True)):
            assert worst_fixed_point_error(shape, tuple(size), method, align_corners) <= 0.6, (shape, size)


@pytest.mark.parametrize("method", ["area", "box", "linear"])
def test_no_8_bit_image_can_break_it_with_weights_that_are_rounded_for_running_sums(method):
    rng = np.random.default_rng(0)
    for _ in range(150 * ROUNDS):
        size = tuple(rng.integers(3, 9, 2).tolist())
        shape = tuple(int(m * 2 * 25 ** rng.random()) + 1 for m in size)
        assert worst_fixed_point_error(shape, size, method, False) <= 0.6, (shape, size)


@pytest.mark.parametrize("method", ["area", "box", "linear", "cubic", "lanczos3", "lanczos4"])
@pytest.mark.parametrize("taps", [400, 630])
def test_no_8_bit_image_can_break_it_with_the_most_taps_in_fixed_point(method, taps):
    ratio = taps / {"area": 1, "box": 1, "linear": 2, "cubic": 4, "lanczos3": 6, "lanczos4": 8}[method]
    size = (5, 4) if method.startswith("lanczos") else (3, 3)
    shape = tuple(int(m * ratio) - k for k, m in enumerate(size, 1))
    assert worst_fixed_point_error(shape, size, method, False) <= 0.6


@pytest.mark.parametrize("method", AVERAGING)
def test_float32_keeps_the_first_promise_up_to_the_stated_magnitude(method):
    x = np.where(np.indices((9, 9, 9)).sum(0) % 2, np.float32(1e37), np.float32(-1e37))
    assert_accurate(fr.resize(x, (20, 20, 20), method), reference.resize(x, (20, 20, 20), method), x)
