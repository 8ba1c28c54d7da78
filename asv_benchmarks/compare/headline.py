"""Our leads by kind of work, on one thread, with each of this CPU's widest instruction sets."""

import argparse
import statistics
import warnings
from contextlib import contextmanager, nullcontext
from functools import partial

import SimpleITK as itk

import fastresample as fr
import fastresample.compat
from fastresample import _cpu
from fastresample._run import cache

from ..benchmarks.jobs import JOBS
from ..benchmarks.workloads import WORKLOADS
from . import jobs, peers
from .chart import draw
from .leads import contestants
from .timing import best_ms

#: A row is of the last kind that has a prefix of its name.
KINDS = {
    "photos": ("photo/", "exact/", "frame/", "file/"),
    "crops and warps": ("crops/", "stack/", "warp/", "remap/"),
    "tensors": ("tensor/", "fir/", "argmax/", "grid_sample/"),
    "volumes": ("zoom/", "labels/", "warp/volume"),
    "unedited code": ("patch/",),
}
INSTRUCTION_SETS = [name for name in ("avx2", "avx512") if name in _cpu.instruction_sets()] or [_cpu.instruction_set()]


def rows():
    """Yields each row's name, our call, the peers' calls, and the library to patch."""
    for name, workload in WORKLOADS.items():
        yield name, *contestants(workload), None
    for name, make in JOBS.items():
        call, (kind, case) = make(), name.split("/")
        yield name, call, jobs.PEERS[kind](case, call), None
    for name, (library, call) in jobs.unedited_calls().items():
        yield f"patch/{name}", call, {"the same call": call}, library


@contextmanager
def turn_of(library, name):
    is_ours = name in INSTRUCTION_SETS
    if is_ours:
        _cpu.use_instruction_set(name)
        cache.forget_calls()
    with fastresample.compat.patch(library) if is_ours and library else nullcontext():
        yield


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.0, help="for each row")
    parser.add_argument("--chart", metavar="FILE", help="draw the leads here")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="torch|.*peers")
    peers.use_threads(1)
    itk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    fr.show_config()

    leads = {kind: {} for kind in KINDS}
    print(f"| row | fastest peer | its ms | {' | '.join(INSTRUCTION_SETS)} |")
    for name, ours, calls, library in rows():
        times = best_ms(calls | dict.fromkeys(INSTRUCTION_SETS, ours), arguments.seconds, 0, partial(turn_of, library))
        peer = min(calls, key=times.get)
        own = [times[peer] / times[each] for each in INSTRUCTION_SETS]
        print(f"| {name} | {peer} | {times[peer]:.3f} |", *[f"{lead:.2f}x |" for lead in own], flush=True)
        for kind in [kind for kind, prefixes in KINDS.items() if name.startswith(prefixes)][-1:]:
            leads[kind][name] = own
    for kind, own in leads.items():
        cells = [
            f"{statistics.geometric_mean(each):.1f}x ({min(each):.1f}x to {max(each):.1f}x) |"
            for each in zip(*own.values(), strict=True)
        ]
        print(f"| {kind} | {len(own)} |", *cells)
    if arguments.chart:
        draw(leads, INSTRUCTION_SETS, arguments.chart)


if __name__ == "__main__":
    main()
