"""Builds the Cython modules: the baseline ones, and the kernels once for each instruction set."""

import os
import sysconfig
import tempfile
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

PACKAGE = Path("fastresample")
SIMD = PACKAGE / "_cpu" / "simd"

AVX2 = ["-mavx2", "-mfma", "-mf16c"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]
VARIANTS = {
    "x86_64": {"avx2": AVX2, "avx512bw": AVX512, "avx512": [*AVX512, "-mavx512vbmi", "-mavx512vnni"]},
    "aarch64": {"neon": []},
    "arm64": {"neon": []},
}

# Results must not depend on what the compiler chooses to fuse. The two flags after that change
# no value, and let it vectorise loops that round or compare.
FLAGS = ["-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing"]
# GCC gives only 100 loops in a function registers of their own, and the kernels have more: a tenth of their speed.
FLAGS += ["--param=ira-max-loops-num=3000"]
FLAGS += ["-Wno-unused-function", *([] if "-O" in os.environ.get("CFLAGS", "") else ["-O3"])]
# Cython's direct calls to an inner function ignore the type that it returns, which GCC 14 refuses.
DIRECTIVES = {"language_level": 3, "auto_pickle": False, "optimize.inline_defnode_calls": False}
# Python modules keep Python's meaning.
C_DIRECTIVES = {"boundscheck": False, "wraparound": False, "cdivision": True}


def extensions() -> list[Extension]:
    variants = {"portable": [], **VARIANTS.get(sysconfig.get_platform().rpartition("-")[2], {})}
    # The checks in tests/platforms rebuild one variant, over a copy of the others.
    variants = {name: variants[name] for name in os.environ.get("_FASTRESAMPLE_VARIANTS", "").split()} or variants
    modules = []
    # A Python module is compiled too if it has a .pxd, which names the types that its annotations may use.
    typed = [path.with_suffix(".py") for path in PACKAGE.rglob("*.pxd") if path.with_suffix(".py").exists()]
    for source in sorted([*PACKAGE.rglob("*.pyx"), *typed]):
        macros: list[tuple[str, str | None]] = [("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")]
        # Those only call Python's API, so more optimising would only take longer to build.
        flags, headers = [*FLAGS, *["-O1"] * (source in typed)], []
        if source.parent.name in ("variants", "_tables"):
            # Kernels are specialised by constant arguments, which only works if they are inlined.
            macros += [("CYTHON_INLINE", "inline __attribute__((always_inline))")]
        if source.parent.name == "variants":
            if source.stem not in variants:
                continue
            flags += variants[source.stem]
            headers = [str(header) for header in SIMD.glob("*.h")]
            macros += [("SIMD_HEADER", f'"{source.stem.removesuffix("bw")}.h"')]
        name = ".".join(source.with_suffix("").parts)
        includes = [numpy.get_include(), str(SIMD)]
        modules.append(Extension(name, [str(source)], includes, macros, extra_compile_args=flags, depends=headers))
    return modules


class BuildWithOpenMP(build_ext):
    """Uses OpenMP where the compiler has it, unless FASTRESAMPLE_OPENMP=0. Without it, all is serial."""

    def build_extensions(self) -> None:
        if os.environ.get("FASTRESAMPLE_OPENMP") != "0" and self.has_openmp():
            for extension in self.extensions:
                if "._cpu.variants." in extension.name or extension.name.endswith(".features"):
                    extension.extra_compile_args.append("-fopenmp")
                    extension.extra_link_args.append("-fopenmp")
        self.parallel = self.parallel or os.cpu_count()
        super().build_extensions()

    def has_openmp(self) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text("#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }\n")
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=["-fopenmp"])
                self.compiler.link_shared_object(objects, "probe.so", folder, extra_postargs=["-fopenmp"])
            except (CompileError, LinkError):
                self.warn("the compiler has no OpenMP: fastresample will use one thread")
                return False
        return True


if __name__ == "__main__":
    options = {"build_dir": "build/cython", "include_path": [str(SIMD)], "nthreads": os.cpu_count()}
    modules = []
    for suffix, directives in ((".pyx", DIRECTIVES | C_DIRECTIVES), (".py", DIRECTIVES)):
        group = [module for module in extensions() if module.sources[0].endswith(suffix)]
        modules += cythonize(group, compiler_directives=directives, **options)
    setup(ext_modules=modules, cmdclass={"build_ext": BuildWithOpenMP})
