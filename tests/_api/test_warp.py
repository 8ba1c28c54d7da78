"""`warp` and `remap` against float64: SciPy where it has the filter, and a plain sum over a padded array elsewhere."""

import itertools
import tracemalloc

import dask.array as da
import numpy as np
import pytest
import reference
import scipy.ndimage
import torch
import xarray
import zarr
from guarded import guarded, only_wrote_to
from PIL import Image
from samples import ROUNDS, TYPES, assert_accurate, assert_same_bytes, noise, one_nan, relaid

import fastresample as fr
from fastresample import _cpu
from fastresample._run import cache

METHODS = ["nearest", "linear", "cubic", "lanczos3", "lanczos4", "spline3"]
SCIPYS = {
    "edge": "nearest",
    "symmetric": "reflect",
    "reflect": "mirror",
    "wrap": "grid-wrap",
    "constant": "grid-constant",
}
BORDERS = list(SCIPYS)
CUBIC = np.vectorize(lambda d: float(reference.keys_cubic(d)) if abs(d) < 2 else 0.0)


def positions_of(matrix, size):
    points = np.einsum("ij,j...->...i", matrix, [*np.indices(size), np.ones(size)])
    return points if len(matrix) == len(size) else points[..., :-1] / points[..., -1:]


def by_float64(x, positions, method, border, fill=0):
    """For a source with its channels last."""
    rank, fills = positions.shape[-1], np.broadcast_to(fill, x.shape[-1])
    margin = int(np.abs(positions).max()) + (30 if method == "spline3" else 5)
    planes = []
    for plane, level in zip(np.moveaxis(x.astype(float), -1, 0), fills, strict=True):
        padded = np.pad(plane, margin, border, **({"constant_values": level} if border == "constant" else {}))
        if method in ("nearest", "linear", "spline3"):
            order = {"nearest": 0, "linear": 1, "spline3": 3}[method]
            planes.append(scipy.ndimage.map_coordinates(padded, np.moveaxis(positions, -1, 0) + margin, order=order))
            continue
        radius = 2 if method == "cubic" else int(method[-1])
        first, taps = np.floor(positions).astype(int), np.arange(1 - radius, radius + 1)
        distances = (positions - first)[..., None] - taps
        weights = CUBIC(distances) if method == "cubic" else np.sinc(distances) * np.sinc(distances / radius)
        weights /= weights.sum(-1, keepdims=True)
        planes.append(0)
        for tap in itertools.product(range(len(taps)), repeat=rank):
            samples = padded[tuple(np.moveaxis(first + taps[list(tap)] + margin, -1, 0))]
            planes[-1] = planes[-1] + samples * weights[..., range(rank), tap].prod(-1)
    return np.stack(planes, -1)


def random_warp(rng, rank=None, longest=40):
    rank = rank or int(rng.choice([2, 2, 3]))
    lengths, size = (rng.integers(1, longest if rank == 2 else 10, rank) for _ in range(2))
    size[-1] = rng.choice([size[-1], 150, 290], p=[0.5, 0.3, 0.2]) if rank == 2 else size[-1]
    x = noise(
        rng, (*lengths, rng.choice([1, 1, 2, 3, 3, 4, 6])), rng.choice([*TYPES, "uint8", "uint8", "float32", "int16"])
    )
    linear = rng.normal(0, 0.5, (rank, rank)) * lengths[:, None] / size
    matrix = np.c_[linear, lengths / 2 + rng.normal(0, 2, rank) - linear @ size / 2]
    if rank == 2 and rng.random() < 0.3:
        matrix = np.vstack([matrix, [*rng.uniform(-0.2, 0.5, 2) / size, 1]])
    options = {"size": tuple(size), "border": str(rng.choice(BORDERS)), "axes": tuple(range(rank))}
    return (
        x,
        matrix,
        options | {"fill": tuple(rng.integers(0, 2 if x.dtype.kind not in "iu" else 100, x.shape[-1]).tolist())},
    )


def assert_near(result, exact, x, case):
    """The first promise, and what an error of 1e-6 in a position adds."""
    if result.dtype in (np.float32, np.uint16, np.int16):
        largest = max(np.abs(x.astype(float)).max(), 1)
        exact = exact.clip(np.iinfo(x.dtype).min, np.iinfo(x.dtype).max) if x.dtype.kind in "iu" else exact
        assert np.abs(result - exact).max() <= (0.6 if x.dtype.kind in "iu" else 2e-6 * largest), case
    else:
        assert_accurate(result, exact, np.append(x, np.ones(1, x.dtype)), case)


@pytest.mark.parametrize("method", METHODS)
def test_a_warp_and_its_positions_agree_with_float64(method):
    rng = np.random.default_rng(METHODS.index(method))
    for _ in range(25 * ROUNDS):
        x, matrix, options = random_warp(rng, 2 if method in ("lanczos4", "spline3") and rng.random() < 0.8 else None)
        size = options.pop("size")
        positions = positions_of(matrix, size)
        exact, case = by_float64(x, positions, method, options["border"], options["fill"]), (x.shape, matrix, options)
        assert_near(fr.warp(x, matrix, size, method, antialias=False, **options), exact, x, case)
        assert_near(fr.remap(x, relaid(rng, positions), method, **options), exact, x, case)


@pytest.mark.parametrize("method", ["linear", "cubic"])
@pytest.mark.parametrize("shape", [(70, 90, 1), (70, 90, 2), (70, 90, 3), (70, 90, 4), (12, 30, 40, 1)], ids=str)
def test_bytes_summed_in_integers_are_those_summed_in_floats(shape, method):
    """Dense bytes take the first way, and reversed ones go tap by tap. Some rows leave the source."""
    rng, rank = np.random.default_rng(len(shape)), len(shape) - 1
    x, size = rng.choice(np.uint8([0, 255, 77]), shape), (3, 24, 304)[-rank:]
    matrix = np.c_[np.diag([1.1, 1.3, 0.13][-rank:]) + rng.uniform(-0.03, 0.03, (rank, rank)), [4.3] * rank]
    options = {"size": size, "method": method, "axes": tuple(range(rank)), "antialias": False, "fill": 9}
    result = fr.warp(x, matrix, **options)
    exact = by_float64(x, positions_of(matrix, size), method, "constant", 9)
    assert np.abs(result - exact.clip(0, 255)).max() <= 0.55
    assert_same_bytes(fr.warp(np.flip(np.flip(x).copy()), matrix, **options), result, matrix)


@pytest.mark.parametrize("result_type", ["uint8", "float32"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_pixels_that_are_stored_whole_equal_those_stored_by_channel(channels, result_type):
    rng = np.random.default_rng(channels)
    x = rng.uniform(-50, 300, (30, 50, channels)).astype(np.float32)
    x.flat[rng.choice(x.size, 9)] = [np.nan, np.inf, -1e30, 1e30, 3e9, np.nan, -np.inf, np.nan, 1e5]
    for matrix, width in (([[1, 0, 2], [0, 0.5, 3]], 64), ([[0.9, 0.1, -3], [-0.1, 0.7, 1]], 75)):
        planar = np.moveaxis(np.empty((channels, width, 25), result_type), (0, 1), (2, 1))
        options = {"size": (25, width), "axes": (0, 1), "fill": 7, "dtype": result_type}
        expected = one_nan(fr.warp(np.asfortranarray(x), matrix, out=planar, **options))
        assert_same_bytes(one_nan(fr.warp(x, matrix, **options)), expected, matrix)


@pytest.mark.parametrize("channels", [3, 4])
def test_float_pixels_agree_with_float64_up_to_the_last_byte(channels):
    x = np.random.default_rng(channels).random((30, 50, channels), np.float32)
    matrix, size = np.array([[0.4, 0.02, -2], [-0.01, 0.3, 1]]), (85, 170)
    result = fr.warp(guarded(x, True)[0], matrix, size, fill=0.5)
    assert np.abs(result - by_float64(x, positions_of(matrix, size), "linear", "constant", 0.5)).max() < 2e-6
    assert_same_bytes(np.ascontiguousarray(fr.warp(np.asfortranarray(x), matrix, size, fill=0.5)), result, matrix)


@pytest.mark.parametrize("method", METHODS)
def test_no_byte_depends_on_the_cpu_the_layout_the_window_or_the_chunks(method):
    rng, before = np.random.default_rng(METHODS.index(method)), _cpu.instruction_set()
    for _ in range(12 * ROUNDS):
        x, matrix, options = random_warp(rng)
        if x.dtype.kind == "f":
            x[rng.random(x.shape) < 0.002] = np.nan
        options |= {"method": method, "alpha": "straight" if rng.random() < 0.15 else None}
        case, whole = (x.shape, x.dtype, matrix, options), one_nan(fr.warp(x, matrix, **options))
        try:
            for name in _cpu.instruction_sets():
                _cpu.use_instruction_set(name), cache.forget_calls()
                planar = np.moveaxis(np.ascontiguousarray(np.moveaxis(x, -1, 0)), 0, -1)
                swapped = x if x.dtype.name == "bfloat16" else x.astype(x.dtype.newbyteorder())
                for source in (guarded(x, True)[0], guarded(x, False)[0], relaid(rng, x), planar, swapped):
                    out, memory = guarded(relaid(rng, whole) if rng.random() < 0.5 else whole, True)
                    out[...] = 0
                    assert_same_bytes(one_nan(fr.warp(source, matrix, out=out, threads=2, **options)), whole, case)
                    assert only_wrote_to(out, memory)
        finally:
            _cpu.use_instruction_set(before), cache.forget_calls()
        window = tuple(slice(*np.sort(rng.choice(m + 1, 2, replace=False)).tolist()) for m in options["size"])
        stored = x if x.dtype.name == "bfloat16" else zarr.array(x)
        assert_same_bytes(one_nan(fr.warp(stored, matrix, window=window, **options)), whole[window], case)
        lazy = fr.warp(da.from_array(x, [max(n // 2, 1) for n in x.shape]), matrix, **options)
        assert_same_bytes(one_nan(lazy.compute(scheduler="synchronous")), whole, case)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32"])
def test_shifts_flips_and_quarter_turns_are_exact(method, dtype):
    x, (c, s) = noise(np.random.default_rng(0), (9, 14, 3), dtype), (np.cos(np.pi / 2), np.sin(np.pi / 2))
    assert_same_bytes(fr.warp(x, [[c, s, 0], [-s, c, 13]], (14, 9), method), np.rot90(x))
    assert_same_bytes(
        fr.warp(x, [[-1, 0, 8], [0, 1, -3], [0, 0, 1]], None, method, border="wrap"), np.roll(x[::-1], 3, 1)
    )


@pytest.mark.parametrize("method", METHODS[:-1])
def test_a_position_on_a_sample_gives_it_beside_a_nan(method):
    x = noise(np.random.default_rng(0), (30, 40), "float32")
    x[::2, ::3] = np.nan
    assert_same_bytes(one_nan(fr.remap(x, np.moveaxis(np.indices(x.shape, np.float16), 0, -1), method)), one_nan(x))


def test_positions_stay_precise_on_a_long_axis():
    x = np.broadcast_to((np.arange(3_000_000) % 2).astype(np.float32), (2, 3_000_000))
    matrix = np.array([[1, 0, 0], [0, 0.999_999_3, 0.123]])
    expected = 1 - np.abs((np.arange(2_999_000, 2_999_900) * matrix[1, 1] + 0.123) % 2 - 1)
    assert np.abs(fr.warp(x, matrix, window=np.s_[:1, 2_999_000:2_999_900])[0] - expected).max() < 1e-6


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("border", BORDERS)
def test_wild_positions_read_nothing_outside(method, border):
    x = guarded(np.arange(10, 410, dtype=np.float32).reshape(20, 20), True)[0]
    wild = [np.nan, np.inf, -np.inf, 1e300, -1e30, 2.0**31, -(2.0**31), 2.0**32 + 3, -(2.0**30), 2.0**39]
    result = fr.remap(x, [[(3, p) for p in wild], [(p, 3) for p in wild]], method, border=border, fill=7)
    edges = [[x[3, -1], x[3, 0]] * 2, [x[-1, 3], x[0, 3]] * 2]
    np.testing.assert_allclose(result[:, 1:5], edges if border == "edge" else 7, rtol=1e-5)
    assert (result[:, 0] == 7).all() and np.isfinite(result).all()
    rng = np.random.default_rng(0)
    for _ in range(20 * ROUNDS):
        matrix = rng.normal(size=(rng.integers(2, 4), 3)) * 10.0 ** rng.choice(
            [-300, -9, 0, 0, 1, 3, 8, 9, 12, 38, 307], 3
        )
        assert np.isfinite(fr.warp(x, matrix, (5, 140), method, border=border)).all()


def test_a_point_behind_the_horizon_gets_the_fill():
    matrix = np.array([[0, 0, -1.0], [0, 0, -1], [0, 0.5, -1.6]])
    for same in (matrix, -matrix):
        assert fr.warp(np.ones((20, 20)), same, (1, 6), "nearest", fill=9).tolist() == [[1, 1, 1, 1, 9, 9]]


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize("size", [(20, 31), (90, 31), (100, 130)])
def test_a_map_that_only_scales_agrees_with_resize(method, size):
    x = noise(np.random.default_rng(0), (60, 70, 3), "float32")
    steps = np.divide(x.shape[:2], size)
    result = fr.warp(x, np.c_[np.diag(steps), (steps - 1) / 2], size, method, border="edge")
    np.testing.assert_allclose(result, fr.resize(x, size, method, border="edge"), atol=5e-6)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("method", ["linear", "cubic", "spline3"])
def test_a_shrinking_turn_keeps_slow_waves_and_drops_fast_ones(border, method):
    y, x = np.indices((400, 400))
    slow = np.cos(y * (2 * np.pi / 400)) * np.cos(x * (2 * np.pi / 400))
    matrix = np.array([[3.2, 2.4, -150], [-2.4, 3.2, 100]])
    expected = fr.warp(slow, matrix, (120, 120), method, border=border, antialias=False)
    errors = np.abs(fr.warp(slow + (y + x) % 2 - 0.5, matrix, (120, 120), method, border=border) - expected)
    positions = positions_of(matrix, (120, 120))
    is_clear = ((np.abs(positions) > 16) & (np.abs(positions - 400) > 16)).all(-1)
    is_clear &= (np.abs(positions - 200) < 200).all(-1) | (border != "edge")
    assert errors[is_clear].max() < 0.02


@pytest.mark.parametrize("method", METHODS[1:])
def test_opacity_keeps_hidden_colours_out(method):
    x = np.zeros((30, 30, 4), np.uint8)
    x[..., 1], x[5:20, 8:22] = 255, (200, 0, 90, 255)
    for matrix in ([[0.8, 0.3, 0.2], [-0.3, 0.8, 4.1]], [[1.8, 0.6, -4], [-0.6, 1.8, 4.1]]):
        result = np.asarray(fr.warp(Image.fromarray(x), matrix, method=method))
        assert (result[result[..., 3] > 9, :3] == (200, 0, 90)).all()
        assert_same_bytes(result, fr.warp(x, matrix, method=method, alpha="straight"))


@pytest.mark.parametrize("method", ["linear", "spline3"])
def test_a_stack_gives_each_entry_its_matrix(method):
    rng = np.random.default_rng(0)
    x, stack = (
        noise(rng, (3, 2, 20, 24), "float32"),
        np.eye(2, 3) * [[[1]], [[0.7]], [[2]]] + rng.normal(0, 0.2, (3, 2, 3)),
    )
    options = {"size": (9, 11), "method": method, "fill": (1, 2)}
    expected = np.array([fr.warp(one, matrix, axes="CHW", **options) for one, matrix in zip(x, stack, strict=True)])
    assert_same_bytes(fr.warp(torch.from_numpy(x), torch.from_numpy(stack), axes="NCHW", **options).numpy(), expected)
    assert_same_bytes(fr.warp(da.from_array(x, 7), stack, axes="NCHW", **options).compute(), expected)
    assert_same_bytes(fr.warp(x.transpose(0, 2, 3, 1), stack, **options), expected.transpose(0, 2, 3, 1))
    with pytest.raises(ValueError, match="channels-first"):
        fr.warp(x, stack, (9, 11))


def test_a_quantized_array_is_filled_with_a_real_value():
    x, away = fr.Quantized(np.full((2, 2), 200, np.uint8), 0.5, 128), [[1, 0, 9], [0, 1, 0]]
    assert (fr.warp(x, away).values == 128).all()
    assert (fr.warp(x, away, fill=-2).values == 124).all()
    assert (fr.warp(x, away, border="edge").values == 200).all()
    assert (fr.resize(x, (2, 2), box=((9, 11), (0, 2)), border="constant").values == 128).all()


def test_other_kinds_of_array_come_back_as_they_went():
    x, shift = np.arange(12, dtype=np.uint8).reshape(3, 4), [[1, 0, 0], [0, 1, 0.75]]
    palette = Image.fromarray(x)
    palette.putpalette(range(36))
    assert np.asarray(result := fr.warp(palette, shift))[0].tolist() == [1, 2, 3, 0] and result.mode == "P"
    assert fr.warp(fr.Quantized(x, 0.5, 3), shift).values[0].tolist() == [1, 2, 3, 3]
    assert fr.warp(x, shift, dtype="float32")[0].tolist() == [0.75, 1.75, 2.75, 0.75]
    assert fr.warp(x > 1, shift, method="nearest", fill=True)[0].tolist() == [False, True, True, True]
    labelled = fr.warp(
        xarray.DataArray(x, {"y": [0, 1, 2], "t": 5}, ("y", "x"), attrs={"a": 1}), shift, axes=("y", "x")
    )
    assert (list(labelled.coords), labelled.attrs, labelled.values[0].tolist()) == (["t"], {"a": 1}, [1, 2, 3, 1])
    positions = positions_of(np.array(shift), (3, 4))
    assert_same_bytes(fr.remap(da.from_array(x, 2), positions).compute(), fr.warp(x, shift))


def test_a_part_reads_only_the_source_under_it():
    read = []

    def chunk(block_id):
        read.append(block_id)
        return np.ones((100, 100), np.float32)

    x = da.map_blocks(chunk, chunks=((100,) * 10,) * 2, dtype=np.float32, meta=np.empty((0, 0), np.float32))
    for scale, method in itertools.product((1, 2), ("linear", "spline3")):
        read.clear()
        fr.warp(x, np.array([[0.8 * scale, 0.6 * scale, 400], [-0.6 * scale, 0.8 * scale, 500]]), method=method)[
            :20, :20
        ].compute()
        assert 0 < len(set(read)) <= 25


def test_a_new_matrix_needs_no_plan_and_no_grid_of_positions(monkeypatch):
    x, out = np.zeros((50, 50), np.uint8), np.empty((1000, 1000), np.uint8)
    fr.warp(x, [[0.1, 0.2, 0], [0.3, 0.1, 0]], out.shape, out=out)
    monkeypatch.setattr(_cpu, "prepare", None)
    tracemalloc.start()
    fr.warp(x, [[0.2, 0.1, 0], [0.1, 0.4, 0]], out.shape, out=out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"matrix": np.eye(2)}, "matrix has shape"),
        ({"matrix": [[1, 0, np.nan], [0, 1, 0]]}, "NaN"),
        ({"matrix": np.zeros((3, 3))}, "ends in the row"),
        ({"matrix": np.eye(4), "size": (4, 4)}, "size="),
        ({"matrix": np.zeros((2, 2, 3)), "axes": (1, 2)}, "number of maps, 2"),
        ({"method": "area"}, "method="),
        ({"border": "mirror"}, "border="),
        ({"displacement": np.zeros((4, 4, 3))}, "displacement has shape"),
        ({"nodata": 0, "method": "spline3"}, "prefilter"),
        ({"fill": -1}, "does not fit"),
        ({"x": np.zeros((50, 50, 50))}, "axes="),
        ({"x": torch.zeros(4, 4, requires_grad=True), "method": "spline3"}, "gradient"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_call_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fr.warp(**{"x": np.zeros((8, 8, 3), np.uint8), "matrix": np.eye(3)} | arguments)
    with pytest.raises(ValueError, match="positions has shape"):
        fr.remap(np.zeros((4, 4)), np.zeros((2, 4, 4)))
