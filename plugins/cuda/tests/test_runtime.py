"""The plugin as fastresample finds it, and what it asks of the CUDA runtime."""

import ctypes
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from device import IS_EMULATED, described, library, needs_emulator, plan_of, variable
from fastresample_cuda import _backend
from host_as_device import Exported
from samples import assert_same_bytes, noise

import fastresample as fr
from fastresample._run import cache
from fastresample.plan import Warp, WarpedAxis

pytestmark = needs_emulator

X = noise(np.random.default_rng(0), (12, 16, 4), "uint8")
EXPECTED = fr.resize(X, (20, 8))
CAPABILITIES = (ctypes.c_int * 3).in_dll(library, "emulated_capabilities") if IS_EMULATED else None


def calls():
    library.emulated_calls.restype = ctypes.c_char_p
    return library.emulated_calls().decode().splitlines()


@pytest.fixture(autouse=True)
def fresh_runtime():
    cache.forget_calls()
    calls()
    yield
    for name in ("allocation_status", "launch_status", "capture"):
        variable(name).value = 0
    variable("driver").value, variable("pools").value, CAPABILITIES[:] = 13010, 1, [90] * 3


def prepared(x=X, size=(20, 8), ordinal=0):
    """A function that runs one job on the given streams, and returns its result."""
    out = np.zeros((*size, *x.shape[len(size) :]), x.dtype)
    job = _backend.prepare(plan_of(x.shape, x.dtype.name, size=size), *(described(a, None, ordinal) for a in (x, out)))

    def run(stream=0, out_stream=None):
        job(described(x, None, ordinal, stream), described(out, None, ordinal, out_stream or stream), None)
        return out

    return run


def test_the_entry_point_serves_arrays_on_cuda():
    assert fr.backends()["cuda"] == "available"
    out = np.zeros_like(EXPECTED)
    fr.resize(Exported(X), (20, 8), out=Exported(out))
    assert_same_bytes(out, EXPECTED)
    # DLPack cannot make the array's own library wait for us, so the host does.
    assert calls()[-2:] == ["launch 1 on 0", "synchronize 1"]


def test_a_cached_job_is_right_at_any_alignment(hardware):
    for method in ("nearest", "cubic"):
        expected = fr.resize(X, (20, 8), method)
        for offsets in [(0, 0), (1, 0), (0, 2), (4, 4), (0, 0)]:
            x, out = (
                np.zeros(like.size + 16, np.uint8)[offset : offset + like.size].reshape(like.shape)
                for like, offset in zip((X, expected), offsets, strict=True)
            )
            x[...] = X
            fr.resize(Exported(x), (20, 8), method, out=Exported(out))
            assert_same_bytes(out, expected, offsets)


def test_misaligned_floats_are_refused():
    x = np.zeros(4 * 64 + 1, np.uint8)[1:].view(np.float32).reshape(8, 8)
    with pytest.raises(ValueError, match="x has 4-byte items that are not aligned"):
        prepared(x)


def test_a_call_is_one_launch_on_the_callers_stream_and_device():
    run = prepared(ordinal=1)
    assert_same_bytes(run(stream=77), EXPECTED)
    assert calls() == ["upload 77", "launch 77 on 1"]
    run(stream=77)
    assert calls() == ["launch 77 on 1"]
    assert variable("device").value == 0


def test_large_tables_do_not_make_the_host_wait():
    x = np.arange(9000, dtype=np.float32)
    run = prepared(x, (20000,))
    assert_same_bytes(run(77), fr.resize(x, 20000))
    assert set(calls()) == {"upload 77", "launch 77 on 0"}


def test_two_streams_wait_for_each_other():
    run = prepared()
    run(stream=77, out_stream=88)
    assert calls() == ["wait 77 for 88", "upload 77", "launch 77 on 0", "wait 88 for 77"]


def test_a_warp_waits_for_the_streams_of_its_operands():
    x, positions, gradient, out = np.ones((1, 4, 4)), np.ones((3, 3, 2)), np.ones((3, 3)), np.empty((2, 3, 3))
    axes = tuple(WarpedAxis(axis, 0, 4, "edge", 0, 0, 3) for axis in (1, 2))
    plan = Warp(
        x.shape, out.shape, *["float64"] * 3, axes, "float64", "b-spline", 2, bytes(8), mode="position_gradient"
    )
    source, target = described(x, stream=77), described(out, stream=77)
    job = _backend.prepare(plan, source, target)
    job(source, target, None, described(positions, stream=88), described(gradient, stream=99))
    before, after = ["wait 77 for 88", "wait 77 for 99"], ["wait 88 for 77", "wait 99 for 77"]
    assert calls() == [*before, "upload 77", "launch 77 on 0", *after]


def test_tables_are_freed_behind_every_stream_that_used_them():
    before = variable("allocations").value, variable("events").value
    run = prepared()
    for stream in range(10, 50):
        run(stream)
    del run
    log = calls()
    assert log[-1] == "free own"
    assert {call for call in log if call.startswith("wait")} == {f"wait own for {k}" for k in range(10, 50)}
    assert (variable("allocations").value, variable("events").value) == before


def test_scratch_is_freed_behind_the_launch_that_reads_it():
    run = prepared(X, (5, 6, 7))
    run(77)
    assert calls() == ["upload 77", "launch 77 on 0", "launch 77 on 0", "free 77"]


def test_tables_that_a_graph_captured_last_as_long_as_it_does():
    other = prepared()
    other()
    before, run = variable("allocations").value, prepared()
    calls()
    variable("capture").value = 1
    assert_same_bytes(run(77), EXPECTED)
    variable("capture").value = 0
    assert calls() == ["upload own", "synchronize own", "launch 77 on 0"]
    del run
    other()
    assert variable("allocations").value == before + 1
    library.emulated_destroy_graphs()
    other()
    assert variable("allocations").value == before


def test_cuda_errors_become_exceptions_and_leak_nothing():
    before = variable("allocations").value, variable("events").value
    variable("launch_status").value = 719
    with pytest.raises(RuntimeError, match="cudaErrorLaunchFailure"):
        prepared(X, (5, 6, 7))()
    variable("allocation_status").value = 2
    with pytest.raises(MemoryError, match="the GPU has no memory left"):
        prepared()()
    with pytest.raises(RuntimeError, match="cudaErrorInvalidDevice"):
        prepared(ordinal=5)()
    assert (variable("allocations").value, variable("events").value) == before


@pytest.mark.parametrize(
    ("driver", "capability", "pools", "reason"),
    [
        (0, 90, 1, "install NVIDIA's driver"),
        (11080, 90, 1, "supports CUDA 11.8, but the plugin was built with 13.1: update the driver$"),
        (12040, 90, 1, "supports CUDA 12.4, .* or build the plugin with an nvcc of that major version"),
        (13000, 70, 1, "capability 7.0, but .* for 7.5 and later: .* FASTRESAMPLE_CUDA_ARCHITECTURES=70 and CUDA 12"),
        (13010, 61, 1, "capability 6.1, but the kernels need 7.0: move the array to the CPU$"),
        (13000, 80, 1, "capability 8.0, .* only PTX, .* CUDA 13.1: update the driver, or .*ARCHITECTURES=80$"),
        (13000, 120, 1, "capability 12.0, .* only PTX"),
        (13000, 90, 0, "GPU 0 has no memory pools.*enable unified memory"),
    ],
)
def test_a_machine_that_cannot_run_it_gets_the_cause_and_the_cure(driver, capability, pools, reason):
    variable("driver").value, variable("pools").value, CAPABILITIES[:] = driver, pools, [capability] * 3
    assert re.search(reason, _backend.unavailable())


@pytest.mark.parametrize(("driver", "capability"), [(13000, 75), (13000, 89), (13010, 80), (13010, 120), (14000, 130)])
def test_machine_code_needs_only_the_major_version_and_ptx_the_toolkits_own(driver, capability):
    """The emulated build is CUDA 13.1's, for 7.5, 8.6 and 9.0."""
    variable("driver").value, CAPABILITIES[:] = driver, [capability] * 3
    assert _backend.unavailable() is None


def test_an_old_gpu_beside_a_new_one_is_refused_when_it_is_used():
    CAPABILITIES[2] = 61
    assert _backend.unavailable() is None
    with pytest.raises(RuntimeError, match=r"GPU 2 has compute capability 6\.1"):
        prepared(ordinal=2)()


def test_threads_share_a_job():
    def resized(shift):
        x, out = X + np.uint8(shift), np.zeros_like(EXPECTED)
        fr.resize(Exported(x), (20, 8), out=Exported(out))
        assert_same_bytes(out, fr.resize(x, (20, 8)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(resized, range(24)))
