"""Each kind of work gets the kernel that was written for it. Results alone cannot tell, since all give the same."""

import os
from importlib import import_module

import numpy as np
import pytest
import reference
from engine import check_resize
from guarded import guarded
from samples import METHODS, ROUNDS, noise, random_image, random_like_call
from scipy import signal

import fastresample as fr
from fastresample import _cpu
from fastresample._run import cache, inspection


def kernels_of(function, *arguments, **options):
    with inspection.kernels() as names:
        function(*arguments, **options)
    return names


@pytest.fixture(params=_cpu.instruction_sets())
def instruction_set(request):
    current = _cpu.instruction_set()
    _cpu.use_instruction_set(request.param)
    yield request.param
    _cpu.use_instruction_set(current)


# A kernel, and a resize that it was written for.
CASES = [
    ("Separable", (90, 140, 3), "uint8", (50, 70), {}),
    ("Nearest", (90, 140, 3), "uint8", (50, 70), {"method": "nearest"}),
    ("Box2x2", (90, 140, 3), "uint8", (45, 70), {"method": "area"}),
    ("Box2x2", (90, 140), "uint16", (45, 70), {"method": "area", "like": "opencv"}),
    ("BilinearNHWC", (2, 9, 9, 64), "float32", (18, 18), {"axes": "NHWC"}),
    ("BilinearNHWC", (2, 9, 9, 64), "float32", (18, 18), {"axes": "NHWC", "like": "torch"}),
    ("BilinearUint16", (90, 141, 3), "uint16", (31, 53), {"like": "opencv"}),
    ("BilinearUint16", (90, 141, 4), "uint16", (31, 53), {"antialias": False}),
    ("BatchTransposed", (256, 3, 3), "float32", (4, 4), {"axes": "CHW"}),
    ("Chain", (6, 7, 8, 9), "float32", (5, 9, 4, 20), {}),
    ("PerPixel", (9, 30, 256), "float32", (5, 13), {"method": "cubic", "axes": "HWC"}),
    ("Transposed", (128, 4000), "float32", (128, 100), {"method": "lanczos3"}),
    ("Shuffle", (90, 140, 3), "uint8", (120, 200), {}),
    ("FixedRatio", (64, 300), "float32", (128, 600), {}),
    ("Gather", (7000,), "float32", (3001,), {}),
    ("Vertical", (90, 140), "float32", (50, 140), {"method": "cubic"}),
    ("RunningSums", (400, 300, 3), "uint8", (70, 50), {}),
    ("RunningSums", (900, 300), "uint8", (31, 300), {"method": "area"}),
    ("TransposedPairs", (256, 900, 3), "uint8", (48, 110), {"method": "cubic"}),
    ("OpaqueBlocks", (200, 300, 4), "uint8", (60, 90), {"method": "cubic", "alpha": "straight"}),
    ("PixelBlocks", (300, 900, 4), "float32", (96, 280), {"method": "lanczos3"}),
    ("Streaming", (2000, 3000), "float32", (20, 3000), {"method": "cubic"}),
]
# The instruction sets that a kernel serves, if it does not serve all.
SERVED = {"FixedRatio": ("neon", "avx2"), "Gather": ("portable", "neon", "avx2")}
SERVED |= {"PixelBlocks": ("portable", "neon", "avx2"), "OpaqueBlocks": ("neon", "avx2", "avx512bw", "avx512")}
# These lose to plain multiplies where the CPU has VNNI, but still run there if forced.
WITHOUT_VNNI = ("RunningSums",)


def built_for(name):
    """`make test-cpus` builds an emulated AVX-512 in the place of AVX2, and says so."""
    return os.environ.get("FASTRESAMPLE_TEST_EMULATED", name) if name == "avx2" else name


def pass_kernels():
    registry = import_module(f"fastresample._cpu.variants.{_cpu.instruction_set()}.registry")
    return [kind.__name__ for kind in registry.HORIZONTAL_KERNELS + registry.VERTICAL_KERNELS]


def test_every_kernel_has_a_case():
    assert set(pass_kernels()) <= {name for name, *_ in CASES}


@pytest.mark.parametrize(("name", "shape", "dtype", "size", "options"), CASES)
def test_a_kernel_is_chosen_for_its_work(instruction_set, name, shape, dtype, size, options):
    built = built_for(instruction_set)
    is_served = built in SERVED.get(name, [built])
    is_served &= built != "avx512" or name not in WITHOUT_VNNI
    assert (name in kernels_of(fr.resize, np.zeros(shape, dtype), size, **options)) == is_served


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("name", pass_kernels())
def test_a_forced_kernel_follows_the_plan_on_whatever_it_supports(name, seed):
    rng = np.random.default_rng([seed, *name.encode()])
    shape, dtype, size, options = next(case[1:] for case in CASES if case[0] == name)
    with inspection.kernels(force=name) as names:
        fr.resize(np.zeros(shape, dtype), size, **options)
        check_resize(rng, noise(rng, shape, dtype), {"size": size} | options)
        for _ in range(15):
            check_resize(rng, *random_like_call(rng))
            for dtype in ("uint8", "float32", str(rng.choice(["uint16", "float16", "float64"]))):
                x, options = random_image(rng, dtype, 600)
                check_resize(rng, x, options | {"method": str(rng.choice(METHODS[2:]))})
    built = set(map(built_for, _cpu.instruction_sets()))
    assert (name in names) == bool(built.intersection(SERVED.get(name, built)))


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("name", ["RunningSums", "TransposedPairs"])
def test_8_bit_shrinks_follow_the_plan_at_any_ratio_and_channel_count(name, seed):
    rng = np.random.default_rng(seed)
    for _ in range(120):
        channels = int(rng.choice([1, 2, 3, 3, 4, 5, 8, 15]))
        size = int(rng.integers(2, 20)), int(rng.integers(4, 150)) // channels + 8
        shape = [int(m * 2.1 * 20 ** rng.random() ** 2) + 1 for m in size]
        x = rng.choice(np.uint8([0, 1, 128, 254, 255, 255, 255]), (*shape, channels))
        options = {"size": size, "axes": (0, 1), "method": str(rng.choice(["linear", "linear", "area", "box"]))}
        options |= [{}, {}, {"border": "reflect"}, {"window": np.s_[1:, 2:-1]}][rng.integers(4)]
        options["size"] = (size[0], shape[1]) if name == "RunningSums" and rng.random() < 0.2 else size
        with inspection.kernels(force=name):
            check_resize(rng, x, options)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_opaque_and_clear_blocks_follow_the_plan(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        shape = int(rng.integers(20, 150)), int(rng.integers(40, 200))
        x = noise(rng, (*shape, 4), "uint8")
        levels = rng.choice([0, 255, 255, -1], (shape[0] // 40 + 1, shape[1] // 40 + 1))
        blocks = levels.repeat(40, 0).repeat(40, 1)[: shape[0], : shape[1]]
        x[..., 3] = np.where((blocks < 0) | (rng.random(shape) < 3e-4), x[..., 3], blocks)
        size = [int(n / rng.uniform(1.5, 7)) for n in shape]
        with inspection.kernels(force="OpaqueBlocks"):
            check_resize(rng, x, {"size": size, "method": str(rng.choice(METHODS[2:])), "alpha": "straight"})


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize(("name", "dtype"), [("BilinearUint16", "uint16"), ("PixelBlocks", "float32")])
def test_colour_pixels_follow_the_plan_up_to_the_end_of_a_row(name, dtype, seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        x = noise(rng, (*rng.integers(1, 60, 2), rng.integers(3, 5)), dtype)
        options = {"size": [int(n / rng.uniform(0.7, 4)) + 1 for n in x.shape[:2]], "axes": "HWC"}
        options |= [{"antialias": False}, {"like": "opencv"}, {"method": "cubic"}][rng.integers(3)]
        with inspection.kernels(force=name):
            check_resize(rng, x, options)


def test_forcing_replaces_the_cheapest_kernel():
    with inspection.kernels(force="PerPixel") as names:
        fr.resize(np.zeros((90, 140, 3), np.uint8), (45, 70), "area")
    assert set(names) - {"Vertical", "RunningSums"} == {"PerPixel", "Separable"}


@pytest.mark.parametrize(("name", "f"), [("Separable", np.outer([1, 2], [3, 1])), ("Fir2D", np.eye(3))])
def test_filters(instruction_set, name, f):
    assert kernels_of(fr.upfirdn2d, np.zeros((90, 140), np.float32), f)[-1] == name


@pytest.mark.parametrize(("up", "down", "taps"), [(1, 3, 61), (2, 1, 13), (160, 147, 700), (3, 6, 40)])
@pytest.mark.parametrize("shape", [(1, 30_011), (3, 30_011), (30_011, 2)])
def test_a_long_filtering_is_folded_into_rows(shape, up, down, taps):
    rng = np.random.default_rng(0)
    x, f, axis = rng.random(shape), rng.random(taps), int(np.argmax(shape))
    options = {"up": (1, up), "down": (1, down), "padding": ((0, 0), (taps - 1, taps - up)), "axes": (1 - axis, axis)}
    assert kernels_of(fr.upfirdn2d, x, ([2], f), **options)[-1] == "Polyphase"
    np.testing.assert_allclose(fr.upfirdn2d(x, ([2], f), **options), 2 * signal.upfirdn(f, x, up, down, axis), 1e-12)


@pytest.mark.parametrize("result", ["float32", "float64"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float16", "float32"])
def test_converted_rows_stay_within_out_wherever_they_start(instruction_set, dtype, result):
    """A long row steps back to be aligned, by an amount that its address decides."""
    cache.forget_calls()
    whole = np.random.default_rng(0).integers(0, 256, (12, 1024 + 64)).astype(dtype)
    for start in range(64):
        x, frame = whole[:, start : start + 1000], np.full((5, 1200), -1, result)
        fr.resize(x, (5, 1000), out=frame[:, 100:-100])
        expected = np.pad(reference.resize(x, (5, 1000), "linear"), ((0, 0), (100, 100)), constant_values=-1)
        np.testing.assert_allclose(frame, expected, 0, 1e-3)


@pytest.mark.parametrize("method", ["linear", "lanczos3", "area"])
@pytest.mark.parametrize(("n", "m", "channels"), [(3, 5, 1), (700, 301, 1), (700, 301, 2), (100, 735, 1), (90, 30, 2)])
def test_a_lone_row_has_the_bytes_that_it_has_among_many(instruction_set, n, m, channels, method):
    cache.forget_calls()
    x = np.random.default_rng(0).normal(size=(9, n, channels)).astype(np.float32)
    x[0, n // 2], x[0, : n // 4] = np.inf, -1e-45
    lone = fr.resize(guarded(x[0], at_end=True)[0], m, method)
    assert lone.tobytes() == fr.resize(x, m, method, axes=1)[0].tobytes()
