"""Alpha, linear light and no-data against float64."""

import numpy as np
import pytest
import reference
from samples import AVERAGING, INTEGERS, assert_accurate, assert_same_bytes, noise, random_geometry

import fastresample as fr

PICTURE_TYPES = ["uint8", "uint16", "float32", "float64"]


def full_scale(dtype):
    return np.iinfo(dtype).max if dtype in INTEGERS else 1.0


def cases(method, channels=None):
    """Random geometries that change something: each shape, its keywords and its matrices."""
    rng = np.random.default_rng(AVERAGING.index(method))
    for _ in range(12):
        shape, options = random_geometry(rng, method, longest=40, channels=channels and int(rng.choice(channels)))
        if options["size"] != tuple(shape[axis] for axis in options["axes"]):
            yield rng, shape, options, reference.matrices(shape, **options)


def picture(rng, shape, dtype):
    """Noise in which a tenth of the values are 0, a tenth near it and a tenth full."""
    values = rng.random(shape) * rng.choice([0, 0.02, 1e9, 1], shape, p=[0.1, 0.1, 0.1, 0.7])
    return (np.minimum(values, 1) * full_scale(dtype)).astype(dtype)


@pytest.mark.parametrize("linear_light", [False, True])
@pytest.mark.parametrize("method", AVERAGING)
def test_straight_alpha_weighs_colours_by_opacity(method, linear_light):
    for rng, shape, options, matrices in cases(method, channels=[2, 4, 5]):
        for dtype in PICTURE_TYPES:
            x, full = picture(rng, shape, dtype), full_scale(dtype)
            result = fr.resize(x, alpha="straight", linear_light=linear_light, **options)
            exact = reference.apply(matrices, reference.premultiplied(x, full, linear_light))
            opacity, case = exact[..., -1:], (shape, dtype, options)
            assert_accurate(result[..., -1:], opacity * full, x, case)

            visible = result[..., -1] > 0
            assert not result[~visible, :-1].any(), case
            opacity = opacity[visible]
            colour = exact[visible, :-1] / opacity
            colour = (reference.from_light(colour) if linear_light else colour) * full
            if dtype in INTEGERS:
                error, allowed = np.abs(result[visible, :-1] - np.clip(colour, 0, full)), 0.6
            else:
                # Where ringing leaves almost no opacity, the colour is far outside 0 to 1.
                error = np.abs(result[visible, :-1] - colour) / np.maximum(np.abs(colour), 1)
                allowed = 2e-6 if dtype == "float32" else 1e-11
            assert (error * np.minimum(opacity, 1) <= allowed).all(), case


@pytest.mark.parametrize("method", AVERAGING)
def test_a_flat_colour_stays_flat_under_any_opacity(method):
    for rng, shape, options, _ in cases(method, channels=[4]):
        for dtype in ("uint8", "uint16"):
            x, colour = picture(rng, shape, dtype), np.array([1, full_scale(dtype), noise(rng, (), dtype)], dtype)
            x[..., :3] = colour
            result = fr.resize(x, alpha="straight", **options)
            assert (result[result[..., 3] > 0, :3] == colour).all(), (shape, dtype, options)


def test_channels_are_independent_unless_alpha_is_straight():
    x = noise(np.random.default_rng(0), (9, 11, 4), "uint8")
    for alpha in (None, "premultiplied"):
        assert_accurate(fr.resize(x, (5, 20), alpha=alpha), reference.resize(x, (5, 20)), x)


def test_opacity_is_the_last_entry_of_axis_c():
    x = noise(np.random.default_rng(0), (2, 9, 11, 4), "uint8")
    planar = fr.resize(x.transpose(0, 3, 1, 2).copy(), (5, 20), axes="NCHW", alpha="straight")
    assert_same_bytes(planar.transpose(0, 2, 3, 1), fr.resize(x, (5, 20), axes="NHWC", alpha="straight"))


@pytest.mark.parametrize("method", AVERAGING)
def test_linear_light_averages_light(method):
    for rng, shape, options, matrices in cases(method):
        for dtype in [*PICTURE_TYPES, "float16"]:
            x, full = picture(rng, shape, dtype), full_scale(dtype)
            exact = reference.from_light(reference.apply(matrices, reference.to_light(x.astype(float) / full))) * full
            assert_accurate(fr.resize(x, linear_light=True, **options), exact, x, (shape, options))


def test_a_checkerboard_shrinks_to_the_grey_of_half_the_light():
    board = (np.indices((16, 16)).sum(axis=0) % 2 * 255).astype(np.uint8)
    assert (fr.resize(board, (4, 4), "area", linear_light=True) == 188).all()
    rgba = np.dstack([board, board, board, np.full_like(board, 100)])
    assert (fr.resize(rgba, (4, 4), "area", linear_light=True, alpha="straight") == [188, 188, 188, 100]).all()


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_every_flat_level_survives_linear_light(dtype):
    levels = np.arange(full_scale(dtype) + 1, dtype=dtype)[:, None]
    assert (fr.resize(np.tile(levels, 7), 3, "lanczos3", axes=1, linear_light=True) == levels).all()


@pytest.mark.parametrize("method", AVERAGING)
def test_missing_samples_get_no_weight(method):
    sentinels = [("float32", np.nan), ("float32", -9999), ("float64", -np.inf), ("float16", np.nan)]
    sentinels += [("int16", -9999), ("uint16", 0), ("uint8", 255), ("int32", -(2**31))]
    for rng, shape, options, matrices in cases(method):
        for dtype, nodata in sentinels:
            x = noise(rng, shape, dtype)
            x[rng.random(shape) < rng.choice([0.01, 0.3, 0.6])] = nodata
            present = ~np.isclose(x.astype(float), nodata, 0, 0, equal_nan=True)
            values, case = np.where(present, x.astype(float), 0), (shape, dtype, nodata, options)
            weight = reference.apply(matrices, present * 1.0)
            result = fr.resize(x, nodata=nodata, **options)
            valid = ~np.isclose(result.astype(float), nodata, 0, 0, equal_nan=True)
            np.testing.assert_array_equal(valid, weight >= 0.5 - 1e-6, str(case))

            exact = reference.apply(matrices, values)[valid] / weight[valid]
            if dtype in INTEGERS:
                near_sentinel = np.abs(np.clip(exact, np.iinfo(dtype).min, np.iinfo(dtype).max) - nodata) < 1
                assert (np.abs(result[valid][near_sentinel] - float(nodata)) == 1).all(), case
                exact[near_sentinel] = result[valid][near_sentinel]
            assert_accurate(result[valid], exact, values.astype(x.dtype), case)


def test_scattered_missing_samples_do_not_spread():
    x = np.where(np.random.default_rng(0).random((200, 200)) < 0.01, np.nan, 5).astype(np.float32)
    assert np.isnan(fr.resize(x, (50, 50), "cubic")).mean() > 0.5
    np.testing.assert_allclose(fr.resize(x, (50, 50), "cubic", nodata=np.nan), 5, rtol=2e-6)


@pytest.mark.parametrize(("dtype", "step"), [("int16", 1), ("float32", 2**-17), ("float16", 2**-4)])
def test_a_valid_result_never_reads_as_missing(dtype, step):
    assert abs(fr.resize(np.array([99, 101], dtype), 1, nodata=100).item() - 100) == step


def test_half_of_the_weight_is_enough():
    assert fr.resize(np.array([8, 0, 0, 0], np.uint8), 2, "area", nodata=0).tolist() == [8, 0]
    assert fr.resize(np.array([8, 0, 0], np.uint8), 1, "area", nodata=0).tolist() == [0]


def test_a_decimal_sentinel_matches_as_the_array_stores_it():
    x = np.array([-9999.9, 3, -9999.9, -9999.9], np.float32)
    assert_same_bytes(fr.resize(x, 2, "area", nodata=-9999.9), x[1:3])
