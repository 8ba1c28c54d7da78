"""The kernels and their launch planning, against the CPU backend."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest
from counting import reserved
from device import FILTERING_ERROR, both, check_resize, described, library, needs_emulator, plan_of, run_plan
from fastresample_cuda import _backend
from samples import (
    FLOATS,
    METHODS,
    TYPES,
    assert_same_bytes,
    noise,
    random_call,
    random_filtering,
    random_length,
    random_like_call,
)

import fastresample as fr
from fastresample import _cpu
from fastresample._arrays import wrap, wrap_out
from fastresample._core.layout import dense_strides
from fastresample._core.source import Source
from fastresample._ops.resize.gradient import ResizeDerivative
from fastresample._ops.resize.options import Resize
from fastresample._run import executor
from fastresample.plan import DeviceArray


@pytest.mark.parametrize("method", METHODS)
def test_every_option_gives_the_cpus_bytes(method, hardware, rng):
    for _ in range(16):
        check_resize(rng, *random_call(rng, method, longest=28))


def test_other_conventions_give_the_cpus_bytes(hardware, rng):
    for _ in range(100):
        check_resize(rng, *random_like_call(rng, 80))


@pytest.mark.parametrize(
    ("shape", "size", "options"),
    [
        ((21, 30, 4), (9, 41), {"like": "pillow", "method": "cubic", "alpha": "straight"}),
        ((24, 36, 3), (8, 9), {"like": "opencv", "method": "area"}),
        ((5, 36, 3), (37, 50), {"like": "opencv", "method": "linear"}),
        ((5, 6, 3), (37, 50), {"like": "executorch", "method": "linear"}),
        ((24, 36, 3), (12, 18), {"like": "opencv", "method": "area"}),
        ((24, 36, 3), (8, 9), {"like": "megengine", "method": "area"}),
        ((21, 30, 3), (40, 17), {"like": "opencv", "method": "linear-exact"}),
        ((21, 30, 3), (42, 60), {"like": "openvino-vpu", "method": "nearest"}),
        ((21, 30, 3), (40, 50), {"method": "lanczos3", "window": (slice(7, 30), slice(11, 12))}),
        ((400, 9, 3), (3, 20), {"method": "lanczos3"}),
        ((2, 30000), (2, 3), {"method": "cubic"}),
        ((6, 7, 8, 9), (5, 9, 4, 20), {"method": "linear"}),
        ((6, 7, 8, 9, 5), (5, 9, 4, 20), {"method": "nearest", "axes": (0, 1, 2, 3)}),
        ((9, 7, 600), (4, 12), {"method": "cubic"}),
    ],
)
def test_rarer_plans_give_the_cpus_bytes(shape, size, options, hardware, rng):
    check_resize(rng, noise(rng, shape, "uint8"), {"size": size, **options})


@pytest.mark.parametrize(
    ("source", "result", "value"), [("int64", "int64", 2 - 2**63), ("float32", "float64", -9999.9)]
)
def test_a_missing_value_is_stored_exactly(source, result, value, rng):
    x = np.where(rng.random((9, 12)) < 0.5, np.array(value, source), np.array(5, source))
    check_resize(rng, x, {"size": (4, 7), "nodata": value, "dtype": result})


@pytest.mark.parametrize("dtype", TYPES)
def test_vector_accesses_give_the_cpus_bytes(dtype, hardware, rng):
    """Lines of whole quads, which random lengths seldom give."""
    for channels in (1, 2, 3, 4, 12):
        n, m = (4 * random_length(rng, 12) for _ in range(2))
        x = noise(rng, (2, random_length(rng, 12), n, channels), dtype)
        if dtype in FLOATS:
            x[rng.random(x.shape) < 0.01] = rng.choice([np.nan, np.inf])
        for method in ("nearest", str(rng.choice(["linear", "cubic", "area"]))):
            check_resize(rng, x, {"size": (random_length(rng, 12), m), "method": method, "axes": "NHWC"})


@pytest.mark.parametrize("item_size", [1, 2, 3, 4, 6, 8, 12, 16, 48, 1100])
def test_nearest_copies_items_of_any_size(item_size, rng):
    for channels in (1, 3, 4):
        x = noise(rng, (5, 14, channels * item_size), "uint8").view(f"V{item_size}")
        result, expected = both(rng, fr.resize, x, {"size": (7, 20), "method": "nearest", "axes": (0, 1)})
        assert_same_bytes(result, expected)


@pytest.mark.parametrize("entry", ["uint8", "uint16", "uint32", "uint64"])
def test_a_lookup_is_applied_by_channel(entry, hardware, rng):
    x = noise(rng, (20, 28, 3), "uint8")
    plan = plan_of(x.shape, "uint8", size=(12, 16), method="cubic", like="pillow")
    for passes in (plan.passes, ()):
        shape = plan.shape if passes else x.shape
        with_lookup = replace(plan, shape=shape, passes=passes, lookup=noise(rng, (3, 256), entry), channel_axis=2)
        result, expected = (np.zeros((3, *shape[:2]), entry).transpose(1, 2, 0) for _ in range(2))
        _cpu.prepare(with_lookup, x, expected)(x, expected, 1)
        run_plan(with_lookup, x, result)
        assert_same_bytes(result, expected)


@pytest.mark.parametrize("dtype", FLOATS)
def test_upfirdn2d_agrees_with_the_cpu(dtype, hardware, rng):
    allowed = FILTERING_ERROR[dtype]
    for _ in range(16):
        x, options = random_filtering(rng, dtype, longest=40)
        result, expected = both(rng, fr.upfirdn2d, x, options)
        np.testing.assert_allclose(result.astype(float), expected.astype(float), 0, allowed, err_msg=str(options))


def test_gradients_give_the_cpus_bytes(hardware, rng):
    """A transposed table has outputs with no tap at all."""
    for method in ("nearest", "linear", "cubic"):
        options = Resize(size=(5, 44), method=method, antialias=False, axes=(1, 2))
        derivative = ResizeDerivative(options, Source((3, 60, 20), "float32", 4, (0, 1, 2)), True, "float32")
        gradient = noise(rng, (3, 5, 44), "float32")
        assert_same_bytes(
            *both(
                rng, lambda x, out=None, d=derivative: executor.run(d, wrap(x), wrap_out(out), None, None), gradient, {}
            )
        )


@needs_emulator
@pytest.mark.parametrize("method", ["nearest", "cubic"])
@pytest.mark.parametrize("far_axis", range(4))
def test_offsets_past_32_bits(method, far_axis, hardware, rng):
    def spread(array):
        strides = list(array.strides)
        strides[far_axis] = 2**31 + 4096
        memory = reserved(array.shape[far_axis] * strides[far_axis])
        far = np.ndarray(array.shape, array.dtype, memory, 0, strides)
        far[...] = array
        return far

    x = noise(rng, (3, 4, 8, 4), "uint8")
    expected = fr.resize(x, (6, 4), method, axes="NHWC")
    source, target = spread(x), spread(np.zeros_like(expected))
    arrays = described(source), described(target)
    _backend.prepare(plan_of(x.shape, "uint8", size=(6, 4), method=method, axes="NHWC"), *arrays)(*arrays, None)
    assert_same_bytes(target, expected)


def launches(shape, dtype, **options):
    plan, size = plan_of(shape, dtype, **options), np.dtype(dtype).itemsize
    arrays = [
        DeviceArray(0, lengths, dense_strides(lengths, tuple(range(len(shape))), size), size, 0, 0)
        for lengths in (shape, plan.shape)
    ]
    return _backend.prepare(plan, *arrays).launches(*arrays)


@pytest.mark.parametrize(
    ("shape", "dtype", "size", "options"),
    [
        ((32, 3, 512, 512), "float64", (1024, 1024), {"method": "linear", "axes": "NCHW"}),
        ((32, 3, 512, 512), "uint16", (256, 256), {"method": "cubic", "axes": "NCHW"}),
        ((8, 2160, 3840, 3), "uint8", (1080, 1920), {"method": "lanczos3", "axes": "NHWC", "like": "pillow"}),
    ],
)
def test_other_common_calls_are_one_tiled_launch_with_vector_accesses(shape, dtype, size, options):
    (launch,) = launches(shape, dtype, size=size, **options)
    assert launch["kernel"] == "tiled" and launch["reads_packs"] and launch["writes_packs"]
    assert 16 << 10 < launch["shared_bytes"] <= 48 << 10


def test_long_filters_get_a_launch_each_and_sparse_ones_no_tile():
    shrunk = {"size": (64, 64), "axes": "NCHW"}
    assert len(launches((8, 3, 4096, 4096), "uint16", method="lanczos3", **shrunk)) == 2
    (sparse,) = launches((8, 3, 4096, 4096), "float64", method="linear", antialias=False, **shrunk)
    assert sparse["kernel"] == "direct"


def test_nearest_moves_an_rgba_pixel_at_once():
    (launch,) = launches((1080, 1920, 4), "uint8", size=(2160, 3840), method="nearest")
    assert launch["item_size"] == 4 and launch["writes_packs"]


@needs_emulator
def test_division_by_multiplication_is_exact(rng):
    divisor_of = library._ZN12fastresample10divisor_ofEl
    fields = [(name, ctypes.c_uint32) for name in ("value", "magic", "shift")]
    divisor_of.restype = type("Divisor", (ctypes.Structure,), {"_fields_": fields})
    for value in (1, 2, 3, 7, 641, 2**16 + 1, 2**30, 2**31 - 1, *rng.integers(1, 2**31, 50).tolist()):
        divisor, last = divisor_of(ctypes.c_int64(value)), (2**31 - 1) // value * value
        for n in (0, value - 1, value, last - 1, last, 2**31 - 1):
            assert (((n * divisor.magic >> 32) + n) % 2**32) >> divisor.shift == n // value
