"""The extension as nvcc builds it, in a process that sees no GPU."""

import os
import subprocess
import sys
from pathlib import Path

from fastresample_cuda import _runtime


def run_without_gpu(code):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-W", "error", "-c", f"import sys, numpy as np, fastresample as fr\n{code}"]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_it_imports_and_reports_that_there_is_no_device():
    assert run_without_gpu("print(fr.backends()['cuda'])").stdout.startswith("unavailable: no CUDA device can be used")


def test_a_call_on_the_cpu_does_not_import_it():
    result = run_without_gpu("print(fr.resize(np.ones(2), 3), 'fastresample_cuda' in sys.modules)")
    assert result.stdout == "[1. 1. 1.] False\n"


def test_a_gpu_array_gets_the_reason():
    call = "fr.resize(Exported(np.ones(2)), 3, out=Exported(np.ones(3)))"
    result = run_without_gpu(f"from host_as_device import Exported\n{call}")
    assert "ValueError: x is on cuda, but backend 'cuda' is unavailable: no CUDA device" in result.stderr


def test_the_runtimes_own_errors_become_exceptions():
    job = "a = described(np.ones(2))\n_backend.prepare(plan_of((2,), 'float64', size=(2,)), a, a)(a, a, None)"
    result = run_without_gpu(f"from device import _backend, described, plan_of\n{job}")
    assert "RuntimeError: CUDA error: " in result.stderr


def test_it_needs_no_cuda_library_to_load():
    needed = subprocess.check_output(["ldd", _runtime.__file__], text=True).splitlines()
    assert needed
    assert not [line for line in needed if "libcuda" in line or "libnv" in line]


def test_only_the_package_is_shipped():
    shipped = {path.suffix for path in Path(_runtime.__file__).parent.iterdir() if path.is_file()}
    assert shipped == {".py", ".pyi", ".so"}
    assert b"emulated" not in Path(_runtime.__file__).read_bytes()
