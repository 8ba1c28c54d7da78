"""upfirdn2d against SciPy's convolution."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import reference
from samples import FLOATS, assert_same_bytes, noise, relaid

import fastresample as fr


def check(x, f, up, down, padding, layout="NCHW", **options):
    """`x` is NCHW, and is passed in `layout`."""
    dense = np.outer(*f) if isinstance(f, tuple) else np.outer(f, f) if f.ndim == 1 else f
    exact = reference.upfirdn2d(x, dense, up, down, padding, **options)
    order = ["NCHW".index(letter) for letter in layout]
    given = x if layout == "NCHW" else x.transpose(order).copy()
    result = fr.upfirdn2d(given, f, up, down, padding, axes=layout, **options)
    case = (x.shape, x.strides, dense.shape, up, down, padding, layout, options)
    assert (result.shape, result.dtype) == (exact.transpose(order).shape, x.dtype), case

    # Rounding errors scale with the sum of the products' magnitudes, which is 0 where only zeros are met.
    magnitude = np.abs(reference.upfirdn2d(np.abs(x), np.abs(dense), up, down, padding, **options))
    allowed = magnitude * (1e-14 if x.dtype == np.float64 else 1e-6)
    if x.itemsize == 2:
        half_type = ml_dtypes.finfo(x.dtype.type)
        allowed += np.maximum(np.abs(exact), float(half_type.tiny)) * float(half_type.eps) / 2
    assert (np.abs(result.transpose(np.argsort(order)).astype(float) - exact) <= allowed).all(), case


def random_filter(rng, kind, taps):
    vertical, horizontal = (rng.normal(size=n) for n in taps)
    return {
        "1-D": vertical,
        "pair": (vertical, horizontal),
        "outer product": np.outer(vertical, horizontal),
        "2-D": rng.normal(size=taps),
    }[kind]


@pytest.mark.parametrize("kind", ["1-D", "pair", "outer product", "2-D"])
@pytest.mark.parametrize("dtype", FLOATS)
def test_random_factors_pads_filters_and_strides(dtype, kind):
    rng = np.random.default_rng([FLOATS.index(dtype), len(kind)])
    compared = 0
    while compared < 25:
        lengths, up, down = rng.integers(1, 22, 2), rng.integers(1, 6, 2), rng.integers(1, 6, 2)
        taps, padding = rng.integers(1, 10, 2), rng.integers(-5, 12, (2, 2))
        taps = taps[[0, 0]] if kind == "1-D" else taps
        if (lengths * up + padding.sum(axis=1) < taps).any():
            continue
        x = relaid(rng, noise(rng, (rng.integers(1, 3), rng.integers(1, 5), *lengths), dtype))
        options = {"flip": rng.random() < 0.5, "gain": rng.choice([1, 4, -0.3]), "layout": rng.choice(["NCHW", "NHWC"])}
        check(x, random_filter(rng, kind, taps), up, down, padding, **options)
        compared += 1


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize(
    ("kind", "taps", "up", "down"),
    [
        *[(kind, 4, up, down) for kind in ("outer product", "2-D") for up, down in [(1, 1), (2, 1), (1, 2)]],
        *[("1-D", 12, 2, 1), ("1-D", 12, 1, 2), ("1-D", 24, 4, 1), ("1-D", 48, 1, 4), ("2-D", 12, 1, 2)],
    ],
)
def test_stylegans_factors_and_filter_lengths(kind, taps, up, down, layout):
    rng = np.random.default_rng(taps)
    for shape in [(2, 17, 4, 4), (1, 2, 19, 70)]:
        padding = [(taps // 2, taps // 2 - 1)] * 2
        f = random_filter(rng, kind, (taps, taps))
        check(noise(rng, shape, "float32"), f, (up, up), (down, down), padding, layout, gain=up**2)


@pytest.mark.parametrize("kind", ["pair", "2-D"])
@pytest.mark.parametrize(
    ("taps", "up", "down", "padding"),
    [
        ((2, 700), (1, 3), (1, 2), ((1, 0), (650, 650))),
        ((3, 2), (200, 1), (1, 1), ((0, 0), (0, 0))),
        ((3, 2), (1, 1), (1000, 7), ((0, 0), (0, 0))),
        ((3, 2), (1, 2), (1, 1), ((-20, 30), (90, -60))),
    ],
    ids=["long filter", "up past the filter", "down past the image", "only padding"],
)
def test_extremes(taps, up, down, padding, kind):
    rng = np.random.default_rng(0)
    check(noise(rng, (1, 2, 6, 20), "float32"), random_filter(rng, kind, taps), up, down, padding)


def test_an_impulse_gives_the_filter_and_flip_turns_it_round():
    f = np.array([[1.0, 2, 3], [4, 5, 7]])
    full = {"padding": ((1, 1), (2, 2))}
    assert fr.upfirdn2d([[1.0]], f, **full).tolist() == f.tolist()
    assert fr.upfirdn2d([[1.0]], f, flip=True, gain=2, **full).tolist() == [[14, 10, 8], [6, 4, 2]]


def test_single_numbers_serve_both_axes():
    x = noise(np.random.default_rng(0), (9, 8, 3), "float32")
    expected = fr.upfirdn2d(x, ([1, 3], [1, 3]), (3, 3), (2, 2), ((1, 1), (1, 1)), axes=(0, 1))
    assert_same_bytes(fr.upfirdn2d(x, (1, 3), 3, 2, 1), expected)


def test_an_empty_batch_gives_an_empty_result():
    assert fr.upfirdn2d(np.zeros((0, 3, 4, 5)), [1, 1], up=2, axes="NCHW").shape == (0, 3, 7, 9)


def test_too_many_weights_are_refused_before_any_table_is_built():
    x, out = np.ones((1, 1), np.float32), np.empty((1, 2**22), np.float32)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="limit of 268435456 weights"):
            fr.upfirdn2d(x, ([1], np.ones(128)), padding=((0, 0), (2**22 + 126, 0)), out=out)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2**20
