"""Builds the Cython modules: the baseline ones, and the kernels once for each instruction set."""

import copy
import os
import re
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
PER_VARIANT = ("jobs", "packing", "kernels")
WITH_LOOPS = ("blend", "cache", "fir", "halve", "horizontal", "pipeline", "separable", "validate")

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
FLAGS += ["-fno-plt", "-Wno-unused-function", *([] if "-O" in os.environ.get("CFLAGS", "") else ["-O3"])]
# Cython's direct calls to an inner function ignore the type that it returns, which GCC 14 refuses.
DIRECTIVES = {"language_level": 3, "auto_pickle": False, "optimize.inline_defnode_calls": False}
# Python modules keep Python's meaning.
C_DIRECTIVES = {"boundscheck": False, "wraparound": False, "cdivision": True, "binding": False}


def extension(source: Path) -> Extension:
    macros: list[tuple[str, str | None]] = [("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")]
    # The others mostly call Python's API, so more optimising would only take longer to build.
    has_loops = source.parent.name in ("kernels", "packing", "_tables") or source.stem in WITH_LOOPS
    flags = [*FLAGS, *["-O1"] * (not has_loops)]
    if source.parent.name in (*PER_VARIANT, "_tables"):
        # Kernels are specialised by constant arguments, which only works if they are inlined.
        macros += [("CYTHON_INLINE", "inline __attribute__((always_inline))")]
    name = ".".join(source.with_suffix("").parts)
    return Extension(name, [str(source)], [numpy.get_include(), str(SIMD)], macros, extra_compile_args=flags)


def as_variant(module: Extension, variant: str, flags: list[str]) -> Extension:
    """The same C under the variant's name, so that it imports the other modules of that variant."""
    generic, package = rf"fastresample\._cpu\.({'|'.join(PER_VARIANT)})\.", f"fastresample._cpu.variants.{variant}."
    source = Path("build", "variants", variant, Path(module.sources[0]).name)
    text = re.sub(f'"{generic}', f'"{package}', Path(module.sources[0]).read_text())
    if not source.exists() or source.read_text() != text:
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(text)
    (PACKAGE / "_cpu" / "variants" / variant).mkdir(exist_ok=True)
    other = copy.deepcopy(module)
    other.name, other.sources = re.sub(generic, package, module.name), [str(source)]
    other.depends = [str(header) for header in SIMD.glob("*.h")]
    other.extra_compile_args += flags
    other.define_macros += [("SIMD_HEADER", f'"{variant.removesuffix("bw")}.h"')]
    return other


def extensions() -> list[Extension]:
    variants = {"portable": [], **VARIANTS.get(sysconfig.get_platform().rpartition("-")[2], {})}
    # The checks in tests/platforms rebuild one variant, over a copy of the others.
    variants = {name: variants[name] for name in os.environ.get("_FASTRESAMPLE_VARIANTS", "").split()} or variants
    # A Python module is compiled too if it has a .pxd, which names the types that its annotations may use.
    typed = [path.with_suffix(".py") for path in PACKAGE.rglob("*.pxd") if path.with_suffix(".py").exists()]
    modules, options = [], {"build_dir": "build/cython", "nthreads": os.cpu_count()}
    for sources, directives in ((PACKAGE.rglob("*.pyx"), DIRECTIVES | C_DIRECTIVES), (typed, DIRECTIVES)):
        group = [extension(source) for source in sorted(sources)]
        for module in cythonize(group, compiler_directives=directives, **options):
            is_generic = module.name.split(".")[-2] in PER_VARIANT
            modules += [as_variant(module, *variant) for variant in variants.items()] if is_generic else [module]
    # The longest to compile start first.
    return sorted(modules, key=lambda module: not module.name.endswith((".weigh", ".pick")))


class BuildWithOpenMP(build_ext):
    """Uses OpenMP where the compiler has it, unless FASTRESAMPLE_OPENMP=0. Without it, all is serial."""

    def build_extensions(self) -> None:
        if os.environ.get("FASTRESAMPLE_OPENMP") != "0" and self.has_openmp():
            for extension in self.extensions:
                if extension.name.endswith((".job", ".features")):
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
    setup(ext_modules=extensions(), cmdclass={"build_ext": BuildWithOpenMP})
