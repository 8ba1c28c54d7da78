"""The drop-in for torch.nn.functional.interpolate, against torch itself."""

import inspect
import itertools

import pytest
import torch
import torch.nn.functional as F
from torch._subclasses import FakeTensorMode

from fastresample.compat.torch import interpolate

MODES = {
    3: ["nearest", "nearest-exact", "area", "linear"],
    4: ["nearest", "nearest-exact", "area", "bilinear", "bicubic"],
    5: ["nearest", "nearest-exact", "area", "trilinear"],
}
TOLERANCES = {torch.uint8: 0, torch.float64: 1e-13, torch.float32: 1e-5, torch.float16: 2**-9, torch.bfloat16: 2**-6}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def operator_infos():
    from torch.testing._internal.common_methods_invocations import op_db

    return {info.variant_test_name: info for info in op_db if info.name == "nn.functional.interpolate"}


def assert_near(actual, expected, tolerance):
    torch.testing.assert_close(actual, expected, rtol=0, atol=float(tolerance))


@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
@pytest.mark.parametrize("mode", sorted({*itertools.chain(*MODES.values())}))
def test_values_on_torchs_own_inputs(operator_infos, mode, dtype):
    if dtype not in operator_infos[mode].supported_dtypes("cpu"):
        with pytest.raises(TypeError, match="uint8"):
            interpolate(torch.ones((2,) * (5 if mode == "trilinear" else 3), dtype=dtype), 3, mode=mode)
        return
    samples = list(operator_infos[mode].reference_inputs("cpu", dtype))
    assert samples
    for sample in samples:
        x, actual = sample.input, interpolate(sample.input, *sample.args, **sample.kwargs)
        # On a CPU, torch has no antialiasing for half types.
        widened = x.float() if x.element_size() == 2 and sample.kwargs.get("antialias") else x
        expected = F.interpolate(widened, *sample.args, **sample.kwargs).to(dtype)
        assert_near(actual, expected, 0 if "nearest" in mode else TOLERANCES[dtype] * x.abs().max())
        assert actual.stride() == expected.stride()


def forward_matrix(sample, axis, length):
    """The weights that torch gives one axis of an image, with a row for each of the `length` outputs."""
    n, factor, options = sample.input.shape[2 + axis], sample.kwargs.get("scale_factor"), dict(sample.kwargs)
    options |= {"size": (length, n)} if factor is None else {"scale_factor": (factor, 1.0)}
    return F.interpolate(torch.eye(n)[None, None], **options)[0, 0].double()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("mode", sorted({*itertools.chain(*MODES.values())}))
def test_gradients_on_torchs_own_inputs(operator_infos, mode, dtype):
    samples = list(operator_infos[mode].reference_inputs("cpu", dtype, requires_grad=True))
    assert samples
    for sample in samples:
        results = [function(sample.input, *sample.args, **sample.kwargs) for function in (interpolate, F.interpolate)]
        gradient = torch.randn_like(results[0])
        actual, expected = (torch.autograd.grad(result, sample.input, gradient)[0] for result in results)
        if (mode, dtype) == ("bicubic", torch.float32):
            # Here torch's backward rounds its weights otherwise than its forward does, so transpose the forward.
            rows, columns = (forward_matrix(sample, axis, gradient.shape[2 + axis]) for axis in (0, 1))
            expected = (rows.T @ gradient.double() @ columns).float()
        assert_near(actual, expected, TOLERANCES[dtype] * expected.abs().max())


@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "lanczos"])
def test_antialiased_values_and_gradients(mode):
    x = torch.randn(1, 2, 9, 7, dtype=torch.float64, requires_grad=True)
    results = [function(x, (4, 10), mode=mode, antialias=True) for function in (interpolate, F.interpolate)]
    assert_near(*results, 1e-13)
    gradient = torch.randn_like(results[0])
    assert_near(*[torch.autograd.grad(result, x, gradient)[0] for result in results], 1e-13)
    assert torch.autograd.gradgradcheck(lambda x: interpolate(x, 4, mode=mode, antialias=True), x, fast_mode=True)


def test_the_nearest_gradient_goes_to_the_sample_that_was_copied():
    for n, factor in itertools.product(range(2, 12), (0.7, 1.1, 2.05, 2.3)):
        x = torch.arange(float(n)).expand(1, 1, n, n).clone().requires_grad_()
        result = interpolate(x, scale_factor=factor)
        result[0, 0, 0].sum().backward()
        copied = F.interpolate(x, scale_factor=factor)[0, 0, 0].long()
        assert x.grad[0, 0, 0].tolist() == copied.bincount(minlength=n).tolist()


def test_the_signature_is_torchs():
    ours, theirs = (inspect.signature(function).parameters.values() for function in (interpolate, F.interpolate))
    assert [(p.name, p.default, p.kind) for p in ours] == [(p.name, p.default, p.kind) for p in theirs]


def layouts(shape):
    """Tensors of `shape` with their axes in every order, and with gaps or repeats."""
    for order in itertools.permutations(range(len(shape))):
        if len(shape) < 5 or order[0] == 0:
            yield torch.empty_permuted(shape, order).normal_()
    yield torch.randn(*shape[:-1], 2 * shape[-1])[..., ::2]
    yield torch.randn(shape[0], 1, *shape[2:]).expand(shape)


@pytest.mark.parametrize(
    "shape",
    [
        *[(2, 3, 4), (2, 3, 4, 5), (1, 3, 4, 5), (2, 1, 4, 5), (2, 3, 1, 1), (2, 3, 1, 5), (2, 3, 4, 1), (2, 1, 1, 1)],
        *[(2, 3, 2, 3, 4), (2, 1, 2, 3, 4), (2, 3, 1, 1, 1)],
    ],
    ids=str,
)
def test_the_result_has_torchs_strides(shape):
    for x, mode in itertools.product(layouts(shape), MODES[len(shape)]):
        actual, expected = interpolate(x, 3, mode=mode), F.interpolate(x, 3, mode=mode)
        assert_near(actual, expected, 1e-5)
        assert actual.stride() == expected.stride(), (mode, x.stride())


@pytest.mark.filterwarnings("ignore:torch.quantize_per_tensor")
@pytest.mark.parametrize("dtype", [torch.quint8, torch.qint8, torch.qint32], ids=str)
@pytest.mark.parametrize(("mode", "rank"), [("nearest", 4), ("nearest-exact", 4), ("nearest", 5), ("bilinear", 4)])
def test_quantized_tensors_stay_quantized(mode, rank, dtype):
    x = torch.quantize_per_tensor(torch.rand((2, 3, 5, 6, 4)[:rank]), 0.01, 3, dtype)
    actual, expected = interpolate(x, scale_factor=1.7, mode=mode), F.interpolate(x, scale_factor=1.7, mode=mode)
    assert (actual.dtype, actual.q_scale(), actual.q_zero_point()) == (dtype, 0.01, 3)
    assert_near(actual.int_repr(), expected.int_repr(), mode == "bilinear")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_autocast_gives_torchs_types(device):
    # torch.autocast switches itself off where there is no GPU; fake tensors need none.
    torch.set_autocast_enabled(device, True)
    try:
        for rank, modes in MODES.items():
            for mode in modes:
                with FakeTensorMode():
                    x = torch.empty((2,) * rank, dtype=torch.bfloat16, device=device)
                    assert interpolate(x, 3, mode=mode).dtype == F.interpolate(x, 3, mode=mode).dtype, (rank, mode)
    finally:
        torch.set_autocast_enabled(device, False)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
def test_a_trace_follows_the_shape_only_through_scale_factor():
    x, other = torch.randn(1, 2, 6, 6), torch.randn(1, 2, 4, 4)
    traced = torch.jit.trace(lambda x: interpolate(x, scale_factor=1.5), x)
    assert torch.equal(traced(other), F.interpolate(other, scale_factor=1.5))
    with pytest.warns(torch.jit.TracerWarning):
        traced = torch.jit.trace(lambda x: interpolate(x, scale_factor=1.5, recompute_scale_factor=True), x)
    assert torch.equal(traced(other), F.interpolate(other, 9))
    with pytest.warns(torch.jit.TracerWarning):
        traced = torch.jit.trace(lambda x: interpolate(x, [2 * n for n in x.shape[2:]]), x)
    assert torch.equal(traced(other), F.interpolate(other, 12))


def test_one_compilation_serves_every_shape():
    def model(function, x):
        larger = function(x, scale_factor=1.7, mode="bilinear")
        smaller = function(larger.sin(), scale_factor=0.6, recompute_scale_factor=True)
        return x + function(smaller, x.shape[2:], mode="bicubic", antialias=True)

    compiled = torch.compile(lambda x: model(interpolate, x), fullgraph=True, dynamic=True, backend="aot_eager")
    with torch._dynamo.config.patch(recompile_limit=1):
        for shape in ((2, 3, 6, 7), (4, 2, 13, 9)):
            x = torch.randn(shape, dtype=torch.float64, requires_grad=True)
            results = compiled(x), model(F.interpolate, x)
            assert_near(*results, 1e-13)
            assert_near(*[torch.autograd.grad(result.square().sum(), x)[0] for result in results], 1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one"),
        ({"size": 2, "scale_factor": 2}, "exactly one"),
        ({"size": (2, 2, 2)}, "size="),
        ({"size": (2.5, 2)}, "size="),
        ({"size": 0}, "size="),
        ({"scale_factor": [2]}, "scale_factor="),
        ({"scale_factor": 0.01}, "scale"),
        ({"size": 2, "recompute_scale_factor": True}, "recompute_scale_factor"),
        ({"size": 2, "mode": "cubic"}, "mode="),
        ({"size": 2, "mode": "trilinear"}, "NCDHW"),
        ({"size": 2, "align_corners": False}, "align_corners"),
        ({"size": 2, "antialias": True}, "antialias"),
        ({"size": 2, "mode": "lanczos"}, "antialias"),
    ],
    ids=str,
)
def test_what_torch_refuses_is_refused(arguments, message):
    x = torch.ones(1, 1, 4, 4)
    with pytest.raises((ValueError, TypeError, RuntimeError)):
        F.interpolate(x, **arguments)
    with pytest.raises((ValueError, TypeError), match=message):
        interpolate(x, **arguments)


@pytest.mark.parametrize(
    ("shape", "arguments", "advice", "cure"),
    [
        ((1, 1, 4), {"mode": "linear", "antialias": True}, "leave it as False", {"antialias": False}),
        ((1, 1, 4), {"mode": "cubic"}, "nearest-exact, area, linear$", {"mode": "linear"}),
        ((1, 1, 4), {"size": 1.5}, "use scale_factor=", {"size": None, "scale_factor": 1.5}),
        ((1, 1, 4), {"recompute_scale_factor": True}, "leave it as None", {"recompute_scale_factor": None}),
        ((1, 1, 4, 4), {"mode": "lanczos"}, "mode='lanczos' needs antialias=True", {"antialias": True}),
    ],
)
def test_an_errors_advice_works(shape, arguments, advice, cure):
    with pytest.raises((ValueError, TypeError), match=advice):
        interpolate(torch.ones(shape), **{"size": 6} | arguments)
    assert interpolate(torch.ones(shape), **{"size": 6} | arguments | cure).shape[-1] == 6
