"""The drop-ins for OpenCV's warps, against OpenCV where it is precise and against `fr.warp` where it rounds."""

import cv2
import numpy as np
import pytest
from patching import any_size  # noqa: F401
from samples import ROUNDS, assert_within, noise

import fastresample as fr
import fastresample.compat
from fastresample.compat import cv2 as ours

TURN = np.array([[0.83, 0.31, -3.3], [-0.29, 0.9, 6.1]])


def random_calls(rng, method):
    matrix = np.eye(3) + rng.normal(0, 1, (3, 3)) * [[0.2, 0.2, 5], [0.2, 0.2, 5], [1e-3, 1e-3, 0]]
    size, flags = tuple(rng.integers(1, 60, 2).tolist()), method | int(rng.choice([0, cv2.WARP_INVERSE_MAP]))
    maps = rng.uniform(-9, 60, (2, *size)).astype(np.float32)
    yield "warpAffine", (matrix[:2], size, None, flags)
    yield "warpPerspective", (matrix, size, None, flags)
    yield "remap", (*maps, method)
    yield "remap", (np.dstack(maps), None, method | cv2.WARP_RELATIVE_MAP * (method != cv2.INTER_CUBIC))


# Far out, its cubic stops repeating the image.
@pytest.mark.parametrize(("method", "border"), [*((cv2.INTER_LINEAR, k) for k in range(5)), (2, 0), (2, 1), (3, 0)])
def test_they_are_within_a_level_where_opencv_is_precise(method, border):
    rng = np.random.default_rng([method, border])
    for _ in range(6 * ROUNDS):
        x = noise(rng, (*rng.integers(2, 50, 2), rng.choice([1, 3, 4])), rng.choice(["uint8", "uint16", "float32"]))
        options = {"borderMode": border, "borderValue": [0, 77.6, (1, 300, -2)][rng.integers(3)]}
        x, scale = (x >> 4, 1) if x.dtype == np.uint16 else (x, 1 if x.dtype == np.uint8 else 1e-4 * 300)
        for name, arguments in random_calls(rng, method):
            results = [getattr(module, name)(x, *arguments, **options) for module in (ours, cv2)]
            assert_within(*results, scale, (name, x.shape, x.dtype, arguments[-1], options))


def test_nearest_takes_opencvs_samples():
    rng = np.random.default_rng(0)
    x, halves = noise(rng, (40, 50, 3), "uint8"), rng.integers(-4, 90, (2, 30, 30)).astype(np.float32) / 2
    np.testing.assert_array_equal(ours.remap(x, *halves, 0), cv2.remap(x, *halves, 0))
    for name, arguments in random_calls(rng, cv2.INTER_NEAREST):
        assert (getattr(ours, name)(x, *arguments) != getattr(cv2, name)(x, *arguments)).mean() < 0.002


@pytest.mark.parametrize(
    ("dtype", "channels", "flag", "method"), [("f8", 1, 1, "linear"), ("u1", 2, 1, "linear"), ("u1", 3, 4, "lanczos4")]
)
def test_they_give_the_precise_value_where_opencv_rounds_positions(dtype, channels, flag, method):
    x = noise(np.random.default_rng(0), (40, 50, channels), "uint8").astype(dtype).squeeze()
    result, theirs = (module.warpAffine(x, TURN, (45, 37), flags=flag | 16) for module in (ours, cv2))
    np.testing.assert_array_equal(result, fr.warp(x, TURN[::-1, [1, 0, 2]], (37, 45), method, antialias=False))
    assert 1 < np.abs(result - theirs.astype(float)).max() < 12


def test_odd_arguments_mean_what_they_do_to_opencv():
    x, dst = noise(np.random.default_rng(0), (20, 30, 1), "uint8"), np.zeros((20, 30, 1), np.uint8)
    assert ours.warpAffine(x, TURN, (0, 0), dst) is dst
    assert_within(dst[..., 0], cv2.warpAffine(x, TURN, (0, 0)), 1, "the source's size")
    np.testing.assert_array_equal(
        ours.warpAffine(x, np.zeros((2, 3)), (3, 2)), cv2.warpAffine(x, np.zeros((2, 3)), (3, 2))
    )
    behind = np.array([[-1, 0, 0], [0, -1, 0], [-0.6, 0, 1]])
    assert_within(*[module.warpPerspective(x, behind, (30, 4), flags=17) for module in (ours, cv2)], 1, "no horizon")
    fixed = cv2.convertMaps(*np.random.default_rng(0).uniform(0, 19, (2, 9, 9)).astype("f4"), cv2.CV_16SC2)
    assert_within(ours.remap(x, *fixed, 1), cv2.remap(x, *fixed, 1), 1, "fixed point")
    assert all(getattr(ours, name) == getattr(cv2, name) for name in ours.__all__ if name.isupper())
    for arguments, message in (((TURN[0], (3, 3)), "M has shape"), ((TURN, (3, 3), None, 1, 5), "borderMode")):
        with pytest.raises(ValueError, match=message):
            ours.warpAffine(x, *arguments)


@pytest.mark.usefixtures("any_size")
def test_patch_serves_only_the_calls_that_opencv_makes_precisely(monkeypatch):
    rng, served, options = np.random.default_rng(0), [], ours._WarpCall._options
    x = noise(rng, (40, 50, 3), "uint8")
    cases = [(x, 1, True), (x, 2, True), (x, 0, False), (x, 4, False), (x[..., :2].copy(), 1, False), (x / 1, 1, False)]
    calls = [(image, *call, method, is_ours) for image, method, is_ours in cases for call in random_calls(rng, method)]
    expected = [getattr(cv2, name)(image, *arguments) for image, name, arguments, *_ in calls]
    with fastresample.compat.patch("opencv"):
        monkeypatch.setattr(ours._WarpCall, "_options", lambda *given: served.append(1) or options(*given))
        for (image, name, arguments, method, is_ours), original in zip(calls, expected, strict=True):
            served.clear()
            is_ours = is_ours and not (name == "warpPerspective" and method == cv2.INTER_LINEAR)
            assert_within(getattr(cv2, name)(image, *arguments), original, is_ours, name)
            assert bool(served) == is_ours
        transparent = cv2.warpAffine(x, TURN, (50, 40), x.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    np.testing.assert_array_equal(
        transparent, cv2.warpAffine(x, TURN, (50, 40), x.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    )


@pytest.mark.parametrize("order", [(1, 0, 2), (2, 1, 0), (2, 0, 1)])
@pytest.mark.usefixtures("any_size")
def test_opencv_can_draw_on_the_result_of_any_layout(order):
    rng = np.random.default_rng(0)
    x = noise(rng, (40, 50, 3), "uint8").transpose(order).copy().transpose(np.argsort(order))
    for image in (x, x[..., 0]):
        for name, arguments in [*random_calls(rng, cv2.INTER_LINEAR), ("resize", ((31, 22),))]:
            with fastresample.compat.patch("opencv"):
                results = [getattr(module, name)(image, *arguments) for module in (ours, cv2)]
            for result in results:
                assert result.flags.c_contiguous
                assert_within(result, getattr(cv2, name)(image, *arguments), 1, name)
                cv2.rectangle(result, (0, 0), (3, 3), 255)


@pytest.mark.parametrize(("method", "border"), [*((cv2.INTER_LINEAR, k) for k in range(5)), (2, 0), (2, 1)])
@pytest.mark.usefixtures("any_size")
def test_patch_gives_opencvs_values_at_wild_positions(method, border):
    rng, calls = np.random.default_rng(0), []
    for dtype in ("uint8", "float32"):
        x = noise(rng, (20, 30, 3), "uint8").astype(dtype)
        for wild in (np.nan, np.inf, -np.inf, 3e9, -1e30):
            maps = rng.uniform(0, 19, (2, 6, 40)).astype(np.float32)
            maps[rng.random(maps.shape) < 0.2] = wild
            calls += [("remap", x, *maps, method), ("remap", x, np.dstack(maps), None, method)]
        calls += [("warpAffine", x, np.array([[1.3, 0, 1e8 + 0.4], [0, 1, 0]]), (9, 8), None, method | 16)]
        for matrix in ([[1, 0, 0], [0, 1, 0], [-0.25, 0, 1]], [[2, 1, 1], [1, 2, -1], [1, 0, 1]]):
            calls += [("warpPerspective", x, np.array(matrix, float), (9, 8), None, method | 16)]

    def results():
        return [getattr(cv2, name)(*arguments, borderMode=border, borderValue=(7, 8, 9)) for name, *arguments in calls]

    with fastresample.compat.patch("opencv"):
        patched = results()
    for result, expected in zip(patched, results(), strict=True):
        np.testing.assert_array_equal(result, expected)
