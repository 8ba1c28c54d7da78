"""Antialiasing, missing samples, labels, fields and stacks of warps, against a plain float64 sum over every sample."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
import reference
import scipy.ndimage
import xarray
from guarded import guarded
from samples import ROUNDS, assert_same_bytes, noise, one_nan, relaid
from test_warp import BORDERS, positions_of

import fastresample as fr
from fastresample import _cpu
from fastresample._run import cache

KERNELS = {
    "linear": (1, lambda u: np.maximum(1 - u, 0)),
    "cubic": (2, np.vectorize(lambda u: float(reference.keys_cubic(u)) if u < 2 else 0.0)),
    "lanczos3": (3, lambda u: np.sinc(u) * np.sinc(u / 3) * (u < 3)),
}


def footprint(jacobian):
    inverse = np.linalg.inv(jacobian)
    widths = np.maximum(1 / np.linalg.norm(inverse, axis=0), 1)
    left = np.maximum(1 - np.linalg.norm(inverse * widths, axis=1) ** 2, 0)
    values, vectors = np.linalg.eigh(np.diag(widths**2) + jacobian * left @ jacobian.T)
    return vectors * np.sqrt(values) @ vectors.T


def each_output(x, matrix, size, method, border, antialias=True):
    """Yields each output's index, its taps' normalised weights, their samples, and which of them are outside."""
    rank, (radius, kernel) = len(size), KERNELS[method]
    matrix, lengths = np.vstack([matrix, np.eye(rank + 1)[-1]])[: rank + 1], np.array(x.shape[:rank])[:, None]
    for index in np.ndindex(*size):
        *place, divisor = matrix @ [*index, 1]
        place = np.array(place) / divisor
        jacobian = (matrix[:-1, :-1] - np.outer(place, matrix[-1, :-1])) / divisor
        wide = footprint(jacobian) if antialias else np.eye(rank)
        reach = np.ceil(radius * abs(wide).sum(1)).astype(int)
        taps = np.indices(2 * reach + 2).reshape(rank, -1) + (np.floor(place).astype(int) - reach)[:, None]
        weights = kernel(abs(np.linalg.solve(wide, taps - place[:, None]))).prod(0)
        is_outside = ((taps < 0) | (taps >= lengths)).any(0) & (border in ("constant", None))
        mode = "edge" if border in ("constant", None) else border
        held = [np.pad(np.arange(n), 300, mode)[each + 300] for each, n in zip(taps, x.shape, strict=False)]
        if border is None:
            is_off = ((place < -0.5) | (place > lengths[:, 0] - 0.5)).any()
            weights = is_outside * 1.0 if is_off else weights * ~is_outside
        yield index, weights / weights.sum(), x[tuple(held)], is_outside


def by_float64(x, matrix, size, method, border, fill=0):
    result = np.empty((*size, x.shape[-1]))
    for index, weights, samples, is_outside in each_output(x, matrix, size, method, border):
        result[index] = weights @ np.where(is_outside[:, None], fill, samples)
    return result


def random_shrink(rng, rank=None):
    rank = rank or int(rng.choice([2, 2, 2, 3]))
    lengths, size = rng.integers(9, 40 if rank == 2 else 16, rank), rng.integers(2, 13 if rank == 2 else 5, rank)
    turn = np.linalg.qr(rng.normal(size=(rank, rank)))[0]
    steps = rng.uniform(0.7, 3.5 if rank == 2 else 2, rank if rng.random() < 0.6 else 1)
    linear = steps[:, None] * turn if rng.random() < 0.4 else turn * steps
    matrix = np.c_[linear, lengths / 2 + rng.normal(0, 2, rank) - linear @ size / 2]
    if rank == 2 and rng.random() < 0.3:
        matrix = np.vstack([matrix, [*rng.uniform(-0.015, 0.04, 2), 1]])
    options = {"size": tuple(size), "border": [*BORDERS, None][rng.integers(6)], "axes": tuple(range(rank))}
    return (*lengths, rng.choice([1, 3, 4, 9])), matrix, options


@pytest.mark.parametrize("method", KERNELS)
def test_an_antialiased_warp_follows_its_footprint(method):
    rng = np.random.default_rng(len(method))
    for _ in range((30 if method == "linear" else 10) * ROUNDS):
        shape, matrix, options = random_shrink(rng, None if method == "linear" else 2)
        x = rng.integers(0, 256, shape).astype(rng.choice(["uint8", "uint8", "int16", "float32", "float64"]))
        exact = by_float64(x, matrix, options["size"], method, options["border"], 7)
        result = fr.warp(x, matrix, method=method, fill=7, **options)
        allowed = {"float32": 2e-3, "float64": 1e-9}.get(x.dtype.name, 0.56)
        exact = exact.clip(0, 255) if x.dtype == np.uint8 else exact
        assert abs(result - exact).max() <= allowed, (x.dtype, shape, matrix, options)


@pytest.mark.parametrize("method", ["linear", "cubic", "lanczos3", "spline3"])
def test_the_three_properties_of_antialiasing(method):
    x, (c, s) = noise(np.random.default_rng(0), (64, 72, 3), "uint8"), (np.cos(0.4), np.sin(0.4))
    for linear in ([[c, s], [-s, c]], [[c, s], [s, -c]], [[0.3, 0.1], [-0.1, 0.5]], [[1, 0], [-3.3, 1]]):
        for dtype in ("float64", "float32"):
            matrix = np.c_[linear, [2.2, 9.1]].astype(dtype)
            assert_same_bytes(fr.warp(x, matrix, method=method), fr.warp(x, matrix, method=method, antialias=False))
    for step in (1.25, 2, 8):
        size, shift = (int(64 / step), int(72 / step)), (step - 1) / 2
        expected = fr.resize(x, size, method, box=[(0, m * step) for m in size], border="edge")
        for turn in (0, 1e-7):
            result = fr.warp(x, [[step, turn, shift], [-turn, step, shift]], size, method, border="edge")
            # A spline is widened by a pass of its own, onto a grid that is twice as fine as the result's.
            allowed = 0 if not turn else 3 if method == "spline3" else 1
            assert abs(result.astype(int) - expected).max() <= allowed, (step, turn)
    stripes = (np.indices((200, 200))[1] % 2 * 255).astype(np.uint8)
    for matrix in ([[4, 0, 0], [0, 4, 0], [0, 1e-9, 1]], [[0.9, 0.1, 9], [0.3, 4.1, 0]]):
        assert abs(fr.warp(stripes, matrix, (40, 40), method)[14:-9, 14:-9] - 127.5).max() < 12
    kept = fr.warp(stripes, [[4.1, 1e-6, 0], [0, 1, 0]], (40, 40), method)
    assert (kept[14:-9, 14:-9] == stripes[14:31, 14:31]).all()


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("steps", [(1, 1.7), (2.6, 1), (2.2, 2.2), (3.9, 3.9), (5.8, 5.8)], ids=str)
def test_widened_bytes_are_the_same_in_any_layout_up_to_the_last_pixel(steps, channels):
    x = noise(np.random.default_rng(0), (48, 60, channels), "uint8")
    matrix = np.c_[np.array([[0.96, 0.28], [-0.28, 0.96]]) * np.c_[list(steps)], [0, 0]]
    matrix[:, 2] = [44, 55] - matrix[:, :2] @ [8, 12]
    result = fr.warp(guarded(x, True)[0], matrix, (12, 16), axes=(0, 1))
    assert abs(result - by_float64(x, matrix, (12, 16), "linear", "constant")).max() < 0.56
    assert_same_bytes(fr.warp(np.flip(np.flip(x).copy()), matrix, (12, 16), axes=(0, 1)), result)


def test_a_shrink_along_a_diagonal_is_antialiased():
    x, matrix = np.random.default_rng(0).random((30, 30, 1)), [[0.9, 0.1, 2], [0.9, -0.1, 3]]
    np.testing.assert_allclose(fr.warp(x, matrix, (20, 9)), by_float64(x, matrix, (20, 9), "linear", "constant"))


def test_remap_antialiases_if_asked():
    x, matrix = noise(np.random.default_rng(0), (60, 70), "float32"), np.array([[2.3, 0.9, -4], [-0.5, 1.2, 9]])
    positions = positions_of(matrix, (20, 30))
    np.testing.assert_allclose(fr.remap(x, positions, antialias=True), fr.warp(x, matrix, (20, 30)), atol=1e-5)
    np.testing.assert_allclose(fr.remap(x, positions), fr.warp(x, matrix, (20, 30), antialias=False), atol=1e-5)
    positions += np.random.default_rng(0).normal(0, 0.3, positions.shape)
    lazy = fr.remap(da.from_array(np.tile(x, (3, 3)), 20), np.tile(positions, (5, 5, 1)), antialias=True)
    assert_same_bytes(lazy.compute(), fr.remap(np.tile(x, (3, 3)), np.tile(positions, (5, 5, 1)), antialias=True))


def test_the_front_of_a_horizon_is_the_side_with_the_source():
    floor = np.linalg.inv([[40, 0, 3900], [0, 30, 0], [0.1, 0, 40]])
    result = fr.warp(np.ones((50, 50)), floor, (900, 60), "nearest")
    assert result[100:120].sum() > 500 and not result[400:].any()


@pytest.mark.parametrize("method", ["linear", "cubic"])
def test_missing_samples_get_no_weight(method):
    rng = np.random.default_rng(0)
    for _ in range(12 * ROUNDS):
        shape, matrix, options = random_shrink(rng, 2)
        x, expected = rng.uniform(1, 2, shape).astype("f4"), np.empty((*options["size"], shape[-1]))
        x[rng.random(shape) < 0.3], share = -9999, rng.choice([0.5, 0.8])
        for index, weights, samples, outside in each_output(x, matrix, options["size"], method, options["border"]):
            valid = weights[:, None] * ((samples != -9999) & ~outside[:, None])
            means = (valid * samples).sum(0) / np.maximum(valid.sum(0), 1e-9)
            expected[index] = np.where(valid.sum(0) >= share, means, -9999)
        options |= {"method": method, "min_valid": share}
        np.testing.assert_allclose(fr.warp(x, matrix, nodata=-9999, **options), expected, 1e-4)
        masked = fr.warp(np.ma.masked_equal(x, -9999), matrix, **options)
        np.testing.assert_allclose(masked.filled(-9999), expected, 1e-4)


@pytest.mark.parametrize("method", ["linear", "cubic", "spline3"])
def test_a_missing_fill_is_not_mixed_in(method):
    x, matrix = np.full((40, 40), 100.0), np.array([[0.955, 0.296, -5], [-0.296, 0.955, 6]])
    distances = abs(positions_of(matrix, (40, 40)) - 19.5).max(-1)
    result = fr.warp(x, matrix, method=method, fill=np.nan)
    np.testing.assert_allclose(result[distances < 19.5], 100)
    assert np.isnan(result[distances > 20.1]).all() and np.nanmin(result) > 99.999
    if method != "spline3":
        x[9, 9] = -9999
        grid = xarray.DataArray(x, dims=("y", "x"), attrs={"_FillValue": -9999.0}).chunk(10)
        assert set(fr.warp(grid, matrix, method=method).values.round(6).ravel()) == {100, -9999}
        own = fr.warp(x, matrix, method=method, nodata=-9999, fill=0).round(6)
        assert (own[distances > 20.01] == 0).all() and set(own[distances < 19.99]) <= {100, -9999}


def test_a_spline_blends_in_no_fill_value():
    grid = xarray.DataArray(np.full((20, 20), 100.0), dims=("y", "x"), attrs={"_FillValue": -9999.0})
    for fill in (None, -9999):
        result = fr.warp(grid, [[1, 0, 0], [0, 1, -2.7]], method="spline3", fill=fill)
        np.testing.assert_allclose(result[5], [-9999] * 3 + [100] * 17)
    x, options = np.ones((20, 20, 2)), {"method": "spline3", "fill": (np.nan, 0)}
    with pytest.raises(ValueError, match="give border=None too"):
        fr.warp(x, [[1, 0, 0], [0, 1, -2.7]], **options)
    np.testing.assert_allclose(fr.warp(x, [[1, 0, 0], [0, 1, -2.7]], border=None, **options)[:, 3:], 1)


def test_a_frame_with_as_many_rows_as_maps_is_one_image():
    assert fr.warp(np.ones((64, 80, 3)), [np.eye(3)] * 64, (8, 8)).shape == (64, 8, 8, 3)
    assert fr.warp(np.ones((64, 28, 28)), [np.eye(3)] * 64, (8, 8)).shape == (64, 8, 8)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "uint32", "int32", "int64", "uint64"])
def test_labels_are_the_ids_with_the_most_weight(dtype):
    rng = np.random.default_rng(len(dtype))
    limits = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for _ in range(8 * ROUNDS):
        shape, matrix, options = random_shrink(rng)
        ids = np.unique(np.array([0, 1, *[limits[1] - 1, *limits] * (rng.random() < 0.5)], dtype))
        x, antialias = rng.choice(ids, (*shape[:-1], 1)), bool(rng.integers(2))
        result = fr.warp_labels(relaid(rng, x), matrix, antialias=antialias, fill=1, **options)
        taps = each_output(x, matrix, options["size"], "linear", options["border"], antialias)
        for index, weights, samples, outside in taps:
            totals = weights @ (np.where(outside[:, None], ids[1], samples) == ids)
            assert totals[ids == result[index]] > totals.max() - 1e-5, (matrix, options)
    assert fr.remap_labels(np.array([[1, 0]], dtype), [[[0, 0.5], [0, 0.4]]]).tolist() == [[0, 1]]


@pytest.mark.parametrize("rank", [2, 3])
def test_a_displacement_is_added_to_the_positions(rank):
    rng = np.random.default_rng(rank)
    for _ in range(10 * ROUNDS):
        shape, matrix, options = random_shrink(rng, rank)
        size = tuple(rng.integers(1, 160 // rank**2, rank))
        x, field = rng.random(shape), rng.normal(0, 2, (*rng.integers(1, 12, rank), rank))
        places = np.indices(size) * np.reshape(
            (np.array(field.shape[:-1]) - 1) / np.maximum(np.subtract(size, 1), 1), (-1, *[1] * rank)
        )
        offsets = [
            scipy.ndimage.map_coordinates(each, places, order=1, mode="nearest") for each in np.moveaxis(field, -1, 0)
        ]
        matrix[rank:, :rank], options = (
            abs(matrix[rank:, :rank]),
            {"border": options["border"], "axes": options["axes"]},
        )
        expected = fr.remap(x, positions_of(matrix, size) + np.stack(offsets, -1), **options)
        result = fr.warp(x, matrix, size, displacement=relaid(rng, field), antialias=False, **options)
        np.testing.assert_allclose(result, expected, atol=1e-11)


def test_a_coarse_field_takes_no_memory():
    x, out = np.zeros((60, 60, 60), np.float32), np.empty((120, 120, 120), np.float32)
    tracemalloc.start()
    fr.warp(x, np.eye(4) * [0.5, 0.5, 0.5, 1], out.shape, displacement=np.ones((4, 4, 4, 3)), out=out)
    assert tracemalloc.get_traced_memory()[1] < 100_000
    tracemalloc.stop()


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_no_byte_depends_on_the_cpu_the_layout_the_window_or_the_stack(seed):
    rng, before = np.random.default_rng(seed), _cpu.instruction_set()
    for _ in range(12):
        shape, matrix, options = random_shrink(rng)
        rank, function = len(shape) - 1, fr.warp_labels if rng.random() < 0.2 else fr.warp
        x = noise(rng, shape, "int16" if function is fr.warp_labels else rng.choice(["uint8", "float32", "float16"]))
        if function is fr.warp:
            options |= [{}, {}, {"nodata": 0}, {"alpha": "straight"}, {"method": "cubic"}][rng.integers(5)]
        options |= {"displacement": rng.normal(size=(3,) * rank + (rank,))} if rng.random() < 0.3 else {}
        case, whole = (shape, x.dtype, matrix, options), one_nan(function(x, matrix, **options))
        try:
            for name in _cpu.instruction_sets():
                _cpu.use_instruction_set(name), cache.forget_calls()
                for source in (guarded(x, True)[0], guarded(np.asfortranarray(x), False)[0], relaid(rng, x)):
                    assert_same_bytes(one_nan(function(source, matrix, **options)), whole, case)
        finally:
            _cpu.use_instruction_set(before), cache.forget_calls()
        lazy = function(da.from_array(x, 7), matrix, window=(slice(1, None),) * rank, **options)
        assert_same_bytes(one_nan(lazy.compute(scheduler="synchronous")), whole[(slice(1, None),) * rank], case)
        eye = np.eye(*matrix.shape)
        stack = np.stack(
            [matrix, eye, matrix * 0.5 + eye * 0.5, eye + np.eye(*matrix.shape) * (np.arange(rank + 1) < rank)]
        )
        loop = one_nan(np.stack([function(x, each, **options) for each in stack]))
        assert_same_bytes(one_nan(function(x, stack, **options)), loop, case)
        options["axes"] = tuple(range(1, rank + 1))
        for sources in (x[None], np.stack([x] * 4)):
            assert_same_bytes(one_nan(function(sources, stack, **options)), loop, case)
        assert function(x[None], stack[:0], **options).shape == (0, *loop.shape[1:])


def test_stacks_of_fields():
    rng = np.random.default_rng(0)
    x, fields = rng.random((9, 11, 3), "f4"), rng.uniform(0, 9, (4, 5, 6, 2))
    assert_same_bytes(fr.remap(x, fields), np.stack([fr.remap(x, each) for each in fields]))
    loop = np.stack([fr.warp(x, np.eye(3), displacement=each) for each in fields])
    for source in (x, da.from_array(x, 4)):
        assert_same_bytes(np.asarray(fr.warp(source, np.eye(3), displacement=fields)), loop)


def peak_of(function):
    tracemalloc.start()
    result = function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, peak


def test_a_far_border_is_not_copied():
    """A padded copy would take over 1 GB."""
    x, box = np.random.default_rng(0).random((100, 100), "f4"), [(-10_000, 10_000)] * 2
    for size in (8, 5000):
        result, peak = peak_of(lambda size=size: fr.resize(x, (size, 8), "area", box=box, border="wrap"))
        assert peak < 2e7 and abs(result.mean() - x.mean()) < 1e-5
    result, peak = peak_of(lambda: fr.resize(np.ones((1000, 1000), "f4"), (1, 1), "spline3", border="constant"))
    assert peak < 2e7 and 0.6 < result.item() < 0.8


def test_a_lazy_warp_has_few_tasks():
    lazy = fr.warp(da.ones((4, 4, 4), chunks=4), np.eye(4) + np.eye(4, k=1) * [0, 0.1, 0.1, 0], method="spline3")
    assert len(dict(lazy.dask)) < 10
