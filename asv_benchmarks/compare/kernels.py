"""Prints each kernel's cycles for an output element, beside this CPU's measured peaks for copying and multiplying.

Each row resamples one axis in the L2 cache, with the kernel forced. It needs a C compiler, to measure the peaks.
"""

import ctypes
import subprocess
import tempfile
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

import fastresample as fr
from fastresample import _cpu
from fastresample._cpu.variants import VARIANTS
from fastresample._run import inspection

from .timing import best_ms

ROUNDS = 100_000
PEAKS = """
#include <stdint.h>
#include <string.h>
#define SIMD static inline __attribute__((always_inline))
#include SIMD_HEADER
#define TEN(step) _Pragma("GCC unroll 10") for (int k = 0; k < 10; k++) step;
int width(void) { return BYTES; }
/* Each addition waits a cycle for the one before. */
long cycles(long n) { long x = 0, y = n; while (n--) TEN({ x += y; __asm__ volatile("" : "+r"(x)); }) return x; }
#define LOAD vec s[10], b = v_load(p + 10); TEN(s[k] = v_load(p + k))
#define SUMS(step) LOAD while (n--) TEN(step) TEN(v_store(p + k, s[k]))
void floats(long n, vec *p) { SUMS(s[k] = v_fused(s[k], b, b, 4)) }
void pairs(long n, vec *p) { SUMS(s[k] = v_dot_pairs(s[k], v_load(p = (vec *)opaque(p)), b)) }
"""
# The type, the channels, the method, and the source samples for each output.
WORK = [
    ("uint8", 3, "linear", 0.5),
    ("uint8", 3, "linear", 4.2),
    ("uint8", 3, "cubic", 4.2),
    ("uint8", 1, "linear", 16.5),
    ("float32", 1, "linear", 0.5),
    ("float32", 3, "cubic", 4.2),
    ("float32", 64, "cubic", 1.3),
    ("float32", 1, "cubic", 16.5),
]


def peaks() -> tuple[float, dict[str, float]]:
    """The cycles in a millisecond, and the multiplies in a cycle for each type."""
    variant = VARIANTS[_cpu.instruction_set()]
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"-m{feature}" for feature in variant.features] + [f"-DSIMD_HEADER=<{variant.header}>"]
        flags += ["-O3", "-shared", "-fPIC", f"-I{Path(_cpu.__file__).parent / 'simd'}", "-o", f"{folder}/peaks.so"]
        subprocess.run(["cc", *flags, "-x", "c", "-"], input=PEAKS, text=True, check=True)
        library = ctypes.CDLL(f"{folder}/peaks.so")
    memory = np.zeros(256, np.float32)
    arguments = ctypes.c_long(ROUNDS), ctypes.c_void_p(memory.ctypes.data)
    ms = best_ms({name: partial(library[name], *arguments) for name in ("cycles", "floats", "pairs")}, 0.3)
    lanes = library.width() / 4 * ms["cycles"]
    return 10 * ROUNDS / ms["cycles"], {"float32": lanes / ms["floats"], "uint8": 2 * lanes / ms["pairs"]}


def main() -> None:
    clock, multiplies = peaks()
    block = np.ones((2, 128 << 10), np.uint8)
    copied = block[0].nbytes / clock / best_ms({"copy": partial(np.copyto, *block)}, 0.1)["copy"]
    print(f"{_cpu.instruction_set()} at {clock / 1e6:.2f} GHz. A cycle copies {copied:.1f} bytes,", end=" ")
    print(f"or makes {multiplies['float32']:.0f} float32 or {multiplies['uint8']:.0f} int16 products.\n")
    print("| kernel | work | cycles | copy | multiplies |\n|---|---|--:|--:|--:|")
    registry = import_module(f"fastresample._cpu.variants.{_cpu.instruction_set()}.registry")
    for axis, kinds in enumerate((registry.VERTICAL_KERNELS, registry.HORIZONTAL_KERNELS)):
        for kind in kinds:
            for dtype, channels, method, ratio in WORK:
                across = (128 << 10) // (np.dtype(dtype).itemsize * channels * 64)
                x = np.ones((64, max(across, 32), channels), dtype)
                out = fr.resize(x, round(x.shape[axis] / ratio), method, axes=axis)
                call = partial(fr.resize, x, out.shape[axis], method, axes=axis, out=out, threads=1)
                with inspection.kernels(force=kind.__name__) as names:
                    call()
                    if kind.__name__ not in names:
                        continue
                    cycles = clock * best_ms({"": call}, 0)[""] / out.size
                taps = {"linear": 2, "cubic": 4}[method] * max(ratio, 1)
                floors = f"{(x.nbytes + out.nbytes) / 2 / copied / out.size:.2f} | {taps / multiplies[dtype]:.2f}"
                print(f"| {kind.__name__} | {dtype} x {channels}, {method}, {ratio} to 1 | {cycles:.2f} | {floors} |")


if __name__ == "__main__":
    main()
