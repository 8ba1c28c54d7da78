"""Borders, splines, votes and the best class, against the CPU backend."""

import numpy as np
import pytest
from device import check_resize
from samples import INTEGERS, TYPES, noise, random_call, random_geometry, random_like_call

import fastresample as fr


@pytest.mark.parametrize("method", ["nearest", "linear", "area", "spline3"])
def test_borders_give_the_cpus_bytes(method, hardware, rng):
    for _ in range(6):
        x, options = random_call(rng, method, longest=8 if method == "spline3" else 16)
        options["border"] = tuple(
            rng.choice(["edge", "symmetric", "reflect", "wrap", "constant"], len(options["size"]))
        )
        options |= {"antialias": False} if method == "spline3" else {}
        if not options.get("align_corners"):
            options["box"] = tuple((-1.5 * x.shape[axis], x.shape[axis] + 2) for axis in options["axes"])
        check_resize(rng, x, options | ({"min_valid": 0.2} if "nodata" in options else {}))


@pytest.mark.parametrize("method", ["linear", "area"])
def test_a_vote_gives_the_cpus_ids(method, rng):
    for _ in range(20):
        shape, options = random_geometry(rng, method, 10)
        check_resize(rng, noise(rng, 3, rng.choice(INTEGERS))[rng.integers(3, size=shape)], options, fr.resize_labels)


def test_the_best_class_is_the_cpus(hardware, rng):
    for _ in range(8):
        shape, options = random_geometry(rng, "cubic", 16, 3)
        x = noise(rng, shape, rng.choice(TYPES))
        if x.dtype.kind == "f":
            x[rng.random(shape) < 0.01] = np.nan
        check_resize(rng, x, options | {"class_axis": -1, "dtype": rng.choice(["u1", "i8"])}, fr.resize_argmax)
    x, options = random_like_call(rng, 24)
    check_resize(rng, x, options, fr.resize_argmax)
