"""Hunts for cliffs: extreme shapes, ratios, types and options, each timed against a model of its work.

The model is the time to copy the samples that are read and written, plus that of the multiplies in float32 vectors.
"""

import argparse
import math
import time

import numpy as np

import fastresample as fr

_MAX_SAMPLES = 12e6
_RADII = {"nearest": 0, "area": 0.5, "linear": 1, "cubic": 2, "lanczos3": 3}
_TYPES = ["uint8", "uint8", "int8", "uint16", "int16", "int32", "float16", "float32", "float32", "float64"]
# About what a core does in a nanosecond, and what any call costs.
_BYTES, _MULTIPLIES, _CALL_NANOSECONDS = 10, 16, 10_000


def _between(rng, low, high):
    return low * (high / low) ** rng.random()


def random_call(rng):
    while True:
        rank = rng.choice([1, 2, 2, 2, 3])
        lengths = [int(_between(rng, 1, 1e7 if rank == 1 else 1e5 if rank == 2 else 1e3)) for _ in range(rank)]
        ratios = [_between(rng, 1 / 2000, 100) if rng.random() < 0.5 else _between(rng, 0.2, 3) for _ in lengths]
        size = [max(int(n * ratio), 1) for n, ratio in zip(lengths, ratios, strict=True)]
        planes, channels = rng.choice([1, 1, 1, 3, 40]), rng.choice([1, 1, 2, 3, 4, 16])
        if 1e5 < planes * channels * max(math.prod(lengths), math.prod(size)) < _MAX_SAMPLES:
            break
    options = {"size": tuple(size), "method": str(rng.choice(list(_RADII))), "axes": tuple(range(1, rank + 1))}
    extras = [{"antialias": False}, {"nodata": 0}, {"linear_light": True}, {"dtype": "float32"}]
    extras += [{"alpha": "straight"}] * int(channels in (2, 4))
    options |= extras[rng.integers(len(extras))] if rng.random() < 0.4 else {}
    return (int(planes), *lengths, int(channels)), str(rng.choice(_TYPES)), options


def modelled_nanoseconds(shape, dtype, options):
    """With the passes that shrink the most coming first."""
    is_widened = options.get("antialias", True) or options["method"] == "area"
    samples, multiplies = math.prod(shape), 0
    moved = samples
    for n, m in sorted(zip(shape[1:-1], options["size"], strict=True), key=lambda pair: pair[1] / pair[0]):
        samples *= m / n
        multiplies += samples * min(2 * _RADII[options["method"]] * (max(n / m, 1) if is_widened else 1), n)
    return _CALL_NANOSECONDS + (moved + samples) * np.dtype(dtype).itemsize / _BYTES + multiplies / _MULTIPLIES


def measured_nanoseconds(shape, dtype, options):
    """Of the first call, which plans, and of the best later one."""
    x, times = np.full(shape, 1, dtype), []
    for _ in range(3):
        start = time.perf_counter_ns()
        fr.resize(x, threads=1, **options)
        times.append(time.perf_counter_ns() - start)
    return times[0], min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--worst", type=int, default=30, help="how many calls to list")
    arguments = parser.parse_args()
    rng, rows = np.random.default_rng(arguments.seed), []
    for call in [random_call(rng) for _ in range(arguments.count)]:
        first, best = measured_nanoseconds(*call)
        rows.append((best / modelled_nanoseconds(*call), best / 1e6, first / 1e6, call))
    rows.sort(key=lambda row: -row[0])
    print("times the model, ms, first call's ms")
    for ratio, best, first, (shape, dtype, options) in rows[: arguments.worst]:
        given = " ".join(f"{name}={value}" for name, value in options.items() if name != "axes")
        print(f"{ratio:7.1f}{best:8.1f}{first:8.1f}  {dtype}{shape} {given}")
    print("percentiles 50, 90 and 99:", np.percentile([row[0] for row in rows], [50, 90, 99]).round(1))


if __name__ == "__main__":
    main()
