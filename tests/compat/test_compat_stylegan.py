"""The StyleGAN and BasicSR drop-ins, against torch's convolution."""

import random

import pytest
import torch
import torch.nn.functional as F

from fastresample.compat import basicsr, stylegan


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def by_convolution(x, f, up=(1, 1), down=(1, 1), pads=(0, 0, 0, 0), flip=False, gain=1):
    """The definition, in float64. Pairs are (x, y)."""
    f = (torch.outer(f.double(), f.double()) if f.ndim == 1 else f.double()) * gain
    impulse = torch.zeros(up[1], up[0], dtype=torch.float64)
    impulse[0, 0] = 1
    planes = F.pad(torch.kron(x.double().contiguous(), impulse), pads).flatten(0, 1)[:, None]
    kernel = f if flip else f.flip(0, 1)
    return F.conv2d(planes, kernel[None, None], stride=down[::-1])[:, 0].unflatten(0, x.shape[:2])


def assert_same_values_and_gradients(ours, expected, x):
    x.requires_grad_()
    actual, wanted = ours(x), expected(x)
    torch.testing.assert_close(actual, wanted, rtol=1e-12, atol=1e-12)
    gradient = torch.randn_like(wanted)
    both = [torch.autograd.grad(result, x, gradient)[0] for result in (actual, wanted)]
    torch.testing.assert_close(*both, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_upfirdn2d_is_zero_insertion_padding_convolution_and_decimation(seed):
    pick = random.Random(seed).randint
    up, down = [pick(1, 3), pick(1, 3)], (pick(1, 3), pick(1, 3))
    pads, flip = [pick(-2, 5) for _ in range(4)], bool(seed % 2)
    f = torch.randn((pick(1, 5), pick(1, 5))[: pick(1, 2)])
    x = torch.randn(2, 3, pick(9, 14), pick(9, 14), dtype=torch.float64)
    assert_same_values_and_gradients(
        lambda x: stylegan.upfirdn2d(x, f, up, down, pads, flip, 1.5, "ref"),
        lambda x: by_convolution(x, f, up, down, pads, flip, 1.5),
        x.contiguous(memory_format=torch.channels_last) if seed % 3 else x,
    )


@pytest.mark.parametrize(
    ("function", "arguments", "definition"),
    [
        # The filter is 4 high and 5 wide.
        (stylegan.filter2d, {}, {"pads": (2, 2, 2, 1)}),
        (stylegan.filter2d, {"padding": [1, -1], "gain": 3}, {"pads": (3, 3, 1, 0), "gain": 3}),
        (stylegan.upsample2d, {}, {"up": (2, 2), "pads": (3, 1, 2, 1), "gain": 4}),
        (stylegan.upsample2d, {"up": (3, 1), "padding": 1}, {"up": (3, 1), "pads": (4, 2, 3, 2), "gain": 3}),
        (stylegan.downsample2d, {"flip_filter": True}, {"down": (2, 2), "pads": (2, 1, 1, 1), "flip": True}),
        (stylegan.downsample2d, {"down": (1, 3), "padding": (0, 1, 2, 3)}, {"down": (1, 3), "pads": (2, 3, 3, 3)}),
        (basicsr.upfirdn2d, {"up": 2, "pad": (2, 1)}, {"up": (2, 2), "pads": (2, 1, 2, 1)}),
        (basicsr.upfirdn2d, {"down": (2, 1), "pad": (1, 2, 3, -1)}, {"down": (2, 1), "pads": (1, 2, 3, -1)}),
    ],
)
def test_each_function_adds_its_own_padding(function, arguments, definition):
    f, x = torch.randn(4, 5), torch.randn(1, 2, 6, 8, dtype=torch.float64)
    assert_same_values_and_gradients(
        lambda x: function(x, f, **arguments), lambda x: by_convolution(x, f, **definition), x
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-6), (torch.float16, 1e-3), (torch.bfloat16, 8e-3)])
def test_upsample2d_is_a_transposed_convolution(dtype, tolerance):
    x, f = torch.rand(2, 3, 9, 11).to(dtype), stylegan.setup_filter([1, 3, 3, 1])
    expected = F.conv_transpose2d(x.double(), (4 * f.double()).expand(3, 1, 4, 4), stride=2, padding=1, groups=3)
    result = stylegan.upsample2d(x, f)
    assert result.dtype == dtype
    torch.testing.assert_close(result.double(), expected, rtol=0, atol=tolerance)


def test_no_filter_is_the_identity():
    x = torch.randn(1, 2, 4, 6)
    assert torch.equal(stylegan.filter2d(x, None), x)
    assert torch.equal(stylegan.downsample2d(x, None, down=1, gain=2), 2 * x)
    assert torch.equal(stylegan.upfirdn2d(x, None, down=2), x[..., ::2, ::2])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"f": None}, [[1.0]]),
        ({"f": 3, "normalize": False, "separable": True}, [3.0]),
        ({"f": [1, 3]}, [[1 / 16, 3 / 16], [3 / 16, 9 / 16]]),
        ({"f": [1, 3], "separable": True, "flip_filter": True, "gain": 4}, [1.5, 0.5]),
        ({"f": [1] * 8}, [0.125] * 8),
        ({"f": [[1, 2], [3, 4]], "normalize": False, "flip_filter": True, "gain": 2}, [[8.0, 6.0], [4.0, 2.0]]),
    ],
)
def test_setup_filter_gives_the_taps_worked_out_by_hand(arguments, expected):
    torch.testing.assert_close(stylegan.setup_filter(**arguments), torch.tensor(expected), rtol=0, atol=0)


def test_setup_filter_leaves_its_argument_alone():
    taps = torch.ones(8)
    stylegan.setup_filter(taps)
    assert taps.tolist() == [1] * 8


def test_an_r1_penalty_trains_the_same_weights():
    f, weight = stylegan.setup_filter([1, 3, 3, 1]), torch.randn(2, 2, 3, 3, dtype=torch.float64, requires_grad=True)
    images = torch.randn(2, 2, 10, 10, dtype=torch.float64, requires_grad=True)

    def weight_gradient(downsample):
        scores = downsample(F.conv2d(downsample(images), weight, padding=1).tanh()).square()
        (gradient,) = torch.autograd.grad(scores.sum(), images, create_graph=True)
        return torch.autograd.grad(gradient.square().sum(), weight)

    torch.testing.assert_close(
        weight_gradient(lambda x: stylegan.downsample2d(x, f)),
        weight_gradient(lambda x: by_convolution(x, f, down=(2, 2), pads=(1, 1, 1, 1))),
    )


def test_a_module_compiles_as_one_graph_for_every_shape():
    class Block(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("f", stylegan.setup_filter([1, 3, 3, 1]))

        def forward(self, x):
            x = stylegan.filter2d(stylegan.upsample2d(x, self.f).relu(), None, padding=1)
            return basicsr.upfirdn2d(stylegan.downsample2d(x, self.f), self.f, pad=(2, 1))

    block = Block()
    compiled = torch.compile(block, fullgraph=True, dynamic=True, backend="aot_eager")
    with torch._dynamo.config.patch(recompile_limit=1):
        for shape in ((2, 3, 5, 6), (3, 2, 9, 7)):
            assert_same_values_and_gradients(compiled, block, torch.randn(shape, dtype=torch.float64))


def test_a_result_is_contiguous_unless_the_input_is_channels_last():
    x, f = torch.randn(2, 3, 5, 6), stylegan.setup_filter([1, 3, 3, 1])
    result = stylegan.upsample2d(x.mT, f)
    assert result.is_contiguous()
    torch.testing.assert_close(result, stylegan.upsample2d(x, f).mT)
    last = stylegan.upsample2d(x.to(memory_format=torch.channels_last), f)
    assert last.is_contiguous(memory_format=torch.channels_last)


def test_basicsr_gives_a_contiguous_result():
    x = torch.randn(2, 3, 5, 5).contiguous(memory_format=torch.channels_last)
    assert basicsr.upfirdn2d(x, torch.ones(2, 2)).is_contiguous()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x, f: stylegan.upfirdn2d(x[0], f), ValueError, "NCHW"),
        (lambda x, f: stylegan.upfirdn2d(x.numpy(), f), TypeError, "give a tensor"),
        (lambda x, f: stylegan.upfirdn2d(x.int(), f), TypeError, "int32"),
        (lambda x, f: stylegan.upfirdn2d(x, f, padding=(1, 2, 3)), ValueError, "padding"),
        (lambda x, f: stylegan.upfirdn2d(x, f, padding=-4), ValueError, "gives 0 samples"),
        (lambda x, f: stylegan.upsample2d(x, f, up=1.5), TypeError, "up="),
        (lambda x, f: stylegan.upsample2d(x, f, up=(1, 2, 3)), ValueError, "up="),
        (lambda x, f: stylegan.downsample2d(x, f, down=0), ValueError, "down="),
        (lambda x, f: stylegan.filter2d(x, f[None]), ValueError, "f has shape"),
        (lambda x, f: stylegan.filter2d(x, [1, 2]), TypeError, "setup_filter"),
        (lambda x, f: stylegan.setup_filter([]), ValueError, "f has shape"),
        (lambda x, f: stylegan.setup_filter(f, separable=True), ValueError, "separable"),
        (lambda x, f: basicsr.upfirdn2d(x, f[0]), ValueError, "kernel has shape"),
        (lambda x, f: basicsr.upfirdn2d(x, f, pad=1), ValueError, "pad="),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(torch.ones(1, 1, 4, 4), torch.ones(2, 2))


def test_the_helpers_that_other_modules_import():
    assert [stylegan._parse_padding(p) for p in (1, [1, 2], (1, 2, 3, 4))] == [(1,) * 4, (1, 1, 2, 2), (1, 2, 3, 4)]
    assert [stylegan._get_filter_size(f) for f in (None, torch.ones(5), torch.ones(2, 3))] == [(1, 1), (5, 5), (3, 2)]


@pytest.mark.parametrize(
    ("act", "gain", "definition"),
    [
        ("linear", 1, lambda x: x),
        ("relu", 2**0.5, lambda x: x * (x > 0)),
        ("lrelu", 2**0.5, lambda x: torch.where(x > 0, x, 0.2 * x)),
        ("tanh", 1, lambda x: x.sinh() / x.cosh()),
        ("sigmoid", 1, lambda x: 1 / (1 + (-x).exp())),
        ("elu", 1, lambda x: torch.where(x > 0, x, x.expm1())),
        ("selu", 1, lambda x: 1.0507009873554805 * torch.where(x > 0, x, 1.6732632423543772 * x.expm1())),
        ("softplus", 1, lambda x: x.exp().log1p()),
        ("swish", 2**0.5, lambda x: x / (1 + (-x).exp())),
    ],
)
def test_bias_act_adds_activates_scales_and_clamps(act, gain, definition):
    x, b = torch.randn(2, 3, 3, dtype=torch.float64), torch.randn(3, dtype=torch.float64)
    assert stylegan.activation_funcs[act].def_gain == gain
    assert stylegan.activation_funcs[act].def_alpha == (0.2 if act == "lrelu" else 0)
    torch.testing.assert_close(stylegan.bias_act(x, b, act=act), definition(x + b[:, None]) * gain)
    ours = stylegan.bias_act(x, b, 2, act, gain=3, clamp=1.5, impl="ref")
    torch.testing.assert_close(ours, (definition(x + b) * 3).clamp(-1.5, 1.5))


@pytest.mark.parametrize(("up", "down", "flip"), [(1, 1, False), (2, 2, True), (4, 2, False)])
def test_filtered_lrelu_follows_its_definition_to_any_order(up, down, flip):
    x, b = torch.randn(1, 2, 5, 6, dtype=torch.float64), torch.randn(2, dtype=torch.float64)
    fu, fd, pads = torch.randn(4), torch.randn(3, 2), (3, 2, -1, 4)

    def ours(x, b):
        return stylegan.filtered_lrelu(x, fu, fd, b, up, down, pads, slope=0.1, clamp=4, flip_filter=flip)

    wide = by_convolution(x + b[:, None, None], fu, (up, up), pads=pads, flip=flip, gain=up**2)
    wide = (torch.where(wide > 0, wide, 0.1 * wide) * 2**0.5).clamp(-4, 4)
    torch.testing.assert_close(ours(x, b), by_convolution(wide, fd, down=(down, down), flip=flip))
    inputs = x.requires_grad_(), b.requires_grad_()
    assert torch.autograd.gradcheck(ours, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(lambda *inputs: ours(*inputs) ** 2, inputs, fast_mode=True)


@pytest.mark.parametrize(
    "options", [{"act": "gelu"}, {"clamp": -1}, {"b": torch.ones(1)}, {"b": torch.ones(3), "dim": 2}]
)
def test_bias_act_names_what_is_wrong(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        stylegan.bias_act(torch.ones(2, 3), **options)
