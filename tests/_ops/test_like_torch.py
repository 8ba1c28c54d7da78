"""like="torch" against the installed torch."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from samples import assert_within, geometries, noise
from strategies import generators, lengths, planes, seeded
from torch.nn.functional import interpolate

import fastresample as fr

FLOATS = ["float16", "bfloat16", "float32", "float64"]
TOLERANCES = {"uint8": 0, "float16": 2 * 2**-10, "bfloat16": 2 * 2**-7, "float32": 1e-5, "float64": 1e-9}
LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}
FILTERS = (
    [(mode, dtype, False) for mode in ("bilinear", "bicubic") for dtype in TOLERANCES]
    + [(mode, dtype, True) for mode in ("bilinear", "bicubic", "lanczos") for dtype in ("uint8", *FLOATS[2:])]
    + [(mode, dtype, False) for mode in ("nearest", "nearest-exact") for dtype in ("uint8", *FLOATS[1:])]
    + [("area", dtype, False) for dtype in FLOATS]
)


def tensor(rng, shape, dtype):
    """A batch with a random channel count and memory format."""
    values = noise(rng, (rng.integers(1, 3), rng.integers(1, 6), *shape), "uint8" if dtype == "uint8" else "float64")
    x = torch.from_numpy(values).to(getattr(torch, dtype))
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if rng.random() < 0.5 else x


def check(x, mode, size=None, scale=None, **options):
    expected = interpolate(x, size, scale, mode, **options)
    result = fr.resize(x, size, mode, scale=scale, axes=range(2, x.ndim), like="torch", **options)
    assert result.dtype == x.dtype
    tolerance = 0 if mode.startswith("nearest") else TOLERANCES[str(x.dtype).removeprefix("torch.")]
    case = (x.shape, x.stride(), size, scale, options)
    assert_within(result.double().numpy(), expected.double().numpy(), tolerance, case)


def random_options(rng, mode, antialias=False):
    if mode in ("nearest", "nearest-exact", "area"):
        return {}
    return {"antialias": antialias, "align_corners": mode != "lanczos" and bool(rng.random() < 0.4)}


@pytest.mark.parametrize(("mode", "dtype", "antialias"), FILTERS)
def test_sizes_agree(mode, dtype, antialias):
    for rng, shape, size in geometries(1):
        if size[1] == 1 and (antialias or dtype == "uint8"):
            size = (size[0], 2)  # torch's own result is wrong for a single column.
        check(tensor(rng, shape, dtype), mode, size, **random_options(rng, mode, antialias))


@pytest.mark.parametrize(("mode", "dtype", "antialias"), FILTERS)
def test_scales_agree(mode, dtype, antialias):
    rng = np.random.default_rng(2)
    near_whole = [(1.01, 1.01), (1.01, 2.02), (2.02, 1.01), (2.02, 2.02), (1.01, 7.3), (2.02, 7.3)] * 2
    for scale in [*near_whole, *rng.uniform(0.2, 4, (12, 2)).tolist()]:
        x = tensor(rng, rng.integers(10, 40, 2), dtype)
        check(x, mode, scale=scale, **random_options(rng, mode, antialias))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "linear", "area"])
@pytest.mark.parametrize("rank", [1, 3])
def test_signals_and_volumes_agree(rank, mode, dtype):
    rng = np.random.default_rng(3)
    mode = LINEAR[rank] if mode == "linear" else mode
    for _ in range(8):
        x = tensor(rng, rng.integers(2, 400 if rank == 1 else 12, rank), dtype)
        check(x, mode, rng.integers(1, 500 if rank == 1 else 16, rank).tolist(), **random_options(rng, mode))
        check(x, mode, scale=rng.choice([0.6, 1.07, 2.07, 2.5], rank).tolist(), **random_options(rng, mode))


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("size", [(41,), (41, 87), (41, 88), (41, 2, 2)])
def test_nearest_follows_the_kernel_that_torch_would_choose(size, channels_last, channels):
    """The two kernels round 2 -> 41 differently."""
    x = torch.randn(1, channels, *[2] * len(size), generator=torch.Generator().manual_seed(4))
    check(x.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else x, "nearest-exact", size)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("antialias", [False, True])
def test_a_scale_beside_the_size_sets_the_coordinates(antialias, dtype):
    x = tensor(np.random.default_rng(5), (20, 30), dtype)
    kernel = torch.ops.aten._upsample_bicubic2d_aa if antialias else torch.ops.aten.upsample_bicubic2d
    for size, scale in [((13, 50), (0.7, 1.9)), ((33, 17), (1.5, 0.5))]:
        result = fr.resize(x, size, "cubic", scale=scale, axes="NCHW", like="torch", antialias=antialias)
        assert_within(result.numpy(), kernel(x, size, False, *scale).numpy(), TOLERANCES[dtype], (size, scale))


def test_a_single_antialiased_column_is_resized_and_not_repeated():
    column = np.array([[0], [10], [20], [30]], np.float32)
    expected = interpolate(torch.from_numpy(column.T)[None, None], (1, 3), mode="bilinear", antialias=True)
    assert_within(fr.resize(column, (3, 1), like="torch", antialias=True), expected[0, 0].numpy().T, 3e-4, "column")


@seeded
@given(planes, lengths, st.integers(2, 70), st.sampled_from(FILTERS), generators)
def test_any_shape_and_layout_agrees(shape, height, width, case, rng):
    """torch's own result can be wrong for a single column."""
    mode, dtype, antialias = case
    check(tensor(rng, shape, dtype), mode, (height, width), **random_options(rng, mode, antialias))


def test_channels_last_is_told_at_a_width_of_one():
    """torch's kernel for wide pixels ignores a scale that leaves the length alone."""
    x = torch.arange(2 * 200 * 5.0).view(2, 200, 1, 5).permute(0, 3, 1, 2)
    expected = torch.nn.functional.interpolate(x, scale_factor=(1.004, 2))
    assert torch.equal(fr.resize(x, method="nearest", scale=(1.004, 2), axes="NCHW", like="torch"), expected)
