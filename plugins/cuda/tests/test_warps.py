"""Warps, against the CPU backend. The order of their sums is free."""

import numpy as np
import pytest
from device import both
from samples import TYPES, noise

import fastresample as fr

METHODS = ["nearest", "linear", "cubic", "lanczos3", "spline3"]
BORDERS = ["edge", "symmetric", "reflect", "wrap", "constant"]


def check(rng, function, x, options):
    result, expected = both(rng, function, x, options)
    is_copy, is_float = options["method"] == "nearest", x.dtype.kind == "f"
    error = max(np.finfo(x.dtype).resolution, 1e-5 if x.itemsize < 8 else 1e-12) * 4 if is_float else 1
    np.testing.assert_allclose(result.astype(float), expected, 0, 0 if is_copy else error, err_msg=str(options))
    assert is_float or (result != expected).sum() <= 0.05 * result.size + 1


@pytest.mark.parametrize("method", METHODS)
def test_matrices_and_positions_give_the_cpus_values(method, rng):
    for _ in range(20):
        rank = int(rng.choice([2, 2, 3]))
        shape, size = (tuple(rng.integers(1, 18 // rank, rank).tolist()) for _ in range(2))
        x = noise(rng, (2, *shape, 3), rng.choice([name for name in TYPES if "int64" not in str(name)]))
        options = {"method": method, "axes": tuple(range(1, rank + 1)), "border": str(rng.choice(BORDERS))}
        options["fill"] = (0, 1, 0)
        matrix = np.vstack([rng.normal(0, 1, (rank, rank + 1)), np.eye(rank + 1)[-1]])
        matrix[-1, :-1] = rng.uniform(-0.05, 0.1, rank) * (rank == 2 and rng.random() < 0.4)
        window = tuple(slice(m // 3, m) for m in size)
        check(rng, fr.warp, x, options | {"matrix": matrix, "size": size, "window": window})
        positions = rng.normal(3, 6, (*size, rank)).astype(rng.choice(["f4", "f8"]))
        check(rng, fr.remap, x, options | {"positions": positions})


@pytest.mark.parametrize("border", BORDERS)
def test_wild_positions_read_nothing_outside(border, rng):
    positions = rng.choice([np.nan, np.inf, -np.inf, 1e300, -(2.0**31), 2.0**38 + 0.25, -1.5, 2.25], (9, 9, 2))
    for method in METHODS:
        options = {"positions": positions, "method": method, "border": border, "fill": 0.5}
        check(rng, fr.remap, rng.random((6, 7), "f4"), options)


def test_opacity_weighs_the_colours(rng):
    options = {"matrix": [[0.9, 0.3, -1.03], [-0.3, 0.9, 1.01]], "method": "linear", "alpha": "straight"}
    check(rng, fr.warp, noise(rng, (12, 13, 4), "uint8"), options | {"fill": (9, 8, 7, 200)})
