"""The plugin as fastresample finds it, and what it asks of the CUDA runtime."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from device import described, library, needs_emulator, plan_of
from fastresample_cuda import _backend, _tiling
from host_as_device import Exported
from samples import assert_same_bytes, noise

import fastresample as fr
from fastresample import _calls

pytestmark = needs_emulator

X = noise(np.random.default_rng(0), (12, 16, 4), "uint8")
EXPECTED = fr.resize(X, (20, 8))


def variable(name):
    return ctypes.c_int.in_dll(library, f"emulated_{name}")


def calls():
    library.emulated_calls.restype = ctypes.c_char_p
    return library.emulated_calls().decode().splitlines()


@pytest.fixture(autouse=True)
def fresh_runtime():
    _calls.forget_calls()
    calls()
    yield
    for name in ("allocation_status", "launch_status", "capture"):
        variable(name).value = 0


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


def test_a_cached_job_is_right_at_any_alignment(monkeypatch):
    monkeypatch.setattr(_tiling, "GLOBAL_TAP_TIME", 1e9)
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
    assert calls() == ["synchronize own"]
    assert_same_bytes(run(stream=77), EXPECTED)
    assert calls() == ["launch 77 on 1"]
    assert variable("device").value == 0


def test_two_streams_wait_for_each_other():
    run = prepared()
    calls()
    run(stream=77, out_stream=88)
    assert calls() == ["wait 77 for 88", "launch 77 on 0", "wait 88 for 77"]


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
    calls()
    run(77)
    assert calls() == ["launch 77 on 0", "launch 77 on 0", "free 77"]


def test_tables_that_a_graph_captured_are_kept():
    run = prepared()
    variable("capture").value = 1
    run(77)
    del run
    assert "free own" not in calls()


def test_cuda_errors_become_exceptions_and_leak_nothing():
    run = prepared(X, (5, 6, 7))
    allocations = variable("allocations").value
    variable("launch_status").value = 719
    with pytest.raises(RuntimeError, match="cudaErrorLaunchFailure"):
        run()
    variable("allocation_status").value = 2
    for fails in (run, prepared):
        with pytest.raises(MemoryError, match="the GPU has no memory left"):
            fails()
    with pytest.raises(RuntimeError, match="cudaErrorInvalidDevice"):
        prepared(ordinal=5)
    assert variable("allocations").value == allocations


def test_threads_share_a_job():
    def resized(shift):
        x, out = X + np.uint8(shift), np.zeros_like(EXPECTED)
        fr.resize(Exported(x), (20, 8), out=Exported(out))
        assert_same_bytes(out, fr.resize(x, (20, 8)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(resized, range(24)))
