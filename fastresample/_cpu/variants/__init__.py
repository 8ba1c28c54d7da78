"""The kernels, compiled for each instruction set. `setup.py` builds from this table, and `_cpu` chooses from it."""

from typing import NamedTuple


class Variant(NamedTuple):
    #: This is None if the variant runs on any architecture.
    architecture: str | None
    #: `FASTRESAMPLE_ISA` allows the variant that it names, and those of lower rank.
    rank: int
    header: str
    #: The features that the CPU must have, named as in GCC's ``-m`` options.
    features: tuple[str, ...] = ()


_AVX2 = ("avx2", "fma", "f16c")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512dq", "avx512vl")

#: The variants are listed slowest first.
VARIANTS = {
    "portable": Variant(None, 0, "portable.h"),
    "neon": Variant("arm64", 1, "neon.h"),
    "avx2": Variant("x86_64", 1, "avx2.h", _AVX2),
    "avx512bw": Variant("x86_64", 2, "avx512.h", _AVX512),
    "avx512": Variant("x86_64", 3, "avx512.h", (*_AVX512, "avx512vbmi", "avx512vnni")),
}
