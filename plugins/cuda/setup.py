"""Builds the one extension with nvcc, which links the CUDA runtime in statically."""

import importlib.metadata
import os
import shutil
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import PlatformError

# Code for one of these also runs on later GPUs of the same major version.
ARCHITECTURES = ("75", "80", "90", "100", "120")
COMPILER_WHEELS = [f"nvidia-{part}==13.0.*" for part in ("cuda-nvcc", "cuda-crt", "cuda-runtime", "cuda-cccl", "nvvm")]

FLAGS = [
    *("-std=c++17", "-O3", "--cudart=static"),
    # Results must not depend on what the compiler chooses to fuse.
    "--fmad=false",
    # The process may hold other copies of the CUDA runtime, such as torch's.
    *("--compiler-options=-fPIC,-fvisibility=hidden,-fno-strict-aliasing", "--linker-options=--exclude-libs=ALL,-s"),
]


def nvcc_command() -> list[str]:
    if nvcc := shutil.which("nvcc"):
        return [nvcc]
    try:
        root = Path(str(importlib.metadata.distribution("nvidia-cuda-nvcc").locate_file("nvidia/cu13")))
    except importlib.metadata.PackageNotFoundError:
        raise PlatformError(f"nvcc is not on PATH: put it there, or install {' '.join(COMPILER_WHEELS)}") from None
    return [str(root / "bin" / "nvcc"), f"-L{root / 'lib'}"]


def targets(nvcc: str) -> list[str]:
    """Machine code for each architecture, and the oldest's PTX, which the driver compiles for any other."""
    chosen = os.environ.get("FASTRESAMPLE_CUDA_ARCHITECTURES", "").replace(",", " ").split()
    if not chosen:
        known = subprocess.check_output([nvcc, "--list-gpu-code"], text=True).split()
        chosen = [number for number in ARCHITECTURES if f"sm_{number}" in known]
    # The kernels' __grid_constant__ parameters need Volta.
    if not all(number.isdigit() and int(number) >= 70 for number in chosen):
        raise PlatformError(f"FASTRESAMPLE_CUDA_ARCHITECTURES holds {chosen}: give numbers from 70 up, such as '80 90'")
    oldest = min(chosen, key=int)
    codes = [(number, f"sm_{number}") for number in chosen] + [(oldest, f"compute_{oldest}")]
    return [f"--generate-code=arch=compute_{number},code={code}" for number, code in codes]


class BuildWithNvcc(build_ext):
    def build_extension(self, extension: Extension) -> None:
        (binding,) = cythonize([extension], build_dir=self.build_temp)
        output = Path(self.get_ext_fullpath(extension.name))
        output.parent.mkdir(parents=True, exist_ok=True)
        nvcc = nvcc_command()
        command = [*nvcc, *FLAGS, *targets(nvcc[0]), "-Icsrc", f"-I{sysconfig.get_path('include')}"]

        def compiled(source: str | Path) -> str:
            result = f"{self.build_temp}/{Path(source).name}.o"
            subprocess.run([*command, "--compile", source, "-o", result], check=True)
            return result

        sources = [*sorted(Path("csrc").rglob("*.cu")), *binding.sources, *sorted(Path("csrc").rglob("*.cpp"))]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            objects = list(pool.map(compiled, sources))
        subprocess.run([*command, "--shared", *objects, "-o", output], check=True)


if __name__ == "__main__":
    setup(
        ext_modules=[Extension("fastresample_cuda._runtime", ["fastresample_cuda/_runtime.pyx"], language="c++")],
        cmdclass={"build_ext": BuildWithNvcc},
        setup_requires=[] if shutil.which("nvcc") else COMPILER_WHEELS,
    )
