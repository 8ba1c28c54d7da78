"""Borders against `numpy.pad`, and splines against SciPy."""

import math
import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
import reference
import scipy.ndimage
import torch
import zarr
from PIL import Image
from samples import METHODS, ROUNDS, assert_accurate, assert_same_bytes, noise, one_nan, random_call, relaid

import fastresample as fr

BORDERS = ["edge", "symmetric", "reflect", "wrap", "constant"]
SPLINES = ["spline2", "spline3", "spline4", "spline5"]
SCIPYS = dict(zip(BORDERS, ["nearest", "reflect", "mirror", "grid-wrap", "grid-constant"], strict=True))


def bordered_call(rng, method, longest=16):
    """A call with any options, a border on each axis, and perhaps a box far outside."""
    x, options = random_call(rng, method, longest)
    lengths = [x.shape[axis] for axis in options["axes"]]
    options["border"] = tuple(rng.choice(BORDERS, len(lengths)).tolist())
    if "constant" in options["border"]:
        options["fill"] = tuple(rng.integers(0, 100, rng.choice([1, x.shape[-1]])).tolist())
    if not options.get("align_corners") and rng.random() < 0.6:
        far = int(rng.choice([4, 24])) if len(lengths) < 3 else 4
        edges = (np.sort(rng.choice(np.arange(-far * n, (8 + far) * n), 2, replace=False)) / 8 for n in lengths)
        options["box"] = tuple(tuple(pair.tolist()) for pair in edges)
    return x, options


def as_padded(x, options):
    """The same call with no border."""
    options, boxes = dict(options), []
    borders, fill = options.pop("border"), options.pop("fill", 0)
    given, is_aligned = options.get("box") or [None] * len(borders), options.pop("align_corners", False)
    for axis, m, border, box in zip(options["axes"], options["size"], borders, given, strict=True):
        n = x.shape[axis]
        if m == n and box in (None, (0, n)):
            boxes.append((0, n))
            continue
        step = (n - 1) / (m - 1) if m > 1 else n
        start, stop = box or ((0.5 - step / 2, 0.5 + (m - 0.5) * step) if is_aligned else (0, n))
        width = math.ceil(max(-start, stop - n, 0) + 5 * max((stop - start) / m, 1))
        widths = [(width, width) if k == axis else (0, 0) for k in range(x.ndim)]
        padded = np.pad(x, widths, "edge" if border == "constant" else border)
        if border == "constant":
            padded[np.pad(np.zeros(x.shape, bool), widths, constant_values=True)] = 0
            padded += np.pad(np.zeros(x.shape, x.dtype), widths, constant_values=1) * np.array(fill, x.dtype)
        x = padded
        boxes.append((start + width, max(stop, start + 1e-9) + width))
    return x, options | {"box": tuple(boxes)}


@pytest.mark.parametrize("method", METHODS)
def test_a_border_is_what_numpy_pads_with(method):
    rng = np.random.default_rng(METHODS.index(method))
    for _ in range(25 * ROUNDS):
        x, options = bordered_call(rng, method, 10)
        for name in ("alpha", "linear_light", "nodata", "dtype", "align_corners"):
            options.pop(name, None)
        x = np.nan_to_num(x) if x.dtype.kind == "f" else np.where(x == x, x, np.zeros_like(x))
        padded, plain = as_padded(x, options)
        assert_accurate(fr.resize(relaid(rng, x), **options), reference.resize(padded, **plain), padded, options)


@pytest.mark.parametrize("method", ["nearest", "area", "linear", "cubic"])
def test_a_border_goes_with_every_other_option(method):
    rng = np.random.default_rng(len(method))
    for _ in range(40 * ROUNDS):
        x, options = bordered_call(rng, method)
        x = x if x.dtype.kind in "iu" and x.itemsize < 4 else noise(rng, x.shape, "float64") / 4 + 0.5
        if "nodata" in options:
            options["nodata"] = 7
        options.pop("dtype", None)
        padded, plain = as_padded(x, options)
        ours, expected = (result.astype(float) for result in (fr.resize(x, **options), fr.resize(padded, **plain)))
        # Colours of almost no opacity, and weights at the very limit of validity, may fall either way.
        is_off = ~np.isclose(ours, expected, rtol=1e-5, atol=1e-6 if x.dtype.kind == "f" else 1)
        assert is_off.mean() <= (0.02 if options.keys() & {"alpha", "nodata"} else 0), options


@pytest.mark.parametrize("method", ["nearest", "area", "linear", "lanczos3", "spline3"])
def test_windows_chunks_and_storage_change_no_byte(method):
    rng = np.random.default_rng(len(method))
    for _ in range(12 * ROUNDS):
        x, options = bordered_call(rng, method, 12 if method == "spline3" else 24)
        if method == "spline3" and len(options["axes"]) == 3:
            options["antialias"] = False
        whole = one_nan(fr.resize(x, **options))
        window = tuple(slice(*np.sort(rng.choice(m + 1, 2, replace=False)).tolist()) for m in options["size"])
        part = whole[(slice(None),) * options["axes"][0] + window]
        stored = x if x.dtype.name == "bfloat16" else zarr.array(x)
        assert_same_bytes(one_nan(fr.resize(stored, window=window, **options)), part, options)
        if len(options["axes"]) < 3:
            lazy = da.from_array(x, [max(n // int(rng.integers(1, 4)), 1) for n in x.shape])
            with dask.config.set({"array.chunk-size": int(rng.choice([2**17, 2**27]))}, scheduler="synchronous"):
                assert_same_bytes(one_nan(fr.resize(lazy, **options).compute()), whole, options)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("order", range(2, 6))
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-6), ("float64", 1e-12)])
def test_splines_are_scipys(border, order, dtype, tolerance):
    rng = np.random.default_rng(order)
    for shape, size in [((31, 17), (50, 9)), ((3, 2), (7, 5))]:
        x, fill = noise(rng, shape, dtype), {"fill": 0.5} if border == "constant" else {}
        # SciPy's own padding is too short for float64.
        padded = np.pad(x.astype(float), 90, border, **({"constant_values": 0.5} if fill else {}))
        positions = np.meshgrid(
            *[(np.arange(m) + 0.5) * n / m + 89.5 for n, m in zip(shape, size, strict=True)], indexing="ij"
        )
        expected = scipy.ndimage.map_coordinates(padded, positions, order=order)
        result = fr.resize(x, size, f"spline{order}", antialias=False, border=border, **fill)
        assert np.abs(result - expected).max() <= tolerance


@pytest.mark.parametrize("method", SPLINES)
def test_splines_keep_the_promises_and_widen(method):
    x = noise(np.random.default_rng(0), (90, 70), "uint8")
    for size in ((40, 31), (140, 75)):
        assert_accurate(fr.resize(x, size, method), fr.resize(x.astype(float), size, method), x)
    assert (fr.resize(np.full((50, 9), 65535, np.uint16), (7, 31), method) == 65535).all()
    np.testing.assert_array_equal(fr.resize(x, (270, 210), method)[1::3, 1::3], x)
    stripes = np.sin(np.arange(4000) * 1.1)
    assert np.abs(fr.resize(stripes, 500, method, border="reflect")[40:-40]).max() < 0.02


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("method", ["nearest", "cubic", "spline3"])
def test_a_border_has_a_gradient(border, method):
    x = torch.rand(2, 7, 5, dtype=torch.float64, generator=torch.Generator().manual_seed(0), requires_grad=True)
    options = {"axes": "CHW", "border": border, "box": ((-3.5, 9), (2, 13))}
    options |= {"fill": (1.5, -2)} if border == "constant" else {}
    assert torch.autograd.gradcheck(lambda x: fr.resize(x, (4, 6), method, **options), x, check_forward_ad=True)
    expected = fr.resize(x.detach().numpy(), (4, 6), method, **options)
    traced = torch.fx.experimental.proxy_tensor.make_fx(lambda x: fr.resize(x, (4, 6), method, **options))(x.detach())
    np.testing.assert_array_equal(traced(x.detach()), expected)


def test_fill_suits_the_kind_of_array():
    options = {"border": "constant", "box": ((-2, 2), (0, 2))}
    image = fr.resize(Image.new("RGB", (2, 2), (1, 2, 3)), (4, 2), fill=(7, 8, 9), **options)
    assert np.asarray(image)[::3, 0].tolist() == [[7, 8, 9], [1, 2, 3]]
    assert fr.resize(torch.ones(2, 2, dtype=torch.bfloat16), (4, 2), fill=-3, **options)[:, 0].tolist() == [
        -3,
        -3,
        1,
        1,
    ]
    np.testing.assert_array_equal(
        fr.resize(np.ones((2, 2)), (4, 2), fill=np.nan, **options)[:, 0], [np.nan, np.nan, 1, 1]
    )
    assert fr.resize(np.zeros((2, 2), bool), (4, 2), "nearest", fill=True, **options)[:, 0].tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("border", BORDERS)
def test_the_input_is_not_padded_by_a_copy(border):
    x = np.zeros((2000, 2000), np.float32)
    tracemalloc.start()
    fr.resize(x, (250, 250), "cubic", border=border, box=((-10, 2010), (1000, 3000) if border == "wrap" else (0, 2000)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 10


@pytest.mark.parametrize("method", METHODS)
def test_out_gets_the_seams_too(method):
    rng = np.random.default_rng(METHODS.index(method))
    for _ in range(10 * ROUNDS):
        x, options = bordered_call(rng, method, 40)
        expected = fr.resize(x, **options)
        out = np.ones(expected.shape, expected.dtype, order=rng.choice(["C", "F"]))
        fr.resize(x, **options, out=out)
        assert_same_bytes(one_nan(out), one_nan(expected), options)


def test_out_gets_the_seams_of_a_bfloat16_tensor():
    x = torch.arange(40.0 * 50).reshape(40, 50).bfloat16()
    out = torch.zeros(20, 30, dtype=torch.bfloat16)
    fr.resize(x, (20, 30), "cubic", border="wrap", out=out)
    assert torch.equal(out, fr.resize(x, (20, 30), "cubic", border="wrap"))


def test_a_long_wrapped_signal_has_no_seam():
    wave = np.sin(np.arange(0.5, 400_000) * (2 * np.pi / 400))
    expected = np.sin(np.arange(0.5, 300_000) * (2 * np.pi / 300))
    assert np.abs(fr.resize(wave, 300_000, "spline3", antialias=False, border="wrap") - expected).max() < 1e-6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"border": "mirror"}, "border='mirror'.*reflect"),
        ({"border": ("edge",) * 3}, "each of the 2"),
        ({"border": "edge", "like": "pillow"}, "no border"),
        ({"fill": 3}, "without border='constant'"),
        ({"border": "constant", "fill": 256}, "does not fit uint8"),
        ({"border": "constant", "fill": (1, 2)}, "3 channels"),
        ({"box": ((-1, 3), (0, 3))}, "border="),
        ({"border": ("wrap", None), "box": ((0, 3), (-1, 3))}, "border="),
        ({"border": "wrap", "box": ((0, np.inf), (0, 3))}, "finite"),
        ({"border": "wrap", "box": ((-1e12, 3), (0, 3))}, "smaller box"),
        ({"min_valid": 0.2}, "without nodata"),
        ({"min_valid": 2, "nodata": 0}, "from 0 to 1"),
    ],
    ids=str,
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fr.resize(np.zeros((8, 8, 3), np.uint8), (4, 4), **options)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_min_valid_is_the_share_that_an_output_needs(dtype):
    x = np.where(np.arange(4) < np.arange(5)[:, None], 8, 0).astype(dtype)
    for share, valid in ((0, 4), (0.25, 4), (0.26, 3), (0.5, 3), (0.75, 2), (1, 1)):
        assert fr.resize(x, (5, 1), "area", nodata=0, min_valid=share)[:, 0].tolist() == [0] * (5 - valid) + [8] * valid
    lone = np.zeros((1500, 1500), dtype)
    lone[3, 4] = 8
    assert fr.resize(lone, (1, 1), "area", nodata=0, min_valid=0).item() == 8


def test_omes_letters_name_axes():
    assert fr.resize(np.zeros((2, 3, 4, 6, 8)), scale=0.5, axes="TCZYX").shape == (2, 3, 2, 3, 4)
    with pytest.raises(ValueError, match="not a layout"):
        fr.resize(np.zeros((4, 4)), scale=0.5, axes="HY")
