"""`patch("scipy")` and `patch("skimage")`: unedited code gets the originals' results."""

import pickle
import sys
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from unittest import mock

import numpy as np
import pytest
import scipy.ndimage as ndi
import scipy.signal
import skimage.transform
from test_compat_patch import assert_runs_silently, outcome

from fastresample.compat import _ndimage, _signal, patch

RNG = np.random.default_rng(0)
IMAGE, VOLUME = RNG.random((300, 280), np.float32), RNG.random((40, 48, 44))
BYTES, AUDIO = (IMAGE * 255).astype(np.uint8), RNG.random(500_000, np.float32)
GAPPY, GRID = np.where(IMAGE > 0.9999, np.nan, IMAGE), np.indices(IMAGE.shape) * 0.9

SERVED = {
    "zoom": lambda: ndi.zoom(VOLUME, (1.5, 0.75, 1), mode="nearest"),
    "zoom of labels": lambda: ndi.zoom(BYTES.astype(int), 2, order=0, mode="nearest"),
    "zoom of a signal": lambda: ndi.zoom(AUDIO, 0.7, mode="mirror"),
    "shift": lambda: ndi.shift(IMAGE, (2.3, -4)),
    "rotate": lambda: ndi.rotate(np.dstack([BYTES] * 3), 17, order=1),
    "affine_transform": lambda: ndi.affine_transform(IMAGE, [[0.91, 0.1234], [-0.1077, 0.9]]),
    "map_coordinates": lambda: ndi.map_coordinates(input=IMAGE, coordinates=list(GRID - 3), order=1),
    "upfirdn": lambda: scipy.signal.upfirdn(np.ones(64) / 32, AUDIO, 2, 3, mode="line"),
    "resample_poly": lambda: scipy.signal.resample_poly(AUDIO, 16_000, 44_100),
    # This goes to SciPy, whose call of `upfirdn` we then serve.
    "overflowing background": lambda: scipy.signal.resample_poly(BYTES.repeat(9), 2, 3, padtype="maximum"),
    "resize": lambda: skimage.transform.resize(BYTES, (200, 190)),
    "rescale": lambda: skimage.transform.rescale(np.dstack([IMAGE] * 3), 1.3, 3, channel_axis=-1),
}
# The drop-ins would answer most of these differently.
LEFT = {
    "small": lambda: ndi.zoom(IMAGE[:40, :40], 2),
    "few points": lambda: ndi.map_coordinates(IMAGE, GRID[:, :2], order=1),
    "short signal": lambda: scipy.signal.resample_poly(AUDIO[:3000], 1, 3),
    "mostly outside": lambda: ndi.shift(IMAGE, 250.5, order=1),
    "last sample outside": lambda: ndi.zoom(IMAGE, (next(m for m in range(301, 999) if 299 / m * m > 299) + 1) / 300),
    "shift just outside": lambda: ndi.shift(IMAGE, 1e-10, order=1),
    "matrix just outside": lambda: ndi.affine_transform(IMAGE, [0.3, 1], (-0.9, 0), order=1),
    "position just outside": lambda: ndi.map_coordinates(IMAGE, GRID - 1e-12, order=1),
    "NaN": lambda: ndi.zoom(GAPPY, 2, mode="mirror"),
    "NaN in a signal": lambda: scipy.signal.resample_poly(np.r_[AUDIO, np.nan, AUDIO], 2, 3),
    "short axis": lambda: ndi.zoom(np.dstack([IMAGE] * 3), (1, 1, 2), mode="reflect"),
    "short padding": lambda: ndi.shift(IMAGE, 20.5, order=5, mode="nearest"),
    "cval out of range": lambda: ndi.zoom(BYTES, 2, mode="grid-constant", cval=-3, grid_mode=True),
    "blurred integers": lambda: skimage.transform.resize(BYTES, (250, 250), 0, anti_aliasing=True),
    "an iterator": lambda: ndi.zoom(IMAGE[:50], iter([2, 1])),
    "float16": lambda: ndi.zoom(IMAGE.astype(np.float16), 2),
    "a bad mode": lambda: ndi.zoom(IMAGE, 2, mode="edge"),
    "a bad axis": lambda: scipy.signal.resample_poly(AUDIO, 2, 3, 1),
}


@contextmanager
def served(*names):
    """Patches, and gives a list that gets an entry for each job that a drop-in finishes."""
    calls = []

    def spy(owner, name):
        function = getattr(owner, name)
        return mock.patch.object(owner, name, lambda *arguments: (function(*arguments), calls.append(name))[0])

    with patch(*names), spy(_ndimage.Interpolation, "fill"), spy(_signal, "convolve"):
        yield calls


@pytest.mark.parametrize("name", SERVED)
def test_large_calls_are_served(name):
    expected = SERVED[name]()
    with served("skimage" if name in ("resize", "rescale") else "scipy") as calls:
        result = SERVED[name]()
    assert calls and result.dtype == expected.dtype
    tolerance = {"B": 1, "f": 2e-5, "d": 1e-6}.get(expected.dtype.char, 0)
    np.testing.assert_allclose(result, expected.astype(float), 0, tolerance)


@pytest.mark.parametrize("name", LEFT)
def test_other_calls_go_to_the_original(name):
    expected = outcome(LEFT[name])
    with served("skimage" if name == "blurred integers" else "scipy") as calls:
        np.testing.assert_array_equal(outcome(LEFT[name]), expected)
    assert not calls


def module(monkeypatch, name, source):
    monkeypatch.setitem(sys.modules, name, made := ModuleType(name))
    exec(source, vars(made))
    return made


def test_names_that_were_imported_are_patched_and_restored(monkeypatch):
    original, source = ndi.zoom, "from scipy.ndimage import zoom as scale"
    early = module(monkeypatch, "early", source)
    with patch("scipy"):
        late = module(monkeypatch, "late", source)
        assert early.scale is late.scale is ndi.zoom is not original
        for function in (original, ndi.zoom):
            assert pickle.loads(pickle.dumps(partial(function, zoom=2))).func is function
    assert early.scale is late.scale is ndi.zoom is original


def test_a_scan_is_resampled_as_nnunet_does_it(monkeypatch):
    """Thick slices get a spline in their plane and the nearest slice across it. Each label is resized as a mask."""
    source = """if True:
        import numpy as np
        from scipy.ndimage import map_coordinates
        from skimage.transform import resize

        def resample(scan, labels, shape):
            planes = np.stack([resize(plane, shape[1:], 3, mode="edge", anti_aliasing=False) for plane in scan])
            centres = np.indices(shape, float)
            centres[0] = (centres[0] + 0.5) * len(scan) / shape[0] - 0.5
            masks = [resize((labels == k) * 1.0, shape, 1, mode="edge", anti_aliasing=False) for k in range(3)]
            return map_coordinates(planes, centres, order=0, mode="nearest"), np.stack(masks)
    """
    scan = RNG.random((12, 150, 160))
    call = partial(module(monkeypatch, "planner", source).resample, scan, (3 * scan).astype(int), (30, 170, 180))
    expected = call()
    with served("scipy", "skimage") as calls:
        results = call()
    assert len(calls) == len(scan) + 3 + 1
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(result, wanted, 0, 1e-6)


def test_with_no_names_only_imported_libraries_are_added():
    assert_runs_silently("""
        import sys
        from fastresample.compat import _ndimage, _signal, patch
        with patch():
            assert hasattr(sys.modules["PIL.Image"].Image.resize, "__wrapped__") and "scipy" not in sys.modules
        from scipy.ndimage import zoom
        with patch():
            assert zoom.__wrapped__ is sys.modules["scipy.ndimage._interpolation"].zoom and "skimage" not in sys.modules
        assert not hasattr(zoom, "__wrapped__")
    """)
