"""Warps, against the CPU backend. The order of their sums is free."""

import numpy as np
import pytest
from device import both, needs_emulator, on_device
from host_as_device import Exported
from samples import TYPES, assert_same_bytes, noise

import fastresample as fr
from fastresample._arrays import wrap
from fastresample._kinds.apply import apply as dispatch
from fastresample._ops.warp.operation import Warp
from fastresample._run.executor import run

METHODS = ["nearest", "linear", "cubic", "lanczos3", "spline3"]
BORDERS = ["edge", "symmetric", "reflect", "wrap", "constant"]
MAPS = ["affine", "perspective", "displaced", "positions"]
TILT = [[1.7, 0.9, -2.03], [-0.4, 0.8, 1.01]]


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


def apply(x, operands, out=None, **options):
    """A warp with the options that only the drop-ins and the gradients can set."""
    return dispatch(Warp(**options), x, tuple(operands), out, None, None)


def random_warp(rng, kind, methods=METHODS[1:]):
    """The source's shape, and keywords for `apply`: shrinking or not, on two or three axes, and perhaps a stack."""
    rank = 2 if kind == "perspective" or rng.random() < 0.75 else 3
    lengths, size = (rng.integers(1, 13 if rank == 2 else 5, rank).tolist() for _ in range(2))
    stack = (3,) if rng.random() < 0.4 else ()
    linear = rng.normal(0, rng.choice([0.4, 1.3 if rank == 2 else 0.8]), (*stack, rank, rank))
    matrix = np.broadcast_to(np.eye(rank + 1), (*stack, rank + 1, rank + 1)).copy()
    centre = rng.normal(np.divide(lengths, 2), 0.5)
    matrix[..., :-1, :-1], matrix[..., :-1, -1] = linear, centre - linear @ np.divide(size, 2)
    options = {
        "method": str(rng.choice(methods if rank == 2 else [name for name in methods if name != "lanczos3"])),
        "fill": (1, 0),
    }
    options |= {"antialias": bool(rng.random() < 0.7), "border": tuple(rng.choice([*BORDERS, None], rank))}
    if kind == "perspective":
        matrix[..., -1, :-1] = rng.uniform(-0.03, 0.1, (*stack, rank))
    operands = [matrix]
    if kind == "displaced":
        operands.append(rng.normal(0, 1, (*stack[: rng.integers(2)], *rng.integers(1, 5, rank), rank)))
    if kind == "positions":
        outputs = np.moveaxis(np.indices((*size, 1))[..., 0], 0, -1) + np.eye(rank + 1)[-1]
        positions = np.einsum("...ij,oj->...oi", matrix[..., :-1, :], outputs.reshape(-1, rank + 1))
        operands = [rng.normal(positions, 0.2).reshape(*stack, *size, rank).astype(rng.choice(["f4", "f8"]))]
        options["map"] = "positions"
    else:
        options["size"] = tuple(size)
        options["window"] = tuple(slice(m // 3, m) for m in size) if rng.random() < 0.3 else None
    batch = [(), (1,), (3,)][rng.integers(3)]
    axes = tuple(range(len(batch), len(batch) + rank))
    return (*batch, *lengths, 2), options | {"axes": axes, "operands": operands}


@pytest.mark.parametrize("kind", MAPS)
def test_antialiasing_stacks_and_dropped_borders_give_the_cpus_values(kind, rng):
    for _ in range(40):
        shape, options = random_warp(rng, kind, METHODS)
        check(rng, apply, noise(rng, shape, rng.choice(["float64", "float64", "float32", "uint8"])), options)


@pytest.mark.parametrize("kind", MAPS)
def test_missing_samples_are_skipped_as_on_the_cpu(kind, rng):
    cases = [("float64", np.nan), ("float32", -9999.0), ("uint8", 7), ("int16", 0), ("float64", None)]
    for dtype, nodata in cases * 4:
        shape, options = random_warp(rng, kind, ["linear", "cubic"])
        x = noise(rng, shape, dtype)
        x[rng.random(shape) < 0.3] = 0 if nodata is None else nodata
        options |= {"nodata": nodata, "fill": np.nan if nodata is None else rng.choice([None, 1])}
        check(rng, apply, x, options | {"min_valid": 0.5 if nodata is None else float(rng.choice([0.5, 0.3, 0.9]))})


def test_a_missing_value_that_float64_cannot_hold_is_kept(rng):
    nodata = 2**62 + 1
    x = rng.choice([nodata, 1000, 2000], (8, 9))
    options = {"matrix": TILT, "nodata": nodata, "border": "edge"}
    result, expected = both(rng, fr.warp, x, options)
    assert (result == nodata).any() and np.abs(result - expected).max() <= 1


@pytest.mark.parametrize("kind", MAPS)
def test_votes_give_the_cpus_ids(kind, rng):
    for dtype in ["uint8", "int8", "uint16", "int32", "int64", "uint64", "bool"] * 2:
        shape, options = random_warp(rng, kind, ["linear"])
        ids = np.array([False, True]) if dtype == "bool" else noise(rng, 4, dtype)
        result, expected = both(rng, apply, rng.choice(ids, shape), options | {"mode": "vote", "fill": 1})
        assert_same_bytes(result, expected, options)


def test_a_tied_vote_goes_to_the_smallest_id():
    x = np.array([[5, -3, 9, 7]] * 2, np.int16)
    result = on_device(fr.remap_labels, x, {"positions": np.array([[[0.5, 0.5], [0.5, 1.5], [0.5, 2.5]]])})
    assert result.tolist() == [[-3, -3, 7]]


@pytest.mark.parametrize("corners", [False, True])
def test_normalised_positions_give_the_cpus_values(corners, rng):
    for border in BORDERS:
        positions = rng.uniform(-1.4, 1.4, (2, 5, 6, 2)).astype(rng.choice(["f4", "f8"]))
        options = {"operands": [positions], "map": "positions", "normalised": corners, "axes": "NCHW"}
        check(rng, apply, noise(rng, (2, 3, 7, 9), "float64"), options | {"border": border, "method": "cubic"})


def test_a_window_of_antialiased_positions_reads_their_neighbours(rng):
    x, positions = rng.random((20, 22)), rng.normal(np.indices((9, 10)).T * 2.0, 0.3)
    operation, operands = Warp(map="positions", antialias=True).parse(positions)
    operation, operands = operation.bind(wrap(x), operands, None, None)
    result = on_device(lambda x: run(operation, wrap(x), None, None, None, operands, ((2, 7), (0, 5))), x, {})
    np.testing.assert_allclose(result, fr.remap(x, positions, antialias=True)[2:7, :5], 0, 1e-12)


@pytest.mark.parametrize("rank", [2, 3])
def test_a_long_stack_takes_several_launches(rank, rng):
    matrices = np.eye(rank + 1)[:-1] + rng.normal(0, 0.3, (37, rank, rank + 1))
    options = {"operands": [matrices], "axes": tuple(range(1, rank + 1)), "method": "linear"}
    x = rng.random((37, *[3] * rank))
    check(rng, apply, x, options)
    check(rng, apply, x, options | {"mode": "transposed", "original": ((1, *x.shape[1:]), "float64")})


@pytest.mark.parametrize("kind", MAPS)
def test_gradients_give_the_cpus_values(kind, rng):
    for _ in range(25):
        shape, options = random_warp(rng, kind, METHODS[:3])
        x = noise(rng, shape, rng.choice(["float64", "float64", "float32"]))
        gradient = noise(rng, apply(x, **options).shape, x.dtype)
        transposed = options | {"mode": "transposed", "original": (shape, x.dtype.name)}
        by_position = options | {"mode": "position_gradient", "operands": [*options["operands"], gradient]}
        for given, own in ((gradient, transposed), (x, by_position)):
            result, expected = both(rng, apply, given, own)
            error = (4e-5 if x.itemsize == 4 else 4e-12) * max(np.abs(expected).max(), 1)
            np.testing.assert_allclose(result, expected, 0, error, err_msg=str(own))


@pytest.mark.parametrize("border", ["edge", "reflect", "symmetric", "constant", "wrap", None])
def test_the_position_gradient_on_a_sample_is_the_cpus(border, rng):
    positions = np.indices((7, 8)).T - 1.0
    options = {"operands": [positions, rng.random((8, 7))], "map": "positions", "mode": "position_gradient"}
    for method in ("linear", "cubic"):
        check(rng, apply, rng.random((5, 6)), options | {"border": border, "method": method})


def transpose(gradient, positions, shape, **options):
    options |= {"operands": [positions], "map": "positions", "mode": "transposed", "original": (shape, "float64")}
    return on_device(apply, gradient, options)


def test_the_transposed_warp_does_not_depend_on_the_order_of_its_terms(rng):
    gradient, positions = rng.normal(0, 1, (1, 600)), rng.uniform(0, 3, (1, 600, 2))
    order = rng.permutation(600)
    assert_same_bytes(
        transpose(gradient, positions, (4, 4)), transpose(gradient[:, order], positions[:, order], (4, 4))
    )


def test_each_sample_of_the_transposed_warp_has_its_own_range():
    terms = [[1e300, 1e300], [1e-300, 5e-324], [np.inf, 1], [-np.inf, -np.inf], [np.inf, -np.inf], [np.nan, 1], [0, 0]]
    positions = np.zeros((len(terms), 2, 2))
    positions[..., 0] = np.arange(len(terms))[:, None]
    result = transpose(np.array(terms), positions, (len(terms), 1))
    np.testing.assert_array_equal(result[:, 0], [a + b for a, b in terms])


@pytest.mark.parametrize("border", [*BORDERS, None])
def test_wild_positions_are_safe_in_every_mode(border, rng):
    wild = rng.choice([np.nan, np.inf, -np.inf, 1e300, 0.5 - 2.0**31, 2.0**38 + 0.25, -1.25, 2.375], (7, 7, 2))
    x, gradient = rng.random((6, 7)), rng.random((7, 7))
    for antialias in (False, True):
        options = {"operands": [wild], "map": "positions", "border": border, "antialias": antialias, "method": "linear"}
        check(rng, apply, x, options)
        check(rng, apply, gradient, options | {"mode": "transposed", "original": (x.shape, "float64")})
        check(rng, apply, x, options | {"mode": "position_gradient", "operands": [wild, gradient]})
    check(rng, fr.warp, x, {"matrix": TILT, "displacement": wild, "size": (7, 7), "border": border, "method": "cubic"})


@needs_emulator
def test_fields_on_the_device_reach_the_kernels(rng):
    x, fields = rng.random((3, 8, 9)), rng.uniform(0, 7, (3, 8, 9, 2))
    matrices = np.array([TILT, TILT, [[2, 0, 0], [0, 2, 0]]])
    calls = [
        lambda place: {"operands": [place(fields)], "map": "positions", "antialias": True},
        lambda place: {"operands": [place(fields / 4 - 1)], "map": "positions", "normalised": True},
        lambda place: {"operands": [matrices]},
        lambda place: {"operands": [matrices, place(fields)]},
        lambda place: {"operands": [matrices, place(fields[0]), place(x)], "mode": "position_gradient"},
        lambda place: {"operands": [matrices, place(fields)], "mode": "transposed", "original": (x.shape, "float64")},
    ]
    for options in calls:
        expected = apply(x, axes=(1, 2), border="edge", **options(np.asarray))
        result = np.zeros_like(expected)
        apply(Exported(x), axes=(1, 2), border="edge", out=Exported(result), **options(Exported))
        np.testing.assert_allclose(result, expected, 0, 4e-12)
