"""Derivatives of resize and upfirdn2d, by autograd, torch.func and torch.compile."""

import io
import weakref

import numpy as np
import pytest
import torch

import fastresample as fr

# torch calls its own deprecated functions.
pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.:DeprecationWarning")

METHODS = ["nearest", "linear", "cubic", "lanczos3", "lanczos4", "area", "box", "hamming", "mks2013", "mks2021"]
LIBRARY_METHODS = [
    *[("pillow", method) for method in ("nearest", "linear", "cubic", "lanczos3", "box")],
    ("pillow-12.1", "hamming"),
    *[("opencv", method) for method in ("nearest", "nearest-exact", "linear", "cubic", "lanczos4", "area")],
    *[("torch", method) for method in ("nearest", "nearest-exact", "linear", "cubic", "area")],
    *[("megengine", method) for method in ("nearest", "linear", "cubic", "lanczos4", "area")],
    ("executorch", "linear"),
]
RESIZES = [
    *[((5, 6), {"size": (8, 3), "method": method}) for method in METHODS],
    ((7,), {"size": 3, "method": "cubic", "antialias": False}),
    ((5, 6), {"size": (5, 6)}),
    ((5, 6), {"size": (1, 9), "align_corners": True}),
    ((5, 4, 2), {"scale": 1.5, "alpha": "premultiplied"}),
    ((3, 4, 3), {"size": (4, 2, 5), "method": "cubic"}),
    ((2, 5, 2, 3), {"size": (4, 3), "axes": (3, 1)}),
    ((12, 9), {"size": (4, 5), "box": ((6.5, 10), (0, 3.25))}),
    ((12, 9), {"size": (4, 5), "method": "nearest", "box": ((6.5, 10), (2, 5.25))}),
    ((9, 8), {"size": (14, 5), "window": np.s_[9:12, 1:3]}),
    ((9, 8), {"size": (9, 5), "window": np.s_[2:4, :]}),
    ((9, 8), {"size": (9, 8), "method": "nearest", "window": np.s_[2:4, 5:]}),
]
UPFIRDNS = [
    {"f": [1, 3, 3, 1], "up": 2, "padding": ((2, 1), (2, 1)), "gain": 4},
    {"f": [[1, 2, -1], [0.5, 0, 3]], "down": 2, "padding": 1},
    {"f": ([1, 2], [3, -1, 2]), "up": (3, 2), "down": (2, 3), "padding": ((-1, 4), (3, -2)), "flip": True},
    {"f": [2.0], "down": (4, 5)},
]
CHECKS = {"fast_mode": True, "check_batched_grad": True}


def noise(*shape, dtype=torch.float64, seed=0):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(seed))


def gradient_of(function, x):
    x = x.detach().requires_grad_()
    y = function(x)
    return torch.autograd.grad(y, x, noise(*y.shape, seed=1).to(y.dtype))[0]


def assert_gradient_is_the_transpose(function, x, tolerance):
    """Compares with the matrix whose rows are the function's own answers to single ones."""
    ones = torch.eye(x.numel(), dtype=x.dtype)
    matrix = torch.stack([function(one.view(x.shape)) for one in ones]).double()
    expected = (matrix * noise(*matrix.shape[1:], seed=1).to(x.dtype)).flatten(1).sum(1).view(x.shape)
    gradient = gradient_of(function, x)
    assert gradient.dtype == x.dtype
    assert (gradient - expected).abs().max() <= tolerance * expected.abs().max()


def check_two_orders(function, x):
    x.requires_grad_()
    assert torch.autograd.gradcheck(function, x, check_forward_ad=True, check_batched_forward_grad=True, **CHECKS)
    assert torch.autograd.gradgradcheck(function, x, check_fwd_over_rev=True, **CHECKS)


@pytest.mark.parametrize(("shape", "options"), RESIZES, ids=str)
def test_resize_has_first_and_second_derivatives(shape, options):
    assert_gradient_is_the_transpose(lambda x: fr.resize(x, **options), noise(*shape), 1e-14)
    check_two_orders(lambda x: fr.resize(x, **options), noise(*shape))


@pytest.mark.parametrize("options", UPFIRDNS, ids=str)
def test_upfirdn2d_has_first_and_second_derivatives(options):
    assert_gradient_is_the_transpose(lambda x: fr.upfirdn2d(x, **options), noise(6, 7), 1e-14)
    check_two_orders(lambda x: fr.upfirdn2d(x, **options), noise(6, 7))


@pytest.mark.parametrize("size", [(3, 2), (4, 5), (9, 4), (11, 13)])
@pytest.mark.parametrize(("like", "method"), LIBRARY_METHODS)
def test_every_convention_has_a_gradient(like, method, size):
    x = noise(6, 6, dtype=torch.float32)
    assert_gradient_is_the_transpose(lambda x: fr.resize(x, size, method, like=like), x, 2e-6)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float16, 2e-3), (torch.bfloat16, 2e-2)])
def test_half_types_have_gradients_of_their_own_type(dtype, tolerance):
    x = noise(5, 6).to(dtype)
    assert_gradient_is_the_transpose(lambda x: fr.resize(x, (9, 4), "cubic"), x, tolerance)
    assert_gradient_is_the_transpose(lambda x: fr.upfirdn2d(x, [1, 2, 1], up=2), x, tolerance)


def test_openvino_nearest_has_a_gradient():
    x = noise(4, 4).half()
    assert_gradient_is_the_transpose(lambda x: fr.resize(x, None, "nearest", scale=1.5, like="openvino-vpu"), x, 2e-3)


def test_gradient_comes_back_through_a_change_of_float_type():
    x = noise(5, 6, dtype=torch.float32)
    assert_gradient_is_the_transpose(lambda x: fr.resize(x, (3, 8), dtype=torch.float64), x, 2e-7)
    check_two_orders(lambda x: fr.resize(x, (3, 8), dtype="float64"), x.double())


def test_long_sums_in_a_gradient_stay_accurate():
    x = torch.zeros(3, requires_grad=True)
    fr.resize(x, 30000).backward(torch.full((30000,), 0.1))
    torch.testing.assert_close(x.grad, torch.full((3,), 1000.0), rtol=2e-5, atol=0)


def test_third_derivative_matches_a_matrix_product():
    matrix = fr.resize(torch.eye(5, dtype=torch.float64), 8, "cubic", axes=0)

    def third(function):
        x = noise(5).requires_grad_()
        y = function(x).pow(4)
        for _ in range(3):
            (y,) = torch.autograd.grad(y.sin().sum(), x, create_graph=True)
        return y

    torch.testing.assert_close(third(lambda x: fr.resize(x, 8, "cubic")), third(lambda x: matrix @ x))


def test_derivatives_keep_the_taps_that_the_input_layout_chose():
    def resize(x):
        return fr.resize(x, (41, 90), "nearest-exact", axes="NCHW", like="torch")

    planar = noise(1, 4, 2, 2, dtype=torch.float32)
    packed = planar.contiguous(memory_format=torch.channels_last)
    assert not torch.equal(resize(planar), resize(packed))
    x, gradient = packed.clone().requires_grad_(), torch.ones(1, 4, 41, 90, requires_grad=True)
    (first,) = torch.autograd.grad(resize(x), x, gradient, create_graph=True)
    (second,) = torch.autograd.grad(first, gradient, planar)
    assert torch.equal(second, resize(packed))


def test_empty_results_give_zero_gradients():
    assert torch.equal(gradient_of(lambda x: fr.resize(x, 4, window=slice(2, 2)), noise(6)), torch.zeros(6).double())
    assert gradient_of(lambda x: fr.resize(x, (4, 4), axes="CHW"), noise(0, 3, 3)).shape == (0, 3, 3)


def test_an_infinite_gradient_reaches_only_the_samples_that_were_used():
    x = torch.zeros(8, requires_grad=True)
    fr.resize(x, 2, "nearest").backward(torch.tensor([torch.inf, 1]))
    assert x.grad.tolist() == [0, 0, torch.inf, 0, 0, 0, 1, 0]


def test_the_graph_keeps_no_pixels():
    x = noise(4, 4).requires_grad_()
    doubled = x + x
    result, reference = fr.resize(doubled, (8, 8)), weakref.ref(doubled)
    del doubled
    assert reference() is None
    result.relu_().sum().backward()
    assert x.grad.abs().sum() > 0


@pytest.mark.parametrize(
    "options", [{"alpha": "straight"}, {"linear_light": True}, {"nodata": 0.0}, {"dtype": torch.uint8}], ids=str
)
def test_an_option_with_no_gradient_says_so(options):
    def resize(x):
        return fr.resize(x, (3, 3), **options)

    x, message = noise(5, 5, 2).abs().requires_grad_(), f"{next(iter(options))}=.* has none"
    with pytest.raises(ValueError, match=message):
        resize(x)
    with pytest.raises(ValueError, match=message):
        torch.func.jvp(resize, (x.detach(),), (x.detach(),))
    with pytest.raises(ValueError, match=message):
        torch.vmap(resize)(x[None])
    with torch.no_grad():
        assert torch.equal(resize(x), resize(x.detach()))


def test_out_filters_and_complex_types_say_that_they_have_no_gradient():
    x, out = noise(4, 4), torch.zeros(2, 2, dtype=torch.float64)
    followed = x.clone().requires_grad_()
    with pytest.raises(ValueError, match="out= has none"):
        fr.resize(followed, (2, 2), out=out)
    with pytest.raises(ValueError, match="out= has none"):
        fr.upfirdn2d(followed, [1], down=2, out=out.numpy())
    with pytest.raises(ValueError, match="out requires a gradient"):
        fr.resize(x, (2, 2), out=out.requires_grad_())
    assert not out.any()
    with pytest.raises(ValueError, match="f requires a gradient"):
        fr.upfirdn2d(x, followed)


IDENTITY = [[1, 0, 0], [0, 1, 0]]
CALLS_WITH_A_NUMBER = [
    ("scale", lambda x, t: fr.resize(x, scale=t)),
    ("scale", lambda x, t: fr.resize(x, scale=(1, t))),
    ("scale", lambda x, t: fr.resize_argmax(x, scale=t, axes="CW")),
    ("box", lambda x, t: fr.resize(x, (2, 2), box=t * torch.tensor([[0, 4], [1, 6]]))),
    ("box", lambda x, t: fr.resize(x, (2, 2), box=[(t, 3), (0, 4)])),
    ("box", lambda x, t: fr.resize(x, (2, 2), box=[[(t, 3), (0, 4)]])),
    ("fill", lambda x, t: fr.resize(x, (3, 3), border="constant", fill=t)),
    ("fill", lambda x, t: fr.warp(x, IDENTITY, (5, 5), fill=[t])),
    ("nodata", lambda x, t: fr.resize(x, (3, 3), nodata=t)),
    ("min_valid", lambda x, t: fr.warp(x, IDENTITY, nodata=0, min_valid=t)),
    ("gain", lambda x, t: fr.upfirdn2d(x, [1, 2], gain=t)),
    ("f", lambda x, t: fr.upfirdn2d(x, [1, t])),
    ("matrix", lambda x, t: fr.warp(np.asarray(x), [[1, 0, t], [0, 1, 0]])),
    ("positions", lambda x, t: fr.remap(np.asarray(x), [[[t, 1]]])),
]


@pytest.mark.parametrize("kind", [torch.as_tensor, np.asarray])
@pytest.mark.parametrize(("name", "call"), CALLS_WITH_A_NUMBER)
def test_a_number_that_requires_a_gradient_is_never_detached(name, call, kind):
    x, number, message = kind(noise(4, 4)), torch.tensor(0.5), f"{name} requires a gradient.*{name}.detach"
    expected = call(x, 0.5)
    np.testing.assert_array_equal(call(x, number), expected)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(ValueError, match=message):
        call(x, torch.autograd.forward_ad.make_dual(number, torch.tensor(1.0)))
    with pytest.raises(ValueError, match=message):
        call(x, number.requires_grad_())
    with torch.no_grad():
        np.testing.assert_array_equal(call(x, number), expected)


def test_a_preprocessor_refuses_a_mean_that_requires_a_gradient():
    with pytest.raises(ValueError, match="requires a gradient"):
        fr.Preprocessor(size=4, mean=torch.full((3,), 0.5, requires_grad=True))


def test_a_number_that_requires_a_gradient_is_refused_under_transforms():
    def total(fill):
        return fr.resize(x, (3, 3), border="constant", fill=fill).sum()

    x = noise(4, 4)
    with pytest.raises(ValueError, match="fill requires a gradient"):
        torch.func.grad(total)(torch.tensor(0.5))
    with pytest.raises((ValueError, RuntimeError), match="fill requires a gradient"):
        torch.compile(total, backend="aot_eager")(torch.tensor(0.5, requires_grad=True))


@pytest.mark.parametrize("method", ["nearest", "cubic"])
def test_complex_tensors_have_gradients(method):
    x = torch.complex(noise(3, 4), noise(3, 4).flip(0)).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: fr.resize(x, (2, 5), method), x)


def model(x, f):
    resized = fr.resize(x, (x.shape[2] + 3, 5), "cubic", axes="NCHW").tanh()
    return fr.resize(fr.upfirdn2d(resized, f, up=2, padding=1, axes="NCHW"), scale=0.75, axes=(2, 3))


@pytest.mark.parametrize("transform", ["jacrev", "jacfwd", "vectorized", "hessian"])
def test_function_transforms_agree_with_plain_autograd(transform):
    def function(x):
        return model(x, torch.tensor([1.0, 2.0])).sum((0, 1, 2))

    x, functional = noise(1, 1, 2, 2), torch.autograd.functional
    if transform == "hessian":
        actual = torch.func.hessian(lambda x: function(x).sum())(x)
        torch.testing.assert_close(actual, functional.hessian(lambda x: function(x).sum(), x))
    elif transform == "vectorized":
        torch.testing.assert_close(functional.jacobian(function, x, vectorize=True), functional.jacobian(function, x))
    else:
        torch.testing.assert_close(getattr(torch.func, transform)(function)(x), functional.jacobian(function, x))


def test_vmap_batches_x_and_the_filter():
    x = noise(4, 3, 5)
    assert torch.vmap(lambda x: fr.resize(x, (6, 2)))(x[:0]).shape == (0, 6, 2)
    assert torch.equal(torch.vmap(lambda x: fr.resize(x, (6, 2)), 1, 1)(x), fr.resize(x, (6, 2), axes=(0, 2)))
    filters = noise(4, 2)
    assert torch.equal(torch.vmap(fr.upfirdn2d)(x, filters), torch.stack(list(map(fr.upfirdn2d, x, filters))))


class Operators(torch.utils._python_dispatch.TorchDispatchMode):
    """Collects the calls to our operators."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace == "fastresample":
            self.calls.append((operator, args))
        return operator(*args, **(kwargs or {}))


def test_operators_pass_opcheck():
    x = noise(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    with Operators() as mode:
        gradient_of(lambda x: fr.resize(x, (6, 3), axes="NCHW", window=np.s_[1:, :2]), x)
        fr.upfirdn2d(x, ([1, 2], torch.ones(3)), up=2, axes="NCHW")
    assert [operator.name() for operator, _ in mode.calls] == [
        f"fastresample::{name}" for name in ("resize", "resize_derivative", "upfirdn2d")
    ]
    for operator, (first, *others) in mode.calls:
        torch.library.opcheck(operator, (first.detach().requires_grad_(), *others))


def test_every_option_survives_the_dispatcher():
    x = noise(9, 8, 2, dtype=torch.float32).abs()
    for options in (
        {"size": (4, 5), "method": "cubic", "antialias": False, "align_corners": True, "threads": 1, "backend": "cpu"},
        {"scale": (0.5, 2), "box": ((1, 7.5), (0, 8)), "window": np.s_[1:, :-1], "dtype": np.float64},
        {"size": [3, 3], "alpha": "straight", "linear_light": True},
        {"size": np.array([3, 3]), "nodata": float(x[0, 0, 0])},
        {"size": (3, 3), "like": "opencv"},
    ):
        with Operators() as mode:
            result = fr.resize(x, **options)
        assert len(mode.calls) == 1
        torch.testing.assert_close(result, fr.resize(x, **options), rtol=0, atol=0)


@pytest.fixture(autouse=True)
def fresh_compiler():
    yield
    torch.compiler.reset()


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compiles_as_one_graph(backend):
    x, f = noise(2, 3, 6, 7).contiguous(memory_format=torch.channels_last), noise(3, 2)
    # Inductor would spend most of a minute building C++ for any operator but ours.
    function = model if backend == "aot_eager" else lambda x, f: fr.upfirdn2d(fr.resize(x, 4, axes=2), f, axes="NCHW")
    compiled = torch.compile(function, fullgraph=True, backend=backend)
    for taps in (f, f + 1):
        torch.testing.assert_close(compiled(x.requires_grad_(), taps), function(x, taps))
        expected = gradient_of(lambda x, taps=taps: function(x, taps), x)
        torch.testing.assert_close(gradient_of(lambda x, taps=taps: compiled(x, taps), x), expected)


def test_one_compilation_serves_every_shape():
    compiled, f = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager"), noise(4)
    with torch._dynamo.config.patch(cache_size_limit=1):
        for shape in ((2, 3, 6, 7), (5, 2, 11, 9)):
            expected = gradient_of(lambda x: model(x, f), noise(*shape))
            torch.testing.assert_close(gradient_of(lambda x: compiled(x, f), noise(*shape)), expected)


def test_compiles_with_out_a_window_and_a_changing_scale():
    def resize(x, scale, out):
        return fr.resize(x, scale=scale, window=(slice(1, 3), slice(None, 4)), out=out)

    compiled = torch.compile(resize, fullgraph=True, backend="aot_eager")
    for scale in (1.5, 2.5):
        out = torch.zeros(2, 4)
        compiled(noise(6, 6), scale, out)
        assert torch.equal(out, resize(noise(6, 6), scale, torch.zeros(2, 4)))


def test_the_compiler_stays_out_of_a_backward_pass_that_it_runs_into():
    graphs, x = [], noise(1, 1, 5, 8).requires_grad_()
    loss = model(x, [1, 4, 1]).sum()
    torch.compile(lambda loss: (loss * 2).backward(), backend=lambda graph, _: graphs.append(graph) or graph)(loss)
    assert len(graphs) == 1
    torch.testing.assert_close(x.grad, 2 * torch.autograd.grad(model(x, [1, 4, 1]).sum(), x)[0])


def test_an_exported_program_can_be_saved_and_trained():
    class Model(torch.nn.Module):
        def forward(self, x):
            return model(x, [1, 2, 1])

    free = torch.export.Dim.DYNAMIC
    program, file = (
        torch.export.export(Model(), (noise(2, 3, 6, 7),), dynamic_shapes=[{0: free, 2: free}]),
        io.BytesIO(),
    )
    torch.export.save(program, file)
    x = noise(4, 3, 9, 7)
    torch.testing.assert_close(gradient_of(torch.export.load(file).module(), x), gradient_of(Model(), x))


def test_autocast_passes_its_type_through():
    torch.manual_seed(0)
    convolution, x = torch.nn.Conv2d(2, 2, 1), noise(1, 2, 4, 4, dtype=torch.float32)
    with torch.autocast("cpu", torch.bfloat16):
        result = model(convolution(x), [0.5, 0.5])
        assert model(x, [0.5, 0.5]).dtype == torch.float32
    assert result.dtype == torch.bfloat16
    (actual,) = torch.autograd.grad(result.sum(), convolution.bias)
    (expected,) = torch.autograd.grad(model(convolution(x), [0.5, 0.5]).sum(), convolution.bias)
    torch.testing.assert_close(actual, expected, rtol=0.03, atol=0)


@pytest.mark.parametrize("function", [fr.resize, fr.resize_labels])
def test_a_stack_of_boxes_compiles_as_one_graph(function):
    x, boxes = torch.arange(80).view(8, 10).to(torch.uint8), torch.tensor([[[0, 4], [1, 7]], [[2, 8], [0, 9.5]]])
    compiled = torch.compile(lambda x, boxes: function(x, (3, 3), box=boxes), backend="aot_eager", fullgraph=True)
    assert torch.equal(compiled(x, boxes), torch.stack([function(x, (3, 3), box=box.tolist()) for box in boxes]))
