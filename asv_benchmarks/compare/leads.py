"""Our lead over the fastest peer on each workload."""

import argparse
import statistics
import warnings

import numpy as np

import fastresample as fr

from ..benchmarks.workloads import WORKLOADS
from . import peers
from .sweep import random_workloads
from .timing import best_ms


def contestants(workload):
    """Our call and the peers'. Our result is first held against the reference library's."""
    x = workload.source()
    calls, expected = peers.calls_for(x, workload.options)
    ours = workload.call(x)
    # Pillow rounds between passes.
    allowed = {"float32": 2e-4, "float16": 2e-3}.get(x.dtype.name, 2)
    np.testing.assert_allclose(_visible(ours(), workload), _visible(expected, workload), 0, allowed)
    return ours, calls


def race(workload, seconds):
    """The fastest peer, its time and ours."""
    ours, calls = contestants(workload)
    times = best_ms(calls | {"ours": ours}, seconds, pause=0.03 if fr.get_num_threads() > 1 else 0)
    fastest = min(calls, key=times.get)
    return fastest, times[fastest], times["ours"]


def _visible(result, workload):
    """A colour shows, and is computed, only as far as it is opaque."""
    result = np.float64(result)
    if "alpha" in workload.options:
        result[..., :-1] *= result[..., -1:] / 255
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[""], help="run only workloads with one of these in their name")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=1.0, help="for each workload")
    parser.add_argument("--random", type=int, metavar="COUNT", help="draw this many workloads at random instead")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="torch|.*peers")
    peers.use_threads(arguments.threads)
    fr.show_config()

    workloads = random_workloads(arguments.random, arguments.seed) if arguments.random else WORKLOADS
    results, families = {}, {}
    print("| workload | fastest peer | its ms | our ms | lead |\n|---|---|--:|--:|--:|")
    for name, workload in workloads.items():
        if any(part in name for part in arguments.parts):
            peer, theirs, ours = race(workload, arguments.seconds)
            results[name] = peer, theirs / ours
            families.setdefault(name.partition("/")[0], []).append(theirs / ours)
            print(f"| {name} | {peer} | {theirs:.3f} | {ours:.3f} | {theirs / ours:.2f}x |", flush=True)
    families["all"] = [lead for _, lead in results.values()]
    print(", ".join(f"{family} {statistics.geometric_mean(leads):.2f}x" for family, leads in families.items()))
    print(f"the least lead is {min(families['all']):.2f}x")


if __name__ == "__main__":
    main()
