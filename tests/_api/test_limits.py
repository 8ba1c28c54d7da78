"""Refusals past the limits, and the memory that calls below them need."""

import os
import re
import signal
import subprocess
import sys
import textwrap

import numpy as np
import pytest

MB = 1 << 20
# This only catches a hang. It is generous, so that a busy machine passes.
TIMEOUT_SECONDS = 120

PRELUDE = """
import mmap, resource
from math import inf, nan
from pathlib import Path
import numpy as np
import fastresample as fr

def allow(spare):
    '''From now on, the process may map only this many more bytes.'''
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    resource.setrlimit(resource.RLIMIT_AS, (mapped + spare, resource.getrlimit(resource.RLIMIT_AS)[1]))

fr.resize(np.zeros((4, 4)), (2, 2))
"""


def run_with_cap(script):
    """The lines that `script` prints, in a process of its own, where it can call `allow`."""
    if sys.platform != "linux" or "asan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip("needs a cap on the address space, which works on Linux without AddressSanitizer")
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    one_thread = os.environ | {"FASTRESAMPLE_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, env=one_thread)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


REFUSALS = {
    "fr.resize(x, (10**12, 4))": "ValueError size=",
    "fr.resize(x, (10**30, 4), 'nearest', like='opencv')": "ValueError size=",
    "fr.resize(x, scale=inf)": "ValueError scale=inf",
    "fr.resize(x, scale=1e300, like='torch')": "ValueError scale=",
    "fr.resize(x, (4, 4), box=((0, nan), (0, 4)))": "ValueError box has",
    "fr.resize(x, (4, 4), box=((0, inf), (0, 4)))": "ValueError box has",
    "fr.resize(endless(4, 2**31), (4, 4))": "ValueError axis 1",
    "fr.resize(endless(4, 2**30), (4, 4), 'lanczos3')": "ValueError .*limit of 268435456 weights",
    "fr.resize(endless(4, 2**30), (4, 4), 'cubic', like='pillow')": "ValueError .*limit of 268435456 weights",
    "fr.resize(endless(4, 2**30), (2, 4), 'area', like='opencv')": "ValueError .*limit of 268435456 weights",
    "fr.resize(endless(4, 2**30), (2, 4), 'area', like='torch')": "ValueError .*limit of 268435456 weights",
    "fr.resize(endless(4, 2**30, dtype='u1'), (2, 4), 'area', like='megengine')": "ValueError .*limit of",
    "fr.upfirdn2d(x, [1], up=10**9)": "ValueError up=1000000000",
    "fr.upfirdn2d(x, [1], down=10**9)": "ValueError down=1000000000",
    "fr.upfirdn2d(x, [1], padding=10**12)": "ValueError padding=",
    "fr.upfirdn2d(x, endless(10**6, 10**6))": "ValueError f has shape",
    "fr.upfirdn2d(x, ([1], np.ones(10**6)), padding=((0, 0), (10**6, 10**6)))": "ValueError .*limit of",
    "fr.resize(x, (10**6, 10**6))": "MemoryError",
    "fr.resize(x, (2**31 - 1, 2**31 - 1))": "MemoryError",
    "fr.upfirdn2d(x, [1], up=2**16)": "MemoryError",
    # The result fits, and its table does not.
    "fr.resize(endless(1, 2**26), (1, 2), 'cubic')": "MemoryError",
}


@pytest.fixture(scope="module")
def refusals():
    script = f"""
        x = np.ones((8, 8), np.float32)
        endless = lambda *shape, dtype="float32": np.broadcast_to(np.ones((), dtype), shape)
        allow(1 << 30)
        for call in {list(REFUSALS)!r}:
            try:
                eval(call)
                outcome = "ran"
            except (ValueError, MemoryError) as error:
                outcome = f"{{'MemoryError' if isinstance(error, MemoryError) else 'ValueError'}} {{error}}"
            print(outcome)
    """
    return dict(zip(REFUSALS, run_with_cap(script), strict=True))


@pytest.mark.parametrize("call", REFUSALS)
def test_past_a_limit_the_refusal_comes_within_a_gigabyte(call, refusals):
    assert re.match(REFUSALS[call], refusals[call]), refusals[call]


@pytest.mark.parametrize("border", [None, "wrap", "constant"])
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((3, 100_000), (2, 70_000)),
        ((3, 1_000_000), (2, 200)),
        ((40, 400_000), (2, 100)),
        ((40, 400_000), (20, 100)),
        ((300, 4000), (200, 3000)),
    ],
)
def test_wherever_memory_runs_out_it_is_a_memory_error(shape, size, border):
    """As the cap rises, the allocation that fails moves through the tables, their packing and the scratch rows.

    A long axis runs in parts and a border in pieces, of which a later one may need more than the first.
    """
    outcomes = run_with_cap(f"""
        x, out = np.full({shape}, 9, np.uint8), np.zeros({size}, np.uint8)
        options = {dict(border=border, fill=9) if border == "constant" else dict(border=border)}
        for spare in range(0, 64 << 20, 1 << 14):
            out[...] = 0
            allow(spare)
            try:
                fr.resize(x, out.shape, "cubic", out=out, **options)
            except MemoryError:
                allow(1 << 30)
                print("refused")
            else:
                allow(1 << 30)
                print("ran", out.min())
                break
    """)
    assert set(outcomes[:-1]) == {"refused"}
    assert outcomes[-1] == "ran 9"


@pytest.mark.parametrize(
    "call",
    [
        "fr.resize(photo[..., :3], (3000, 4000), 'lanczos3', out=out[:3000, :4000, :3])",
        "fr.resize(photo, (224, 224), 'lanczos3', out=out[:224, :224])",
        "fr.resize(photo, (864, 1152), 'cubic', alpha='straight', linear_light=True, out=out[:864, :1152])",
        "fr.resize(photo, (864, 1152), 'cubic', like='pillow', out=out[:864, :1152])",
        "fr.upfirdn2d(plane[:1728, :2304], [1, 3, 3, 1], up=2, padding=((2, 1), (2, 1)), out=out.view('f4')[..., 0])",
    ],
)
def test_16_megapixels_need_under_4_mb_beside_the_input_and_output(call):
    script = f"""
        photo, out = np.zeros((2, 3456, 4608, 4), np.uint8)
        plane = photo.view("f4")[..., 0]
        photo[:30, :30] = 66
        allow({4 * MB})
        print({call}[0, 0].all())
    """
    assert run_with_cap(script) == ["True"]


@pytest.mark.parametrize("call", ["fr.resize(x, (300, 500))", "fr.resize_labels(x, (300, 500), 'area')"])
def test_a_masked_array_is_converted_a_strip_at_a_time(call):
    script = f"""
        x = np.ma.masked_array(np.full((3000, 5000), 7, np.uint8), np.zeros((3000, 5000), bool))
        x[:1500] = np.ma.masked
        allow({4 * MB})
        result = {call}
        print(result.count(), result.min())
    """
    assert run_with_cap(script) == ["75000 7"]


@pytest.mark.parametrize(("method", "dtype"), [("linear", "uint8"), ("area", "float32")])
def test_ten_million_samples_to_three(method, dtype):
    script = f"""
        x = np.repeat(np.array([[10, 250]], "{dtype}"), 5_000_000, axis=1)
        allow(1 << 30)
        print(*fr.resize(x, (1, 3), "{method}")[0])
    """
    np.testing.assert_allclose(np.array(run_with_cap(script)[0].split(), float), [10, 130, 250], rtol=2e-6)


@pytest.mark.parametrize(
    "call",
    [
        "fr.resize(x, len(out), out=out)",
        "fr.resize(x, len(out), 'lanczos3', out=out)",
        "fr.resize(x, len(out), 'nearest', like='pillow', out=out)",
        "fr.upfirdn2d(x[None], ([1], np.full(320, 0.5)), (1, 160), (1, 147), ((0, 0), (160, 159)), out=out[None])",
    ],
)
def test_a_long_signal_needs_little_beside_the_input_and_output(call):
    script = f"""
        x, out = np.full(147 * 30_000, 7, np.float32), np.zeros(160 * 30_000, np.float32)
        allow({48 * MB})
        {call}
        print(7 - 1e-5 < out[9:-9].min() <= out[9:-9].max() < 7 + 1e-5)
    """
    assert run_with_cap(script) == ["True"]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer that raises a signal")
@pytest.mark.parametrize(("shape", "size"), [((2**12, 2**12, 2**12), (8, 8)), ((2**31 - 1,), (2**22,))])
def test_a_signal_ends_a_long_call(shape, size):
    """Uninterrupted, either call would take far longer than the process is given."""
    script = f"""
        import signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        x = np.broadcast_to(np.float64(1), {shape})
        out = np.zeros((*x.shape[: x.ndim - {len(size)}], *{size}))
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            fr.resize(x, {size}, "lanczos3", axes=range(-{len(size)}, 0), out=out)
        except KeyboardInterrupt:
            print(out.flat[-1])
    """
    assert run_with_cap(script) == ["0.0"]


LONG = 5_000_000


@pytest.mark.parametrize(
    ("shape", "size"),
    [((1, LONG), (1, 3)), ((LONG, 1), (3, 1)), ((2, 3), (3, LONG)), ((LONG, 3), (LONG - 1, 2))],
    ids=["wide to 3", "tall to 3", "3 to wide", "tall to tall"],
)
def test_no_step_is_quadratic_in_the_length(shape, size):
    """A quadratic step would need over 10^13 operations, which is far more than fit in the timeout."""
    script = f"""
        x = np.full({shape}, 7, np.uint8)
        allow(1 << 30)
        result = fr.resize(x, {size}, "cubic")
        print(result.min(), result.max())
    """
    assert run_with_cap(script) == ["7 7"]
