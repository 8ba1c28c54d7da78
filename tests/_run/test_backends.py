"""The registry, with plugins that are found as real ones are: through a distribution's entry points."""

import importlib
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import installed_backends
import numpy as np
import pytest
from host_as_device import Exported
from samples import assert_same_bytes, noise

import fastresample as fr

install = installed_backends.install
pytestmark = pytest.mark.usefixtures("install")

X = noise(np.random.default_rng(0), (9, 12, 3), "uint8")
WORKING = "from plan_interpreter import *\n"


def test_a_backend_that_pip_installed_runs_plans(tmp_path):
    project, site = tmp_path / "project", tmp_path / "site"
    project.mkdir()
    (project / "tiny_backend.py").write_text(WORKING)
    (project / "pyproject.toml").write_text(
        '[project]\nname = "tiny-backend"\nversion = "1"\n'
        '[project.entry-points."fastresample.backends"]\ntiny = "tiny_backend"\n'
    )
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    subprocess.run([*pip, "--target", site, project], check=True)
    code = """
import sys, numpy as np, fastresample as fr
x = np.arange(240, dtype=np.uint8).reshape(8, 10, 3)
expected = fr.resize(x, (5, 17), "cubic")
assert "tiny_backend" not in sys.modules
assert (fr.resize(x, (5, 17), "cubic", backend="tiny") == expected).all()
assert "tiny_backend" in sys.modules
print(fr.backends()["tiny"])
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), str(Path(__file__).parents[1]), *sys.path])}
    command = [sys.executable, "-W", "error", "-c", code]
    assert subprocess.check_output(command, env=environment, text=True) == "available\n"


def test_a_named_backend_gets_every_kind_of_plan(install):
    counting = """
import plan_interpreter
seen = []
def prepare(plan, *arrays):
    seen.append(type(plan).__name__)
    return plan_interpreter.prepare(plan, *arrays)
"""
    module = install("tiny", WORKING + counting)
    for _ in range(2):
        for method in ("nearest", "lanczos3"):
            assert_same_bytes(fr.resize(X, (20, 5), method, backend="tiny"), fr.resize(X, (20, 5), method))
        filtered = (fr.upfirdn2d(X / 255, [1, 2, 1], 2, backend=name) for name in ("tiny", "cpu"))
        np.testing.assert_allclose(*filtered, rtol=1e-14)
    # Once each: the second round found its jobs in the cache.
    assert importlib.import_module(module).seen == ["Select", "Resample", "Fir"]


def test_a_plugin_is_imported_only_when_it_is_needed(install):
    other = install("another", WORKING)
    cuda = install("cuda", "from host_as_device import *")
    fr.resize(X, (4, 4))
    assert cuda not in sys.modules
    fr.resize(Exported(X), (4, 4), out=Exported(np.empty((4, 4, 3), np.uint8)))
    assert cuda in sys.modules and other not in sys.modules
    assert fr.backends() == {"cpu": "available", "another": "available", "cuda": "available"}


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import a_missing_library", "failed to load (ModuleNotFoundError"),
        ("def", "failed to load (SyntaxError"),
        (WORKING + "def unavailable(): raise OSError('no driver')", "OSError: no driver"),
        (WORKING + "api_version = 2", "version 2 of plans, not 1: upgrade fastresample"),
        (WORKING + "api_version = 0", "upgrade the plugin"),
        (WORKING + "del prepare", "it lacks prepare"),
        ("", "api_version"),
    ],
)
def test_a_broken_plugin_warns_once_and_leaves_the_cpu_working(source, reason, install):
    expected = fr.resize(X, (4, 5))
    install("broken", source)
    with pytest.warns(RuntimeWarning, match=re.escape(reason)):
        status = fr.backends()["broken"]
    assert status.startswith("unavailable: ") and reason in status
    with warnings.catch_warnings(action="error"):
        with pytest.raises(ValueError, match=re.escape(reason)):
            fr.resize(X, (4, 5), backend="broken")
        assert_same_bytes(fr.resize(X, (4, 5), backend="cpu"), expected)


@pytest.mark.parametrize("name", ["twice", "cpu"])
def test_a_duplicate_name_warns_and_the_first_is_kept(name, install):
    install(name, "raise AssertionError")
    install("twice", WORKING)
    with pytest.warns(RuntimeWarning, match=f"'{name}' is registered twice"):
        assert fr.backends() == {"cpu": "available", "twice": "available"}


def test_an_unavailable_backend_gives_its_reason_and_another_may_serve(install):
    install("cuda", "from host_as_device import *\ndef unavailable(): return 'no driver'")
    out = np.zeros((4, 5, 3), np.uint8)
    with warnings.catch_warnings(action="error"):
        assert fr.backends()["cuda"] == "unavailable: no driver"
    with pytest.raises(ValueError, match="x is on cuda, but backend 'cuda' is unavailable: no driver"):
        fr.resize(Exported(X), (4, 5), out=Exported(out))
    install("spare", "from host_as_device import *")
    fr.resize(Exported(X), (4, 5), out=Exported(out))
    assert_same_bytes(out, fr.resize(X, (4, 5)))


@pytest.mark.parametrize("out", [None, Exported(np.empty((4, 5, 3), np.uint8))])
def test_a_gpu_array_with_no_plugin_is_told_how_to_install_it(out):
    with pytest.raises(ValueError, match=re.escape("pip install ./plugins/cuda")):
        fr.resize(Exported(X), (4, 5), out=out)


def test_data_is_never_moved_between_devices(install):
    install("cuda", "from host_as_device import *")
    out = np.zeros((4, 5, 3), np.uint8)
    for x, target, backend, message in [
        (X, out, "cuda", "takes arrays on cuda, but x is on cpu"),
        (Exported(X), Exported(out), "cpu", "takes arrays on cpu, but x is on cuda"),
        (X, Exported(out), None, "out is on cuda:0 but x is on cpu:0"),
        (Exported(X), out, None, "out is on cpu:0 but x is on cuda:0"),
        (Exported(X), Exported(out, ordinal=1), None, "out is on cuda:1 but x is on cuda:0"),
    ]:
        with pytest.raises(ValueError, match=message):
            fr.resize(x, (4, 5), out=target, backend=backend)
    assert not out.any()


def test_a_wrong_name_lists_the_right_ones(install):
    install("tiny", WORKING)
    with pytest.raises(ValueError, match="backend='tinny' is not installed: use one of cpu, tiny"):
        fr.resize(X, (4, 5), backend="tinny")
    with pytest.raises(TypeError, match="backend=3 must be a name"):
        fr.resize(X, (4, 5), backend=3)
