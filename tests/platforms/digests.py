"""Prints a digest for each of many seeded calls, on the instruction set named. Every build must print the same."""

import hashlib
import sys

import numpy as np
from samples import METHODS, noise, random_call, random_filtering, random_image, random_like_call

import fastresample as fr
from fastresample import _cpu


def calls():
    rng = np.random.default_rng(0)
    for k in range(300):
        method = METHODS[k % len(METHODS)]
        yield fr.resize, *random_call(rng, method)
        x, options = random_image(rng, ("uint8", "uint8", "uint16", "float32")[k % 4], 400)
        yield fr.resize, x, options | {"method": method}
        yield fr.resize, *random_like_call(rng)
        yield fr.upfirdn2d, *random_filtering(rng, ("float16", "float32", "float64")[k % 3])
    # Kinds of work with kernels of their own, which the calls above seldom reach.
    for k in range(40):
        size = tuple(rng.integers((2, 64), (9, 100)).tolist())
        halved = noise(rng, (2 * size[0], 2 * size[1], 1 + k // 2 % 4), ("uint8", "uint16")[k % 2])
        yield fr.resize, halved[:, :: rng.choice([1, 1, -1])], {"size": size, "method": "area", "axes": "HWC"}
        options = {"size": size, "method": "cubic", "alpha": "straight", "like": (None, "pillow")[k % 2]}
        yield fr.resize, noise(rng, (*rng.integers((5, 40), (40, 300)), 4), "uint8"), options
        options = {"size": (size[0], 9), "like": "torch"}
        yield fr.resize, noise(rng, (2, 7, 8, 4 + 2 * k), "float32"), options | {"axes": "NHWC"}
        yield fr.resize, noise(rng, (70, 3 + k // 4, 5), ("uint8", "float32")[k % 2]), options | {"axes": "CHW"}
        before, after = rng.permutation([size[1], size[1] * (2 + k % 3)]).tolist()
        yield fr.resize, noise(rng, (6, before), "float32"), {"size": (5, after), "method": METHODS[k % len(METHODS)]}
    for k in range(100):
        yield from beyond_resizes(rng, ("uint8", "float32", "int16", "uint16", "float64")[k % 5], 2 + (k % 7 == 0))


def beyond_resizes(rng, dtype, rank):
    shape, size = (tuple(rng.integers(3, 150 if rank == 2 else 14, rank).tolist()) for _ in range(2))
    x, axes = noise(rng, (*shape, rng.choice([1, 3, 4])), dtype), tuple(range(rank))
    options = {"size": size, "axes": axes, "border": str(rng.choice(["constant", "edge", "reflect", "wrap"]))}
    matrix = (np.eye(rank, rank + 1) + rng.integers(-400, 400, (rank, rank + 1)) / 997).tolist()
    method = str(rng.choice(["nearest", "linear", "linear", "cubic", "lanczos3", "spline3"]))
    yield fr.warp, x, options | {"matrix": matrix, "method": method}
    yield fr.resize, x, options | {"method": "spline3"}
    yield fr.resize_argmax, x, {"size": size, "axes": axes}
    yield fr.resize_labels, rng.integers(0, 4, shape).astype(rng.choice(["u1", "i2", "u4"])), options


def digests():
    """Each result's digest, and the call in words."""
    for function, x, options in calls():
        result = function(x, **options)
        # A NaN's sign is the CPU's choice.
        result[result != result] = 7
        described = {name: value for name, value in options.items() if name != "f"}
        yield hashlib.sha256(result.tobytes()).hexdigest()[:16], f"{x.dtype} {x.shape} {described}"


if __name__ == "__main__":
    assert _cpu.instruction_set() == sys.argv[1], _cpu.instruction_set()
    for line in digests():
        print(*line)
