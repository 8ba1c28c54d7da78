"""Awkward layouts and ratios against their plain neighbours, and two threads against one."""

import itertools
from functools import partial

import numpy as np

import fastresample as fr

from ..benchmarks.workloads import WORKLOADS, image
from .timing import best_ms


def neighbours():
    print("time over that of a plain 1024x1024 array")
    for dtype, channels, method, size in itertools.product(
        ("uint8", "float32"), ((3,), ()), ("nearest", "linear", "cubic", "area"), ((512, 512), (1500, 1500))
    ):
        x = image((1024, 1024, *channels), None, None, dtype).source()
        views = {"plain": x, "[..., ::-1]": x[..., ::-1], "[::-1]": x[::-1], "Fortran": np.asfortranarray(x)}
        calls = {name: partial(fr.resize, view, size, method) for name, view in views.items()}
        calls["one less"] = partial(fr.resize, x, (size[0] - 1, size[1] - 1), method)
        times = best_ms(calls, 0.3)
        plain = times.pop("plain")
        ratios = "  ".join(f"{name} {time / plain:.2f}" for name, time in times.items())
        print(f"{dtype:8}{channels!s:5}{method:8}to {size[0]:4} {plain:6.2f} ms  {ratios}")


def two_threads():
    for name, workload in WORKLOADS.items():
        call = workload.call(workload.source())
        times = best_ms({threads: partial(call, threads=threads) for threads in (1, 2)}, 0.5)
        if times[1] > 1:
            print(f"{name:28}{times[1]:6.2f} ms, and {times[1] / times[2]:.2f}x as fast on two threads")


if __name__ == "__main__":
    fr.set_num_threads(1)
    neighbours()
    two_threads()
