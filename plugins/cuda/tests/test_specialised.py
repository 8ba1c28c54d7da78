"""The kernels for hot cases against the CPU backend. Each test checks that its kernel is the one that ran."""

import numpy as np
import pytest
from device import FILTERING_ERROR, Mirror, both, check_resize, kernels_run
from fastresample_cuda import _backend
from samples import FLOATS, noise

import fastresample as fr
from fastresample._arrays import wrap, wrap_out
from fastresample._core.source import Source
from fastresample._ops import upfirdn as _upfirdn
from fastresample._ops.resize.gradient import ResizeDerivative
from fastresample._ops.resize.options import Resize
from fastresample._run import executor

pytestmark = [
    pytest.mark.usefixtures("hardware"),
    pytest.mark.parametrize("hardware", ["as it is", "long strips"], indirect=True),
]
SHORT_FLOATS = [name for name in FLOATS if name != "float64"]


@pytest.fixture(autouse=True)
def no_kernels_run():
    kernels_run.clear()


def images(rng, dtype, height, width):
    """Batches in both layouts, with rows of whole packs or not, and a few samples that are not finite."""
    for channels in (0, 0, 3, int(rng.choice([2, 4, 8, 40, 136]))):
        n = width // (1 + channels // 16) + 16
        n = n - n % 8 if rng.random() < 0.5 else n + int(rng.integers(8))
        rows = height + int(rng.integers(8))
        x = noise(rng, (2, rows, n, channels) if channels else (int(rng.integers(1, 7)), rows, n), dtype)
        if dtype in FLOATS and rng.random() < 0.5:
            x[rng.random(x.shape) < 0.002] = rng.choice([np.nan, np.inf])
        yield x


def scaled(rng, x, least, most):
    rows, columns = (max(int(n * rng.uniform(least, most)), 1) for n in x.shape[1:3])
    return rows, columns + (-columns % 4 if rng.random() < 0.5 else 0)


@pytest.mark.parametrize("dtype", [*SHORT_FLOATS, "uint8"])
@pytest.mark.parametrize("method", ["linear", "cubic", "lanczos3", "lanczos4"])
def test_enlargements_walk(method, dtype, rng):
    for x in images(rng, dtype, 12, int(rng.choice([20, 200]))):
        check_resize(rng, x, {"size": scaled(rng, x, 1.2, 3), "method": method, "axes": (1, 2)})
    assert "walk" in kernels_run


@pytest.mark.parametrize(
    ("like", "method"),
    [
        *[("opencv", method) for method in ("linear", "cubic", "lanczos4")],
        *[(like, method) for like in ("torch", "pillow") for method in ("linear", "cubic")],
    ],
)
def test_other_libraries_fixed_point_walks(like, method, rng):
    for least, most in ((1.1, 3), (0.6, 0.9) if like == "pillow" else (0.05, 0.45)):
        kernels_run.clear()
        for x in images(rng, "uint8", 30, 60):
            check_resize(rng, x, {"size": scaled(rng, x, least, most), "method": method, "axes": (1, 2), "like": like})
        assert "walk" in kernels_run


@pytest.mark.parametrize("dtype", [*SHORT_FLOATS, "uint8"])
@pytest.mark.parametrize("method", ["area", "linear", "cubic", "lanczos3"])
def test_shrinks_stream(method, dtype, rng):
    for height, width, least, most in ((20, 2500, 0.15, 0.3), (200, 90, 0.02, 0.2)):
        for x in images(rng, dtype, height, width):
            check_resize(rng, x, {"size": scaled(rng, x, least, most), "method": method, "axes": (1, 2)})
    assert kernels_run.count("shrink") >= 4


@pytest.mark.parametrize("dtype", SHORT_FLOATS)
@pytest.mark.parametrize(
    ("method", "antialias"), [("nearest", None), ("linear", False), ("cubic", False), ("cubic", True)]
)
@pytest.mark.parametrize(("least", "most", "kernel"), [(0.1, 0.7, "walk"), (1.3, 4, "shrink")])
def test_gradients_take_the_other_kernel(least, most, kernel, method, antialias, dtype, rng):
    for x in images(rng, dtype, 20, 80 if kernel == "walk" else 10):
        options = Resize(size=scaled(rng, x, least, most), method=method, axes=(1, 2))
        options = options if antialias is None else options._replace(antialias=antialias)
        derivative = ResizeDerivative(options, Source(x.shape, dtype, x.itemsize, (*range(x.ndim),)), True, dtype)
        gradient = noise(rng, (len(x), *options.size, *x.shape[3:]), dtype)
        check_resize(
            rng, gradient, {}, lambda x, out=None, d=derivative: executor.run(d, wrap(x), wrap_out(out), None, None)
        )
    assert kernel in kernels_run


def random_filter(rng, most_taps, is_2d):
    taps = [most_taps, int(rng.integers(1, most_taps + 1))][:: rng.choice([1, -1])]
    return rng.uniform(-1, 1, taps) / np.prod(taps) if is_2d else tuple(rng.uniform(-1, 1, n) / n for n in taps)


@pytest.mark.parametrize("dtype", SHORT_FLOATS)
@pytest.mark.parametrize(("up", "down"), [(1, 1), (2, 1), (1, 2), (4, 1), (1, 4)])
@pytest.mark.parametrize(("taps", "is_2d"), [(4, False), (7, False), (12, False), (24, False), (4, True), (8, True)])
def test_upfirdn2d_has_constant_factors(taps, is_2d, up, down, dtype, rng):
    for x in images(rng, dtype, 8, 12):
        padding = [(before, taps + int(rng.integers(3))) for before in rng.integers(-3, taps + 2, 2).tolist()]
        options = {"f": random_filter(rng, taps, is_2d), "up": up, "down": down, "padding": padding, "axes": (1, 2)}
        result, expected = both(rng, fr.upfirdn2d, x, options)
        np.testing.assert_allclose(
            result.astype(float), expected.astype(float), 0, FILTERING_ERROR[dtype], err_msg=str(options)
        )
    assert kernels_run == ["fir"] * 4


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("filter_type", ["float16", "float64", "int32"])
@pytest.mark.parametrize("shapes", [[(3, 4)], [(20, 19)], [(5,)], [(2,), (30,)]])
def test_a_filter_on_the_device_is_read_on_each_call(shapes, filter_type, dtype, rng):
    x = np.asarray(noise(rng, (3, 14, 18), dtype), order=rng.choice(["C", "F"]))
    options = {"up": 2, "down": 1, "padding": 9, "flip": rng.random() < 0.5, "gain": 1e-3, "axes": (1, 2)}
    job = None
    for _ in range(2):
        taps = [Mirror(rng.integers(-9, 9, shape[::-1]).astype(filter_type).T[::-1], True) for shape in shapes]
        given = (taps[0], taps[1]) if len(taps) == 2 else taps[0]
        expected = fr.upfirdn2d(x, tuple(f.array for f in taps) if len(taps) == 2 else given.array, **options)
        taps *= 2 if shapes == [(5,)] else 1
        filters = tuple(_upfirdn.OperandFilter(f.data.shape, f.data.strides, filter_type) for f in taps)
        operation = _upfirdn.Upfirdn(**options).parse([1])[0]._replace(filters=filters)
        source, target = Mirror(x, True), Mirror(np.zeros_like(expected), True)
        job = job or _backend.prepare(operation.resolve(wrap(x).describe()).part(None)[1], source.data, target.data)
        job(source.data, target.data, None, *[f.data.address for f in taps])
        np.testing.assert_allclose(target.read(), expected, 0, FILTERING_ERROR[dtype])
