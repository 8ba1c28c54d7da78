"""The drop-ins for `scipy.signal`, against the originals."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.signal
from samples import ROUNDS

from fastresample._cpu import polyphase
from fastresample.compat.scipy import resample_poly, upfirdn

MODES = ["constant", "wrap", "edge", "smooth", "symmetric", "reflect", "antisymmetric", "antireflect", "line"]
TYPES = ["float32", "float64", "complex64", "complex128", "int16", "int64"]


def signal(rng, shape, dtype):
    x = rng.normal(0, 50, shape)
    return (x + 50j * rng.normal(size=shape) if "complex" in dtype else x).astype(dtype)


def random_call(rng):
    x = signal(rng, rng.integers(2, 24, rng.integers(1, 4)), rng.choice(TYPES))
    return x.T if rng.random() < 0.3 else x, *rng.integers(1, 9, 2).tolist(), int(rng.integers(-x.ndim, x.ndim))


def assert_same(name, *arguments):
    ours, theirs = globals()[name](*arguments), getattr(scipy.signal, name)(*arguments)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    tolerance = 1e-5 if theirs.dtype.char in "fF" else 1e-12
    np.testing.assert_allclose(ours, theirs, 0, tolerance * np.abs(theirs).max(initial=100))


@pytest.mark.parametrize("mode", MODES)
def test_upfirdn_is_scipys(mode):
    rng = np.random.default_rng(MODES.index(mode))
    for _ in range(60 * ROUNDS):
        h = signal(rng, rng.choice([1, 2, 7, 60]), rng.choice(TYPES))
        assert_same("upfirdn", h, *random_call(rng), mode, rng.choice([0, 2.5]))


@pytest.mark.parametrize("padtype", [*MODES, "mean", "median", "minimum", "maximum"])
def test_resample_poly_is_scipys(padtype):
    rng = np.random.default_rng(len(padtype))
    windows = [("kaiser", 5.0), 8.6, "hann", "hamming", "blackman", "bartlett", "boxcar", ("tukey", 0.3), [1, 2, 1]]
    for window in [*windows, rng.random(12), rng.random(31).astype("float32")] * 4 * ROUNDS:
        assert_same("resample_poly", *random_call(rng), window, padtype, 3 if padtype == "constant" else None)


@pytest.mark.parametrize(("up", "down"), [(160, 441), (3, 1), (1, 50)])
@pytest.mark.parametrize(("shape", "axis"), [((100_001,), 0), ((100_001, 2), 0), ((2, 100_001), 1)])
def test_long_signals_share_one_table(up, down, shape, axis, monkeypatch):
    made, job = [], polyphase.Polyphase
    monkeypatch.setattr(polyphase, "Polyphase", lambda *arguments: made.append(1) or job(*arguments))
    assert_same("resample_poly", signal(np.random.default_rng(0), shape, "float32"), up, down, axis)
    assert made


def test_empty_signals_give_empty_results():
    assert_same("resample_poly", np.zeros(0), 3, 2)
    assert_same("resample_poly", np.zeros((0, 5)), 3, 2, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: upfirdn([], x), "one or more taps"),
        (lambda x: upfirdn([1], x, 0), "up=0"),
        (lambda x: upfirdn([1], x, axis=1), "axis=1"),
        (lambda x: upfirdn([1], x, mode="mean"), "mode='mean'"),
        (lambda x: resample_poly(x, 1.5, 2), "whole numbers"),
        (lambda x: resample_poly(x, 1, 70_000), "at most 65536"),
        (lambda x: upfirdn([1], x, 70_000), "at most 65536"),
        (lambda x: resample_poly(x, 1, 2, padtype="mirror"), "padtype='mirror'"),
        (lambda x: resample_poly(x, 1, 2, padtype="edge", cval=1), "no effect"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.ones(9))


def test_scipy_is_needed_only_for_rare_windows():
    program = """if True:
        import sys
        sys.modules["scipy"] = None
        from fastresample.compat.scipy import resample_poly
        print(resample_poly([1.0] * 99, 2, 3)[30].round(2))
        resample_poly([1.0] * 99, 2, 3, window="parzen")
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert done.stdout == "1.0\n" and "ValueError: window='parzen' needs SciPy" in done.stderr


def test_scipys_own_tests_pass(tmp_path):
    """They run from the installed package, with our functions in place of its own."""
    program = """if True:
        import sys, pytest, scipy.signal
        from scipy._lib._array_api import xp_capabilities_table as table
        from fastresample.compat import scipy as ours
        for name in ("upfirdn", "resample_poly"):
            table[getattr(ours, name)] = table[getattr(scipy.signal, name)]
            setattr(scipy.signal, name, getattr(ours, name))
        files = ["scipy.signal.tests.test_upfirdn", "scipy.signal.tests.test_signaltools"]
        chosen = "TestUpfirdn and not extensions or "
        chosen += "TestResample and (basic or mutable or output or poly or correlate1d or gh_15620)"
        sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "--pyargs", *files, "-k", chosen]))
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=600, cwd=tmp_path)
    print(done.stdout.splitlines()[-1:])
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
