"""What `setup.py` builds on each platform, and that the choice at run time is among what was built."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastresample as fr
from fastresample import _cpu

ROOT = Path(__file__).parents[1]
X86 = ["avx2", "avx512bw", "avx512"]


@pytest.fixture
def setup(monkeypatch):
    monkeypatch.chdir(ROOT)
    return runpy.run_path("setup.py")


@pytest.mark.parametrize(
    ("platform", "archflags", "expected"),
    [
        ("linux-x86_64", "", X86),
        ("linux-aarch64", "", ["neon"]),
        ("linux-riscv64", "", []),
        ("freebsd-14.1-RELEASE-amd64", "", X86),
        ("win-amd64", "", X86),
        ("macosx-11.0-arm64", "", ["neon"]),
        ("macosx-10.9-universal2", "", ["neon", *X86]),
        ("macosx-10.9-universal2", "-arch arm64", ["neon"]),
    ],
)
def test_each_platform_gets_its_variants(setup, platform, archflags, expected):
    assert list(setup["variants_for"](setup["architectures"](platform, archflags))) == ["portable", *expected]


def test_windows_gets_the_flags_that_python_supplies_elsewhere(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("sysconfig.get_platform", lambda: "win-amd64")
    module = runpy.run_path("setup.py")["extension"](Path("fastresample/_run/executor.pyx"))
    assert {"-DNDEBUG", "-fwrapv"} <= set(module.extra_compile_args)


def test_a_universal_build_compiles_each_variant_for_its_own_architecture(setup):
    flags = setup["variants_for"](["arm64", "x86_64"])
    assert (flags["portable"], flags["neon"]) == ([], ["-arch", "arm64"])
    assert flags["avx2"] == ["-mavx2", "-mfma", "-mf16c", "-arch", "x86_64"]


@pytest.mark.parametrize("kept", [*_cpu.instruction_sets(), None])
def test_only_a_variant_that_was_built_is_chosen(tmp_path, kept):
    def left_out(folder, names):
        place = Path(folder)
        return names if place.parent.name == "variants" and place.name != kept else []

    shutil.copytree(Path(fr.__file__).parent, tmp_path / "fastresample", ignore=left_out)
    program = "import fastresample as fr; print(fr._cpu.instruction_set(), fr.resize([0.0, 4.0], 4).tolist())"
    environment = os.environ | {"FASTRESAMPLE_ISA": "", "PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout == f"{kept} [0.0, 1.0, 3.0, 4.0]\n" if kept else "install fastresample again" in done.stderr
