"""Builds the Cython modules: the baseline ones, and the kernels once for each instruction set."""

import copy
import os
import platform
import re
import runpy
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
PER_VARIANT = ("conv", "jobs", "labels", "rows", "warp")
WITH_OPENMP = ("features", "job")
WITH_LOOPS = ("cache", "validate")
# These only set kernels up, apart from the shuffles of "nearest", which measured a tenth slower with -O3.
WITHOUT_LOOPS = ("batch_transposed", "horizontal", "nearest", "registry", "vertical", "warping")

VARIANTS = runpy.run_path(str(PACKAGE / "_cpu" / "variants" / "__init__.py"))["VARIANTS"]
# The ends of platforms' names, and what each means.
ARCHITECTURES = {
    "x86_64": ["x86_64"],
    "amd64": ["x86_64"],
    "aarch64": ["arm64"],
    "arm64": ["arm64"],
    "universal2": ["arm64", "x86_64"],
}
PLATFORM = sysconfig.get_platform()
IS_WINDOWS = PLATFORM.startswith(("win", "mingw"))

# Results must not depend on what the compiler chooses to fuse. The two flags after that change
# no value, and let it vectorise loops that round or compare.
FLAGS = ["-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing"]
# GCC gives only 100 loops in a function registers of their own, and the kernels have more: a tenth of their speed.
FLAGS += ["--param=ira-max-loops-num=3000"]
FLAGS += ["-fno-plt", "-Wno-unused-function", *([] if "-O" in os.environ.get("CFLAGS", "") else ["-O3"])]
if IS_WINDOWS:
    # GCC cannot align Windows' stack for AVX. Without SSE4, which NumPy needs too, rounding a weight is a call.
    FLAGS += ["-DMS_WIN64", "-Wa,-muse-unaligned-vector-move", "-msse4.1"]
    # Elsewhere Python's own flags have these two, but setuptools gives MinGW none of those.
    FLAGS += ["-DNDEBUG", "-fwrapv"]
# Cython's direct calls to an inner function ignore the type that it returns, which GCC 14 refuses.
DIRECTIVES = {"language_level": 3, "auto_pickle": False, "optimize.inline_defnode_calls": False}
# Python modules keep Python's meaning.
C_DIRECTIVES = {"boundscheck": False, "wraparound": False, "cdivision": True, "binding": False}


def extension(source: Path) -> Extension:
    macros: list[tuple[str, str | None]] = [("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")]
    # The others mostly call Python's API, so more optimising would only take longer to build.
    has_loops = source.parent.name in (*PER_VARIANT, "_tables")
    is_optimised = source.stem in WITH_LOOPS or (has_loops and source.stem not in WITHOUT_LOOPS)
    flags = [*FLAGS, *["-O1"] * (not is_optimised)]
    if has_loops:
        # Kernels are specialised by constant arguments, which only works if they are inlined.
        macros += [("CYTHON_INLINE", "inline __attribute__((always_inline))")]
    name = ".".join(source.with_suffix("").parts)
    module = Extension(name, [str(source)], [numpy.get_include(), str(SIMD)], macros, extra_compile_args=flags)
    if IS_WINDOWS:
        # No DLL of MinGW's is needed then.
        module.extra_link_args = ["-static", "-s"]
        # MinGW's own fma rounds twice, so the mathematics is Windows'. Its OpenMP must keep its own heap.
        module.libraries = [] if source.stem in WITH_OPENMP else ["ucrtbase"]
    return module


def architectures(name: str, archflags: str) -> list[str]:
    """Those that the platform `name` is for. On macOS, ARCHFLAGS overrides Python's own."""
    chosen = re.findall(r"-arch +(\w+)", archflags) if name.startswith("macosx") else []
    return chosen or ARCHITECTURES.get(name.rpartition("-")[2], [])


def variants_for(targets: list[str]) -> dict[str, list[str]]:
    """Each variant's name, and the flags to compile and to link it with."""
    return {
        name: [f"-m{feature}" for feature in variant.features]
        + ["-arch", variant.architecture] * (len(targets) > 1 and variant.architecture is not None)
        for name, variant in VARIANTS.items()
        if variant.architecture in (None, *targets)
    }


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
    other.extra_link_args += flags
    other.define_macros += [("SIMD_HEADER", f"<{VARIANTS[variant].header}>")]
    return other


def extensions() -> list[Extension]:
    variants = variants_for(architectures(PLATFORM, os.environ.get("ARCHFLAGS", "")))
    # The checks in tests/platforms rebuild one variant, over a copy of the others.
    named = set(os.environ.get("_FASTRESAMPLE_VARIANTS", "").split()) - {"native"}
    variants = {name: variants[name] for name in named} or variants
    # A Python module is compiled too if it has a .pxd, which names the types that its annotations may use.
    typed = [path.with_suffix(".py") for path in PACKAGE.rglob("*.pxd") if path.with_suffix(".py").exists()]
    modules, options = [], {"build_dir": "build/cython", "nthreads": os.cpu_count()}
    for sources, directives in ((PACKAGE.rglob("*.pyx"), DIRECTIVES | C_DIRECTIVES), (typed, DIRECTIVES)):
        group = [extension(source) for source in sorted(sources)]
        for module in cythonize(group, compiler_directives=directives, **options):
            is_generic = module.name.split(".")[-2] in PER_VARIANT and "._cpu." in module.name
            modules += [as_variant(module, *variant) for variant in variants.items()] if is_generic else [module]
    # The longest to compile start first.
    return sorted(modules, key=lambda module: not module.name.endswith((".convolve_rows", "_shuffle", ".tiles")))


class BuildKernels(build_ext):
    """Uses OpenMP where the compiler has it, unless FASTRESAMPLE_OPENMP=0. Without it, all is serial."""

    def finalize_options(self) -> None:
        # The kernels are written in GCC's vector extensions, which MSVC lacks.
        self.compiler = self.compiler or ("mingw32" if os.name == "nt" else None)
        super().finalize_options()

    def build_extensions(self) -> None:
        if os.environ.get("FASTRESAMPLE_OPENMP") != "0":
            self.add_openmp()
        if os.environ.get("_FASTRESAMPLE_VARIANTS") == "native":
            self.keep_this_cpus_variant()
        self.parallel = self.parallel or os.cpu_count()
        super().build_extensions()

    def add_openmp(self) -> None:
        if not self.builds("#include <omp.h>\nint threads(void) { return omp_get_max_threads(); }\n", ["-fopenmp"]):
            self.warn("the compiler has no OpenMP: fastresample will use one thread")
            return
        for module in self.extensions:
            if module.name.rpartition(".")[2] in WITH_OPENMP:
                module.extra_compile_args.append("-fopenmp")
                module.extra_link_args.append("-fopenmp")

    def keep_this_cpus_variant(self) -> None:
        def runs_here(name: str) -> bool:
            macros = " && ".join([f"defined(__{feature.upper()}__)" for feature in VARIANTS[name].features])
            return not macros or self.builds(f"#if !({macros})\n#error not on this CPU\n#endif\n", ["-march=native"])

        names = list(variants_for(architectures(platform.machine().lower(), "")))
        # The import will use nothing above FASTRESAMPLE_ISA.
        highest = VARIANTS.get(os.environ.get("FASTRESAMPLE_ISA", "").strip().lower(), VARIANTS[names[-1]])
        best = next(name for name in reversed(names) if VARIANTS[name].rank <= highest.rank and runs_here(name))
        self.extensions[:] = [m for m in self.extensions if ".variants." not in m.name or f".{best}." in m.name]

    def builds(self, text: str, flags: list[str]) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text(text)
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=flags)
                self.compiler.link_shared_object(objects, "probe.so", folder, extra_postargs=flags)
            except (CompileError, LinkError):
                return False
        return True


if __name__ == "__main__":
    setup(ext_modules=extensions(), cmdclass={"build_ext": BuildKernels})
