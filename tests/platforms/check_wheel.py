"""Fails unless the installed package has threads and every variant for its CPU's kind, and gives the stored bytes."""

import sys
from importlib.util import find_spec
from pathlib import Path

import fastresample as fr
from fastresample._cpu import instruction_set
from fastresample._cpu.features import ARCHITECTURE, HAS_OPENMP
from fastresample._cpu.variants import VARIANTS

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE), str(HERE.parent)]

if __name__ == "__main__":
    from digests import digests

    fr.show_config()
    assert HERE.parents[1] != Path(fr.__file__).resolve().parents[1], "this is the checkout, not an installed wheel"
    assert HAS_OPENMP, "the wheel has no threads"
    assert instruction_set() != "portable", "the wheel has no SIMD for this CPU"
    for name, variant in VARIANTS.items():
        if variant.architecture in (None, ARCHITECTURE):
            assert find_spec(f"fastresample._cpu.variants.{name}.separable"), f"the wheel lacks {name}"
    fr.set_num_threads(2)
    assert [digest for digest, _ in digests()] == (HERE.parent / "data" / "digests.txt").read_text().split()
