"""A bad call raises an error that names its cause, and writes nothing."""

from dataclasses import replace

import numpy as np
import pytest
from samples import assert_same_bytes, noise

import fastresample as fr
from fastresample import _cpu
from fastresample._arrays import wrap, wrap_out
from fastresample._core.operation import WholeTask
from fastresample._run import executor
from fastresample.plan import Alpha, Fir, Pass, Resample, Select, Taps

NAN, INF = float("nan"), float("inf")


def assert_refused(call, out, error, words):
    """Twice, since the first call may leave a job in the cache."""
    before = out.copy()
    for _ in range(2):
        with pytest.raises(error, match=words):
            call()
    assert_same_bytes(out, before)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"size": None}, ValueError, "give size=.*or scale="),
        ({"scale": 0.5}, ValueError, "both given"),
        ({"size": (0, 5)}, ValueError, r"size=\(0, 5\).*from 1"),
        ({"size": (4, -5)}, ValueError, r"size=\(4, -5\).*from 1"),
        ({"size": (4.0, 5.0)}, TypeError, "size=.*integers.*scale="),
        ({"size": "4x5"}, TypeError, "size='4x5'"),
        ({"size": ()}, ValueError, "size has 0 lengths"),
        ({"size": 4}, ValueError, "name the axes"),
        ({"size": (4, 5, 3, 2)}, ValueError, r"size has 4 lengths but x has shape \(8, 10, 3\)"),
        ({"size": None, "scale": 0}, ValueError, "scale=0 must be positive"),
        ({"size": None, "scale": NAN}, ValueError, "scale=nan"),
        ({"size": None, "scale": "half"}, TypeError, "scale='half'"),
        ({"size": None, "scale": (0.5, 0.5), "axes": 0}, ValueError, "scale has 2 factors"),
        ({"method": "sinc"}, ValueError, "method='sinc'.*lanczos3"),
        ({"method": 2}, TypeError, "method=2.*linear"),
        ({"method": "linear-exact"}, ValueError, "method='linear-exact'"),
        ({"like": "paint"}, ValueError, "like='paint'.*'opencv'"),
        ({"axes": (0, 3)}, ValueError, "from -3 to 2"),
        ({"axes": (1, -2)}, ValueError, "repeats an axis"),
        ({"axes": (0.5, 1)}, TypeError, "axes=.*integers"),
        ({"axes": "NCHW"}, ValueError, "4 letters"),
        ({"axes": "HXW"}, ValueError, "not a layout"),
        ({"axes": "DHW"}, ValueError, "names 3 axes"),
        ({"antialias": "no"}, TypeError, "antialias='no'"),
        ({"align_corners": "yes"}, TypeError, "align_corners='yes'"),
        ({"align_corners": True, "method": "area"}, ValueError, "align_corners.*area"),
        ({"align_corners": True, "method": "nearest"}, ValueError, "align_corners.*nearest"),
        ({"align_corners": True, "box": ((0, 4), (0, 4))}, ValueError, "align_corners.*box"),
        ({"box": (0, 0, 4, 4)}, ValueError, r"box=.*\(start, stop\) pair"),
        ({"box": (0, 4)}, ValueError, r"box has 0.*\(start, stop\) pair"),
        ({"box": ((0, 9), (0, 4))}, ValueError, "box.*stop <= 8"),
        ({"box": ((3, 3), (0, 4))}, ValueError, "box.*start < stop"),
        ({"window": np.s_[::2, :]}, ValueError, "step must be 1"),
        ({"window": np.s_[::0, :]}, ValueError, "step must be 1"),
        ({"window": np.s_[:2]}, ValueError, "window=.*each of the 2"),
        ({"window": np.s_[1, :]}, TypeError, "window.*slice"),
        ({"window": np.s_[0.5:2, :]}, TypeError, "window.*integers"),
        ({"alpha": True}, ValueError, "alpha=True.*'straight'"),
        ({"alpha": "straight", "size": (4, 5, 3)}, ValueError, "needs a channel axis"),
        ({"alpha": "straight", "nodata": 0}, ValueError, "alpha.*nodata"),
        ({"alpha": "premultiplied", "linear_light": True}, ValueError, "linear_light.*'straight'"),
        ({"linear_light": True, "nodata": 0}, ValueError, "linear_light.*nodata"),
        ({"nodata": -9999}, ValueError, "nodata=-9999 does not fit uint8"),
        ({"nodata": NAN}, ValueError, "nodata=nan does not fit uint8"),
        ({"nodata": 0.5}, ValueError, "nodata=0.5 does not fit"),
        ({"nodata": "none"}, TypeError, "nodata='none'"),
        ({"dtype": "pixel"}, TypeError, "dtype='pixel'.*uint8"),
        ({"dtype": complex}, TypeError, "complex128"),
        ({"dtype": "float32"}, TypeError, "out has type uint8.*float32"),
        ({"size": (5, 4)}, ValueError, r"out has shape \(4, 5, 3\).*\(5, 4, 3\)"),
        ({"threads": 0}, ValueError, "threads=0"),
        ({"threads": 1.5}, TypeError, "threads=1.5"),
        ({"backend": "abacus"}, ValueError, "abacus.*cpu"),
        ({"box": {"top": 1}}, TypeError, "box={'top': 1}"),
    ],
)
def test_a_bad_resize_argument(options, error, words):
    x, out = np.ones((8, 10, 3), np.uint8), np.full((4, 5, 3), 77, np.uint8)
    assert_refused(lambda: fr.resize(x, **{"size": (4, 5)} | options, out=out), out, error, words)


@pytest.mark.parametrize(
    ("x", "error", "words"),
    [
        (np.zeros((8, 8), bool), TypeError, "type bool.*nearest"),
        (np.zeros((8, 8), object), TypeError, "Python objects"),
        (np.zeros((0, 8)), ValueError, "axis 0 of x has length 0"),
        (np.zeros((3, 8, 8)), ValueError, 'axes="CHW"'),
        (np.zeros((2, 3, 8, 8)), ValueError, 'axes="NCHW"'),
        (np.float32(1), ValueError, r"shape \(\)"),
        (None, TypeError, "NoneType"),
        ("photo.png", TypeError, "x is a str.*open"),
    ],
)
def test_an_input_that_cannot_be_resized(x, error, words):
    with pytest.raises(error, match=words):
        fr.resize(x, (4, 4))


@pytest.mark.parametrize(("dtype", "nodata"), [("float32", 2**24 + 1), ("float16", -9999), ("float32", 1e39)])
def test_a_nodata_value_that_a_float_type_would_change(dtype, nodata):
    with pytest.raises(ValueError, match=f"does not fit {dtype}"):
        fr.resize(np.zeros((8, 8), dtype), (4, 4), nodata=nodata)


@pytest.mark.parametrize("call", [lambda x, out: fr.resize(x, (4, 4), out=out), lambda x, out: halve(x, out=out)])
def test_an_out_that_cannot_take_the_result(call):
    memory = noise(np.random.default_rng(0), (8, 16), "float32")
    x, apart = memory[:, :8], memory[:4, 8:12]
    expected = call(x, None)
    assert call(x, apart) is apart
    assert_same_bytes(apart, expected)

    read_only = apart.view()
    read_only.flags.writeable = False
    one_row = np.lib.stride_tricks.as_strided(apart, strides=(0, 4))
    for out, error, words in [
        (memory[:4, 7:11], ValueError, "out overlaps x"),
        (read_only, ValueError, "read-only"),
        (one_row, ValueError, "share memory"),
        (apart.tolist(), TypeError, "out is a list"),
    ]:
        assert_refused(lambda out=out: call(x, out), memory, error, words)


def halve(x, **options):
    return fr.upfirdn2d(x, **{"f": [0.5, 0.5], "down": 2} | options)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"f": []}, ValueError, "never empty"),
        ({"f": np.zeros((2, 0))}, ValueError, "never empty"),
        ({"f": ([1], [])}, ValueError, "never empty"),
        ({"f": np.ones((2, 2, 2))}, ValueError, r"f has shape \(2, 2, 2\)"),
        ({"f": 1.0}, ValueError, r"f has shape \(\)"),
        ({"f": [1j, 1]}, TypeError, "real numbers"),
        ({"f": [[1, 2], [3]]}, ValueError, "f has rows of different lengths"),
        ({"f": np.ones(9)}, ValueError, "gives 0 samples"),
        ({"up": 0}, ValueError, "up=0"),
        ({"down": (2, -1)}, ValueError, r"down=\(2, -1\)"),
        ({"up": 1.5}, TypeError, "up=1.5"),
        ({"padding": -4}, ValueError, "gives 0 samples"),
        ({"padding": (1, 1)}, ValueError, r"\(\(top, bottom\), \(left, right\)\)"),
        ({"padding": (1, 1, 1, 1)}, ValueError, r"\(\(top, bottom\), \(left, right\)\)"),
        ({"padding": "same"}, TypeError, "padding='same'"),
        ({"gain": "2"}, TypeError, "gain='2'"),
        ({"axes": 0}, ValueError, "works on 2 axes"),
        ({"down": 1}, ValueError, "out has shape"),
        ({"x": np.ones((8, 8), np.uint8)}, TypeError, "x has type uint8.*float32"),
        ({"x": np.ones((8, 8))}, TypeError, "out has type float32"),
    ],
)
def test_a_bad_upfirdn2d_argument(options, error, words):
    out = np.full((4, 4), 77, np.float32)
    assert_refused(lambda: halve(**{"x": np.ones((8, 8), np.float32)} | options, out=out), out, error, words)


class HandBuilt:
    """An operation that hands over a ready plan for a 2 x 2 result."""

    dtype = "float32"

    def __init__(self, plan):
        self.resolve = lambda source: WholeTask((2, 2), "float32", lambda: (None, plan))


def run_plan(plan, out):
    return executor.run(HandBuilt(plan), wrap(np.arange(8, dtype=np.float32).reshape(2, 4)), wrap_out(out), None, None)


def indices(*values, dtype=np.int32):
    return np.array(values, dtype)


PAIRS = Pass(1, Taps(indices(0, 2), indices(2, 2), np.ones((2, 2), np.float32)), "float32")
RESAMPLE = Resample((2, 4), (2, 2), "float32", "float32", "float32", (PAIRS,))
SELECT = Select((2, 4), (2, 2), 4, {1: indices(0, 3)})
FIR = Fir((2, 4), (2, 2), "float32", (0, 1), (np.ones((1, 2), np.float32),), (1, 1), (1, 2), (0, 0))


def with_pass(**changes):
    return replace(RESAMPLE, passes=(replace(PAIRS, **changes),))


def with_taps(**changes):
    return with_pass(taps=replace(PAIRS.taps, **changes))


def test_sound_hand_built_plans_run():
    for plan, expected in [(RESAMPLE, [[1, 5], [9, 13]]), (FIR, [[1, 5], [9, 13]]), (SELECT, [[0, 3], [4, 7]])]:
        assert run_plan(plan, None).tolist() == expected


UNSOUND = {
    "tap before the source": with_taps(first=indices(-1, 2)),
    "tap past the source": with_taps(first=indices(0, 3)),
    "first plus count wraps": with_taps(first=indices(0, 2**31 - 1)),
    "negative count": with_taps(count=indices(2, -1)),
    "count past the weights": with_taps(count=indices(3, 2)),
    "too few firsts": with_taps(first=indices(0)),
    "int64 firsts": with_taps(first=indices(0, 2, dtype=np.int64)),
    "strided counts": with_taps(count=indices(2, 9, 2)[::2]),
    "too few weights": with_taps(weights=np.ones((1, 2), np.float32)),
    "narrower weights": with_taps(weights=np.ones((2, 2), np.float16)),
    "missing axis": with_pass(axis=2),
    "negative axis": with_pass(axis=-1),
    "negative product shift": with_pass(product_shift=-1),
    "axis twice": replace(RESAMPLE, passes=(PAIRS, PAIRS)),
    "no table for a resized axis": replace(RESAMPLE, passes=()),
    "larger source": replace(RESAMPLE, source_shape=(2, 40)),
    "wider result type": replace(RESAMPLE, dtype="float64"),
    "alpha without channels": replace(RESAMPLE, alpha=Alpha()),
    "index past the source": replace(SELECT, indices={1: indices(0, 4)}),
    "negative index": replace(SELECT, indices={1: indices(-1, 0)}),
    "wider items": replace(SELECT, item_size=8),
    "zero factor": replace(FIR, up=(0, 1)),
    "empty filter": replace(FIR, filters=(np.ones((1, 0), np.float32),)),
}


@pytest.mark.parametrize("fault", UNSOUND)
def test_an_unsound_plan_is_refused_and_not_run(fault):
    out = np.full((2, 2), 77, np.float32)
    assert_refused(lambda: run_plan(UNSOUND[fault], out), out, ValueError, "the plan is not valid")


def test_a_joint_sum_refuses_a_row_whose_bytes_its_tables_cannot_count():
    n, halves = 1_500_000_000, np.full((2, 2), 0.5, np.float32)
    rows, columns = (Taps(np.int32([0, last - 2]), np.int32([2, 2]), halves) for last in (2, n))
    passes = Pass(0, rows, "float32"), Pass(1, columns, "float32")
    plan = Resample((2, n), (2, 2), "float32", "float32", "float32", passes, summation="joint")
    with pytest.raises(ValueError, match="rows of over 1 GiB"):
        _cpu.prepare(plan, np.broadcast_to(np.float32(1), (2, n)), np.empty((2, 2), np.float32))
