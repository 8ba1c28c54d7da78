"""The drop-ins for SciPy and scikit-image, against the originals."""

import inspect

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
import skimage.transform
from samples import ROUNDS, noise

from fastresample.compat import _ndimage
from fastresample.compat import scipy as our_scipy
from fastresample.compat import skimage as our_skimage
from fastresample.compat.scipy import zoom

MODES = ["constant", "nearest", "reflect", "mirror", "wrap", "grid-wrap", "grid-mirror", "grid-constant"]
TYPES = ["float32", "float32", "float64", "uint8", "int16", "int32"]

pytestmark = pytest.mark.filterwarnings("ignore:It is recommended", "ignore:Anti-aliasing standard deviation")


def random_lengths(rng, rank):
    """SciPy's spline filter is only approximate at the ends of a short axis."""
    return rng.integers(14, 30, rank).tolist(), rng.integers(1, 45, rank).tolist()


def assert_close(ours, theirs, case, scale=1):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), case
    errors = np.abs(ours.astype(complex) - theirs)
    if ours.dtype.kind in "iu":
        # A half may be a rounding error to either side.
        assert errors.max() <= max(1, 1e-6 * scale * np.iinfo(ours.dtype).max * (ours.dtype != np.uint8)), case
    else:
        assert errors.max() <= (2e-5 if ours.dtype == np.float32 else 1e-6) * scale, case


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", range(6))
def test_zoom_is_scipys(mode, order):
    rng = np.random.default_rng([order, len(mode)])
    for _ in range(6 * ROUNDS):
        shape, size = random_lengths(rng, rng.integers(1, 4))
        x, factors = noise(rng, shape, rng.choice(TYPES)), np.divide(size, shape)
        options = {"order": order, "mode": mode, "cval": rng.choice([0, 0.75, -3]), "grid_mode": rng.random() < 0.5}
        options |= {
            "prefilter": rng.random() < 0.8,
            "output": np.float32 if x.dtype == float and rng.random() < 0.3 else None,
        }
        # SciPy pads in the input's own type, which a fraction or a negative value may not fit.
        options["cval"] = options["cval"] if x.dtype.kind == "f" else round(abs(options["cval"]))
        # Here SciPy's rounding can put the last sample outside. Otherwise this mode is its mirror.
        theirs = options | {"mode": "mirror"} if mode in ("constant", "wrap") and not options["grid_mode"] else options
        assert_close(zoom(x, factors, **options), scipy.ndimage.zoom(x, factors, **theirs), f"{shape} {size} {options}")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", range(6))
def test_the_warps_are_scipys(mode, order):
    rng = np.random.default_rng([order, len(mode), 1])
    for _ in range(2 * ROUNDS):
        rank = int(rng.choice([1, 2, 2, 3]))
        shape, size = random_lengths(rng, rank)
        x, size = noise(rng, shape, rng.choice(TYPES)), np.minimum(size, 12 if rank == 3 else 45).tolist()
        calls = {
            "affine_transform": (np.eye(rank) + rng.normal(0, 0.3, (rank, rank)), rng.normal(0, 2, rank), size),
            "map_coordinates": (rng.uniform(-8, 34, (rank, *rng.integers(1, 6, rng.integers(1, 5)))),),
            "shift": (rng.normal(0, 3, rank) * (rng.random(rank) < 0.8),),
            "rotate": (
                rng.choice([90, rng.uniform(-400, 400)]),
                rng.permutation(rank)[:2].tolist(),
                rng.random() < 0.5,
            ),
        }
        options = {"order": order, "mode": mode, "cval": int(rng.integers(2)), "prefilter": rng.random() < 0.8}
        for name, arguments in list(calls.items())[: 3 + (rank > 1)]:
            if name == "rotate" and arguments[0] == 90 and order == 0:
                arguments = (*arguments[:2], True)
            # Outside, SciPy's spline has only twelve samples of padding to settle in.
            scale = {2: 1, 3: 1, 4: 20, 5: 200}.get(order, 1) if mode in ("nearest", "grid-constant") else 1
            results = [getattr(module, name)(x, *arguments, **options) for module in (our_scipy, scipy.ndimage)]
            assert_close(*results, f"{name} {shape} {x.dtype} {arguments} {options}", scale)


@pytest.mark.parametrize(("order", "mode"), [*((0, mode) for mode in MODES), (1, "wrap"), (3, "wrap")])
def test_ties_and_whole_periods_fall_as_in_scipy(order, mode, monkeypatch):
    monkeypatch.setattr(_ndimage, "_STRIP", 20)
    rng = np.random.default_rng([order, len(mode), 2])

    def fractions(shape, limit):
        return rng.integers(-limit * parts, limit * parts + 1, shape) / parts

    for _ in range(40 * ROUNDS):
        rank, parts = rng.choice([1, 2, 2, 3]), rng.choice([1, 2, 2, 3, 4, 10])
        x = rng.random(rng.integers(1, 9, rank) + 13 * (order > 1), np.float32)
        calls = [
            ("shift", fractions(rank, 40)),
            ("affine_transform", fractions((rank, rank), 2), fractions(rank, 9)),
            ("affine_transform", fractions(rank, 2) + 1 / (2 * parts), fractions(rank, 9)),
            ("map_coordinates", fractions((rank, 30), 40)),
            ("zoom", abs(fractions(rank, 2)) + 0.6),
            *[("rotate", 15 * rng.integers(-30, 30), (1, 0), rng.random() < 0.5)] * int(rank > 1),
        ]
        for name, *arguments in calls:
            options = {"order": order, "mode": mode, "cval": -3} | ({"grid_mode": True} if name == "zoom" else {})
            results = [getattr(module, name)(x, *arguments, **options) for module in (our_scipy, scipy.ndimage)]
            assert_close(*results, f"{name} {x.shape} {arguments} {options}", order > 0)


@pytest.mark.parametrize("mode", ["constant", "mirror", "reflect", "wrap", "grid-wrap"])
@pytest.mark.parametrize("order", [0, 1, 3])
def test_a_position_that_is_nan_gets_cval(mode, order):
    x, options = np.arange(20.0), {"order": order, "mode": mode, "cval": -3}
    assert_close(*[module.map_coordinates(x, [[np.nan, 2]], **options) for module in (our_scipy, scipy.ndimage)], mode)


def test_results_are_in_c_order():
    x = np.asfortranarray(noise(np.random.default_rng(0), (9, 8, 3), "uint8"))
    results = [zoom(x, 2), our_scipy.rotate(x, 30), our_scipy.shift(x, 0.5, order=0), our_skimage.resize(x, (5, 4))]
    assert all(result.flags.c_contiguous for result in results)


def test_other_forms_of_a_matrix_and_more_axes_work():
    x = noise(np.random.default_rng(0), (4, 5, 6, 7), "float64")
    for matrix in ([1, 0.5, 0.7, 2], np.eye(4, 5) + 0.1, np.r_[np.eye(4, 5) + 0.1, np.eye(5)[4:]]):
        assert_close(
            *[module.affine_transform(x, matrix, order=2, mode="mirror") for module in (our_scipy, scipy.ndimage)],
            matrix,
        )
    assert_close(
        *[module.affine_transform(x[0, 0], [[0.5], [1]], 0, (6,), order=1) for module in (our_scipy, scipy.ndimage)],
        "line",
    )


def test_the_last_sample_is_never_lost():
    assert scipy.ndimage.zoom(np.ones(8), 26 / 8)[-1] == 0
    np.testing.assert_allclose(zoom(np.ones(8), 26 / 8), 1)


def test_halves_round_away_from_zero_and_other_types_work():
    x = np.array([0, 1, 4, -5, 2], np.int8)
    np.testing.assert_array_equal(zoom(x, 9 / 5, order=1), scipy.ndimage.zoom(x, 9 / 5, order=1), strict=True)
    for other, order in ((x + 1j * x[::-1], 3), (x > 0, 0), (x > 0, 1), (x.astype(">f8"), 2), (x.tolist(), 1)):
        assert_close(zoom(other, 9 / 5, order=order), scipy.ndimage.zoom(other, 9 / 5, order=order), other)
    out = np.zeros(9, np.float32)
    assert zoom(x, 1.8, out, 1) is out and out[1] == 0.5
    assert zoom(np.zeros((0, 3)), 2).shape == (0, 6)


@pytest.mark.parametrize(
    "options", [{"order": 6}, {"mode": "edge"}, {"zoom": (1, 2)}, {"zoom": -1}, {"output": np.zeros(3)}], ids=str
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        zoom(np.zeros(4), **{"zoom": 2} | options)


@pytest.mark.parametrize("mode", ["constant", "edge", "symmetric", "reflect", "wrap"])
@pytest.mark.parametrize("order", [None, 0, 2, 3, 5])
def test_resize_is_scikit_images(mode, order):
    rng = np.random.default_rng([order or 9, len(mode)])
    for _ in range(8 * ROUNDS):
        shape, size = random_lengths(rng, rng.integers(1, 4))
        x = noise(rng, shape + [3] * (order is None and rng.random() < 0.4), rng.choice([*TYPES, "float16"]))
        options = {"order": order, "mode": mode, "cval": rng.choice([0, 0, 2]), "clip": rng.random() < 0.7}
        options["preserve_range"] = rng.random() < 0.5
        if x.dtype.kind == "f" or order != 0:
            options["anti_aliasing"] = [None, None, True, False][rng.integers(4)]
            options["anti_aliasing_sigma"] = [None, None, 0.8][rng.integers(3)]
        # Whether its result reaches cval, which decides how it clips, is up to rounding.
        options["clip"] &= mode != "constant" or (options["cval"] == 0 and x.dtype != np.uint8)
        scale = max(np.abs(x.astype(float)).max(), 1) if options["preserve_range"] and order != 0 else 1
        theirs = skimage.transform.resize(x, size, **options)
        assert_close(our_skimage.resize(x, size, **options), theirs, f"{x.shape} {x.dtype} {size} {options}", scale)


@pytest.mark.parametrize(("scale", "channel_axis"), [(0.4, None), (1.7, 0), ((0.5, 2), -1), (0.01, 1)])
def test_rescale_is_scikit_images(scale, channel_axis):
    x = noise(np.random.default_rng(0), (9, 21, 14), "uint8")
    for image in (x, x > 99):
        results = [
            module.rescale(image, scale, channel_axis=channel_axis) for module in (our_skimage, skimage.transform)
        ]
        assert_close(*results, image.dtype)


def test_the_signatures_are_the_originals():
    pairs = [
        (getattr(our_scipy, n), getattr(scipy.ndimage, n, None) or getattr(scipy.signal, n)) for n in our_scipy.__all__
    ] + [(getattr(our_skimage, n), getattr(skimage.transform, n)) for n in our_skimage.__all__]
    for pair in pairs:
        ours, theirs = ([(p.name, p.kind, p.default) for p in inspect.signature(f).parameters.values()] for f in pair)
        assert ours == theirs


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", range(2, 6))
def test_a_long_axis_is_zoomed_without_a_table(mode, order, monkeypatch):
    calls, convolve = [], _ndimage.convolve
    monkeypatch.setattr(_ndimage, "convolve", lambda *arguments: calls.append(1) or convolve(*arguments))
    rng = np.random.default_rng([order, len(mode), 3])
    cases = [((9000,), 1.37), ((9000,), 0.4), ((40,), 60), ((3000, 14), (1.2, 1)), ((15, 4000), (0.7, 0.9))]
    for (shape, factors), dtype in zip(cases, rng.permutation(TYPES[1:]), strict=True):
        x, is_bounded = noise(rng, shape, dtype), mode in ("constant", "wrap")
        options = {"order": order, "mode": mode, "cval": 1, "grid_mode": not is_bounded and rng.random() < 0.7}
        theirs = scipy.ndimage.zoom(x, factors, **options | {"mode": "mirror" if is_bounded else mode})
        assert_close(zoom(x, factors, **options), theirs, f"{shape} {dtype} {options}")
    assert len(calls) == len(cases)


def test_a_very_long_signal_keeps_its_precision():
    x = noise(np.random.default_rng(0), (500_000,), "float32")
    assert_close(zoom(x, 1.37), scipy.ndimage.zoom(x, 1.37, mode="mirror"), "")


def test_nearest_takes_any_axis_order():
    x = noise(np.random.default_rng(0), (9, 14, 11), "int16")
    for view in (x.T, x.transpose(1, 2, 0), x[::-1, :, ::2]):
        ours = zoom(view, 1.6, order=0, mode="nearest")
        assert ours.flags.c_contiguous and np.array_equal(ours, scipy.ndimage.zoom(view, 1.6, order=0, mode="nearest"))
