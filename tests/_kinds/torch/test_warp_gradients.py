"""A warp's gradients against finite differences, and `grid_sample` against torch's."""

import platform
from functools import partial

import numpy as np
import pytest
import torch
from guarded import guarded
from torch.autograd import gradcheck, gradgradcheck
from torch.nn import functional

import fastresample as fr
import fastresample.compat
from fastresample import _cpu
from fastresample.compat import torch as drop_in
from fastresample.compat._patch import torch as patches

BORDERS = ["constant", "edge", "reflect", "symmetric", "wrap", None]
MATRIX = [[0.71, 0.23, -0.93], [-0.19, 0.83, 1.13]]


def leaf(values):
    return torch.as_tensor(values, dtype=torch.float64).clone().requires_grad_()


def random(*shape, seed=0):
    return leaf(np.random.default_rng(seed).normal(size=shape))


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("method", ["nearest", "linear", "cubic"])
def test_every_argument_has_a_gradient(method, border):
    options, x = {"method": method, "border": border, "fill": (0.5, 2), "axes": "NCHW"}, random(2, 2, 5, 6)
    stack = leaf([[*MATRIX, [0.01, 0.02, 1]], [*MATRIX[::-1], [0, 0, 1.1]]])

    def warp(x, matrix, field):
        return fr.warp(x, matrix, (7, 9), displacement=field, antialias=False, window=np.s_[1:, :8], **options)

    for inputs in ((x, leaf(MATRIX), random(2, 3, 2)), (random(1, 2, 5, 6), stack, random(2, 1, 4, 2))):
        assert gradcheck(warp, inputs, fast_mode=True)
    volume, positions = random(4, 3, 5), leaf(random(2, 3, 2, 4, 3).detach() * 2 + 1)
    assert gradcheck(
        lambda x, p: fr.remap(x, p, method, axes=(1, 0, 2), border=border), (volume, positions), fast_mode=True
    )


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("method", ["linear", "cubic"])
@pytest.mark.parametrize("linear", [[[1.6, 0.9], [-0.9, 1.6]], [[2.3, 0.4], [1.1, 0.9]], [[2, 0], [0, 1.5]]], ids=str)
def test_antialiasing_holds_the_width_fixed(linear, method, border):
    def warp(x, shift, field):
        matrix = torch.cat([torch.tensor(linear, dtype=torch.float64), shift], 1)
        return fr.warp(x, matrix, (4, 5), method, displacement=field, border=border)

    x, shift = random(12, 14), leaf([[-1.317], [2.271]])
    for field in (random(2, 2, 2), None):
        assert gradcheck(warp, (x, shift, field), fast_mode=True)


def test_the_gradient_of_x_can_be_differentiated_again():
    x, matrix = random(5, 6, 2), leaf(MATRIX)
    assert gradgradcheck(lambda x: fr.warp(x, MATRIX, method="cubic"), x, fast_mode=True)
    given = random(5, 6, 2, seed=1)
    assert gradcheck(
        lambda given, matrix: torch.autograd.grad(fr.warp(x, matrix, antialias=False), x, given, create_graph=True)[0],
        (given, matrix),
        fast_mode=True,
    )


def test_a_matrix_may_be_nested_tensors_and_has_one_derivative():
    x = random(5, 6).detach()

    def loss(angle):
        return fr.warp(x, [[angle.cos(), -angle.sin(), 0.3], [angle.sin(), angle.cos(), 0]]).sum()

    angle = leaf(0.21)
    assert gradcheck(loss, angle)
    (first,) = torch.autograd.grad(loss(angle), angle, create_graph=True)
    assert torch.equal(torch.func.grad(loss)(angle.detach()), first)
    with pytest.raises(RuntimeError, match="cannot be differentiated again"):
        first.backward()


def gradients(function, *inputs):
    result = function(*inputs)
    given = torch.from_numpy(np.random.default_rng(0).normal(size=result.shape)).to(result.dtype)
    return result, *torch.autograd.grad(result, inputs, given)


def test_gradients_are_the_same_on_any_thread_count_and_when_compiled():
    inputs = random(3, 5, 40, 50).float(), leaf([MATRIX] * 3), random(4, 4, 2).float()

    def warp(x, matrix, field, threads=1):
        return fr.warp(x, matrix, (60, 150), displacement=field, axes="NCHW", threads=threads)

    worth = _cpu.job.set_nanoseconds_per_thread(1e-3)
    try:
        expected, threaded = gradients(warp, *inputs), gradients(lambda *given: warp(*given, threads=3), *inputs)
    finally:
        _cpu.job.set_nanoseconds_per_thread(worth)
    torch.compiler.reset()
    compiled = gradients(torch.compile(warp, fullgraph=True, backend="aot_eager"), *inputs)
    assert all(map(torch.equal, expected, threaded)) and all(map(torch.equal, expected, compiled))


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("antialias", [False, True])
def test_wild_positions_are_safe_in_the_backward_pass(border, antialias):
    wild = [np.nan, np.inf, -np.inf, 1e300, -1e30, 2.0**31, -(2.0**31), 2.0**32 + 3, -1.5, 19.2, 3.5]
    positions = leaf(np.random.default_rng(0).choice(wild, (30, 30, 2)))
    for at_end in (False, True):
        x = torch.from_numpy(guarded(np.ones((20, 20), "f4"), at_end)[0]).requires_grad_()
        results = gradients(lambda x, p: fr.remap(x, p, "cubic", border=border, antialias=antialias), x, positions)
        assert all(each.isfinite().all() for each in results)


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    ("mode", "rank"), [("bilinear", 2), ("nearest", 2), ("bicubic", 2), ("bilinear", 3), ("nearest", 3)]
)
def test_grid_sample_gives_torchs_numbers(mode, rank, padding, corners, monkeypatch):
    monkeypatch.setattr(patches, "_MIN_GRID_JOBS", dict.fromkeys(patches._MIN_GRID_JOBS, (1, 0, 0)))
    x, grid = random(2, 9, *(7, 12, 9)[:rank]).float(), random(2, *(70, 60, 2)[:rank], rank, seed=1).float()
    options = {"mode": mode, "padding_mode": padding, "align_corners": corners}
    expected = gradients(lambda *given: functional.grid_sample(*given, **options), x, grid)
    ours = gradients(lambda *given: drop_in.grid_sample(*given, **options), x, grid)
    with fastresample.compat.patch("torch"):
        patched = gradients(lambda *given: functional.grid_sample(*given, **options), x, grid)
    torch.testing.assert_close(ours, expected, rtol=1e-4, atol=5e-4)
    torch.testing.assert_close(patched, expected, rtol=1e-4, atol=5e-4, check_stride=True)
    is_served = mode != "nearest" and hasattr(torch.library, "get_kernel")
    assert torch.equal(patched[0], ours[0] if is_served else expected[0])


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_on_the_samples_themselves_the_slopes_are_torchs(padding, corners):
    side, options = 8 + corners, {"padding_mode": padding, "align_corners": corners}
    grid = functional.affine_grid(torch.eye(2, 3).double()[None], (1, 1, side, side), corners)
    inputs = random(1, 2, side, side), leaf((grid * 16).round() / 16)
    results = [gradients(partial(each, **options), *inputs) for each in (drop_in.grid_sample, functional.grid_sample)]
    torch.testing.assert_close(*results)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="torch casts a NaN as the CPU does")
@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    ("mode", "rank"), [("bilinear", 2), ("nearest", 2), ("bicubic", 2), ("bilinear", 3), ("nearest", 3)]
)
def test_positions_that_are_not_finite_give_what_they_give_in_torch(mode, rank, padding, corners):
    places = np.random.default_rng(0).choice([np.nan, np.inf, -np.inf, 0.3, -0.6, 0.7], (2, *(9, 8, 2)[:rank], rank))
    x, grid = random(2, 3, *(7, 12, 9)[:rank]).detach().float(), torch.from_numpy(places).float()
    x = x.movedim(1, -1).contiguous().movedim(-1, 1)
    ours = partial(drop_in.grid_sample, mode=mode, padding_mode=padding, align_corners=corners)
    expected = functional.grid_sample(x, grid, mode, padding, corners)
    for result in ours(x, grid), torch.vmap(ours, (None, 0))(x, grid[None])[0]:
        torch.testing.assert_close(result, expected, equal_nan=True)
    assert ours(x, grid).stride() == ours(x, torch.zeros_like(grid)).stride()


def test_grid_sample_gives_the_shape_for_meta_tensors():
    x, grid = torch.empty(2, 3, 7, 9, device="meta"), torch.empty(2, 4, 5, 2, device="meta")
    assert drop_in.grid_sample(x, grid, align_corners=False).shape == (2, 3, 4, 5)


def test_one_compiled_graph_trains_on_any_batch_and_size():
    def model(x, grid, matrices):
        return fr.warp(drop_in.grid_sample(x, grid, align_corners=True), matrices, (5, 6), axes="NCHW")

    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
    for count in range(4, 8):
        inputs = random(count, 3, 9, 7 + count), random(count, 12 + count, 8, 2), leaf([MATRIX] * count)
        with torch.compiler.set_stance("default" if count == 4 else "fail_on_recompile"):
            torch.testing.assert_close(gradients(compiled, *inputs), gradients(model, *inputs))


def test_torchs_own_samples():
    from torch.testing._internal.common_methods_invocations import op_db

    (info,) = [each for each in op_db if each.name == "nn.functional.grid_sample"]
    for sample in info.reference_inputs("cpu", torch.float64):
        inputs = leaf(sample.input), leaf(sample.args[0])
        results = [
            gradients(lambda *given, f=function, s=sample: f(*given, *s.args[1:], **s.kwargs), *inputs)
            for function in (drop_in.grid_sample, functional.grid_sample)
        ]
        torch.testing.assert_close(*results)
