"""like="megengine", "executorch" and "openvino-vpu", against stored results and NumPy models of their kernels."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from samples import assert_within, geometries, noise

import fastresample as fr

F = np.float32
with np.load(Path(__file__).parents[1] / "data" / "reference_vectors.npz") as stored:
    VECTORS = [(case, stored[f"x{k}"], stored[f"y{k}"]) for k, case in enumerate(json.loads(str(stored["cases"])))]


@pytest.mark.parametrize(("case", "x", "expected"), VECTORS, ids=range(len(VECTORS)))
def test_reference_vectors(case, x, expected):
    copied = x.dtype.kind != "f" or case["method"] == "nearest"
    tolerance = 0 if copied else (1e-5 if case["like"] == "megengine" else 1e-6) * np.abs(x).max()
    assert_within(fr.resize(x, axes=(0, 1), **case), expected, tolerance, case)


@pytest.mark.parametrize(
    ("method", "wider", "smaller"),
    [
        ("nearest", [0, 0, 10, 200, 200, 255], [0, 10, 200]),
        ("linear", [0, 5, 41, 168, 227, 255], [1, 105, 245]),
        ("cubic", [0, 0, 37, 168, 245, 255], [0, 100, 250]),
        ("lanczos4", [4, 0, 34, 169, 249, 254], [0, 99, 255]),
        ("area", [0, 5, 41, 168, 227, 255], [2, 105, 241]),
    ],
)
def test_megengine_worked_values(method, wider, smaller):
    x = np.array([[0, 10, 200, 255]] * 2, np.uint8)
    assert fr.resize(x, (2, 6), method, like="megengine").tolist() == [wider] * 2
    assert fr.resize(x, (1, 3), method, like="megengine").tolist() == [smaller]


def test_megengine_truncates_a_flat_block():
    assert fr.resize(np.full((2, 41), 255, np.uint8), (1, 1), "area", like="megengine").tolist() == [[254]]


@pytest.mark.parametrize(("method", "n", "m"), [("linear", 1, 4), ("area", 14, 13), ("lanczos4", 2, 14)])
def test_megengine_gives_the_evident_value_where_its_kernel_is_undefined(method, n, m):
    result = fr.resize(np.full((n, n), 3, F), (m, m), method, like="megengine")
    assert_within(result, np.full((m, m), 3, F), 3e-5, method)


def lerp(x, axis, low, t):
    x = np.moveaxis(x, axis, -1)
    return np.moveaxis(x[..., low] * (F(1) - t) + x[..., np.minimum(low + 1, x.shape[-1] - 1)] * t, -1, axis)


def megengine_linear(x, size):
    x = x.astype(F)
    for axis in (1, 0):
        n, m = x.shape[axis], size[axis]
        p = np.clip((np.arange(m, dtype=F) + F(0.5)) * (F(1) / (F(m) / F(n))) - F(0.5), 0, n - 1)
        x = lerp(x, axis, p.astype(int), p - np.floor(p))
    return x


def cubic_weights(t):
    a = F(-0.75)
    inner = [((a + 2) * u - (a + 3)) * u * u + 1 for u in (t, 1 - t)]
    outer = ((a * (t + 1) - 5 * a) * (t + 1) + 8 * a) * (t + 1) - 4 * a
    return np.stack([outer, *inner, 1 - outer - inner[0] - inner[1]], axis=1)


def lanczos4_weights(t):
    distance = (t + 3)[:, None] - np.arange(8, dtype=F)
    y = -distance * F(np.pi) / 4
    turn = np.arange(8) * 5 * np.pi / 4
    cos, sin = np.cos(turn).round(12).astype(F), np.sin(turn).round(12).astype(F)
    first = y[:, :1].astype(float)
    with np.errstate(all="ignore"):
        v = (cos * np.sin(first).astype(F) + sin * np.cos(first).astype(F)) / (y * y)
        weights = v * (1 / np.cumsum(v, axis=1)[:, -1:])
    return np.where((distance == 0).any(axis=1, keepdims=True), distance == 0, weights)


def megengine_filtered(x, size, weigh):
    is_fixed = x.dtype == np.uint8
    for axis, m in enumerate(size):
        n = x.shape[axis]
        p = ((np.arange(m) + 0.5) * float(F(n / m)) - 0.5).astype(F)
        weights = weigh(p - np.floor(p))
        reach = weights.shape[1] // 2
        index = np.clip(np.floor(p).astype(int)[:, None] + np.arange(1 - reach, reach + 1), 0, n - 1)
        weights = (weights * 2048).astype(np.int64) if is_fixed else weights.astype(float)
        x = np.moveaxis((np.moveaxis(x, axis, -1)[..., index] * weights).sum(-1), -1, axis)
    return np.clip(x >> 22, 0, 255) if is_fixed else x


def cell_weights(n, m):
    """For each output, its (sample, weight) pairs."""
    s = F(n / m)
    r = F(1) / s
    for i in range(m):
        a, b = F(i) * s, F(i + 1) * s
        low, high = int(a), int(np.ceil(b)) - 1
        pairs = [(low, (F(low + 1) - a) * r), *[(j, r) for j in range(low + 1, high)], (high, (b - F(high)) * r)]
        yield [pair for pair in pairs if pair[0] < n]


def megengine_area(x, size):
    (height, width, channels), (h, w) = x.shape, size
    if height % h == 0 and width % w == 0:
        sums = x.reshape(h, height // h, w, width // w, channels).sum((1, 3), dtype=float).astype(F)
        return sums * F(h / height) * F(w / width)
    s = F(width / w)
    result = np.zeros((h, w, channels), F)
    if int(x.itemsize * channels * s) <= 24:
        columns = list(cell_weights(width, w))
        for i, rows in enumerate(cell_weights(height, h)):
            for y, wy in rows:
                for k, pairs in enumerate(columns):
                    for j, wx in pairs:
                        result[i, k] += (wy * wx) * x[y, j]
        return result
    rows = np.array([sum(wy * x[y] for y, wy in pairs) for pairs in cell_weights(height, h)])
    r = F(1) / s
    for j in range(width):
        k = int(F(j + 1) * r)
        e = min(F(j + 1) - F(k) * s, F(1))
        for owner, weight in ((k, e * r), (k - 1, (1 - e) * r)):
            if 0 <= owner < w:
                result[:, owner] += weight * rows[:, j]
    return result


def padded_noise(rng, shape, dtype):
    """Rows with a gap between them."""
    return noise(rng, (shape[0], shape[1] + 3, rng.choice([1, 3])), dtype)[:, :-3]


def check_megengine(x, size, method, expected):
    result = fr.resize(x, size, method, axes="HWC", like="megengine")
    assert_within(result, expected.astype(x.dtype), 0 if x.dtype == np.uint8 else 1e-5, (x.shape, size))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("method", ["nearest", "linear", "cubic", "lanczos4"])
def test_megengine_matches_a_model_of_its_kernels(method, dtype):
    for rng, shape, size in geometries(1):
        x = padded_noise(rng, shape, dtype)
        if method == "nearest":
            rows, columns = ((np.arange(m, dtype=F) * F(n / m)).astype(int) for n, m in zip(shape, size, strict=True))
            expected = x[rows][:, columns]
        elif method == "linear":
            expected = (megengine_area if shape == (2 * size[0], 2 * size[1]) else megengine_linear)(x, size)
        else:
            expected = megengine_filtered(x, size, cubic_weights if method == "cubic" else lanczos4_weights)
        check_megengine(x, size, method, expected)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_megengine_area_matches_a_model_of_its_kernels(dtype):
    wide = [((60, 90), (40, 60)), ((45, 1530), (30, 60)), ((6, 3999), (4, 153)), ((64, 64), (16, 8))]
    for rng, shape, size in [*geometries(2, count=8), *[(np.random.default_rng(3), *pair) for pair in wide]]:
        x = padded_noise(rng, shape, dtype)
        shrinks = shape[0] > size[0] and shape[1] > size[1]
        check_megengine(x, size, "area", (megengine_area if shrinks else megengine_linear)(x, size))


def executorch(x, size, scale=None, align_corners=False):
    values = x.astype(np.float64 if x.dtype == np.float64 else F)
    for axis in (1, 0):
        n, m = x.shape[axis], size[axis]
        i = np.arange(m, dtype=F)
        if m == n:
            continue
        if align_corners:
            p = F((n - 1) / (m - 1) if m > 1 else 0) * i
        else:
            p = np.maximum(F(1 / (scale[axis] if scale else m / n)) * (i + F(0.5)) - F(0.5), 0)
        low = np.minimum(p.astype(int), n - 1)
        values = lerp(values, axis, low, np.clip(p - low.astype(F), 0, 1))
    return values.astype(x.dtype)


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize(
    "dtype", ["uint8", "int8", "int16", "int32", "int64", "float16", ml_dtypes.bfloat16, "float32", "float64"]
)
def test_executorch_matches_a_model_of_its_kernel(dtype, align_corners):
    tolerance = 1e-6 if dtype in ("float32", "float64") else 0
    for rng, shape, size in geometries(4):
        x = noise(rng, (*shape, 3), dtype)
        options = {"like": "executorch", "align_corners": align_corners}
        expected = executorch(x, size, None, align_corners)
        assert_within(fr.resize(x, size, axes="HWC", **options), expected, tolerance, (shape, size))
        scale = rng.uniform(1, 2, 2).tolist()
        expected = executorch(x, [int(n * z) for n, z in zip(shape, scale, strict=True)], scale, align_corners)
        planes = np.ascontiguousarray(x.transpose(2, 0, 1))
        out = np.empty((3, *expected.shape[:2]), dtype)
        fr.resize(planes, scale=scale, axes="CHW", out=out, **options)
        assert_within(out.transpose(1, 2, 0), expected, tolerance, (shape, scale))


@pytest.mark.parametrize(
    ("dtype", "row", "align_corners", "expected"),
    [
        ("uint8", [0, 10, 255], False, [0, 4, 10, 157, 255]),
        ("uint8", [0, 10, 255], True, [0, 6, 91, 255]),
        ("int16", [-5, 0], False, [-5, -3, -1, 0]),
    ],
)
def test_executorch_truncates_towards_zero(dtype, row, align_corners, expected):
    result = fr.resize(np.array([row], dtype), (1, len(expected)), like="executorch", align_corners=align_corners)
    assert result.tolist() == [expected]


def vpu(x, size=None, scale=None):
    return fr.resize(np.array(x, np.float16), size, "nearest", scale=scale, like="openvino-vpu").tolist()


def test_openvino_worked_values():
    assert vpu([[0, 1, 2, 3]], scale=1.5) == [[0, 1, 1, 2, 3, 3]]
    assert vpu([[0, 1, 2, 3]], scale=2.5) == [[0, 0, 1, 1, 1, 2, 2, 3, 3, 3]] * 2
    assert vpu(np.arange(16).reshape(4, 4), scale=0.5) == [[5, 7], [13, 15]]


def test_openvino_takes_its_factor_from_a_size_that_has_one():
    assert vpu(np.arange(16).reshape(4, 4), (2, 2)) == [[5, 7], [13, 15]]


def test_openvino_repeats_the_last_row_where_its_kernel_reads_past_it():
    assert vpu([[1], [2]], (4, 1), 1) == [[1], [2], [2], [2]]
