"""Tensors of every kind that torch makes, as inputs, filters and `out`."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

import fastresample as fr


@pytest.fixture
def x():
    return torch.rand(2, 3, 5, 6, generator=torch.Generator().manual_seed(0))


def resize(x, method="linear", **options):
    return fr.resize(x, (4, 9), method, axes=(2, 3), **options)


def blur(x, f=(1, 2, 1), **options):
    return fr.upfirdn2d(x, f, up=2, axes=(2, 3), **options)


both = pytest.mark.parametrize("function", [resize, blur])


@pytest.mark.parametrize(
    "name", ["uint8", "int8", "uint16", "int16", "int32", "int64", "float16", "float32", "float64"]
)
def test_a_tensor_gets_the_bytes_that_an_array_gets(x, name):
    array = (x.numpy() * 100).astype(name)
    for view in (array, array[:, 1:, ::2], array.transpose(0, 3, 1, 2)):
        result = resize(torch.from_numpy(view))
        assert result.dtype == getattr(torch, name)
        np.testing.assert_array_equal(result.numpy(), resize(view))


@pytest.mark.parametrize("dtype", [torch.bool, torch.complex64, torch.complex128, torch.float8_e4m3fn], ids=str)
def test_nearest_copies_any_type(x, dtype):
    x = (x.round() * (1 + 2j if dtype.is_complex else 1)).to(dtype)
    result = fr.resize(x, 2, "nearest", axes=3)
    assert result.dtype == dtype
    assert result.tolist() == x[..., 1::3].tolist()
    if not dtype.is_complex:
        with pytest.raises(TypeError, match="nearest"):
            resize(x)


def test_lazy_conjugation_and_negation_are_honoured(x):
    conjugate = torch.complex(x, x).conj()
    assert conjugate.is_conj() and conjugate.imag.is_neg()
    assert torch.equal(resize(conjugate, "nearest").imag, -resize(x, "nearest"))
    assert torch.equal(resize(conjugate.imag), -resize(x))
    with pytest.raises(ValueError, match="negated view"):
        resize(x, out=torch.zeros(2, 3, 4, 9, dtype=torch.complex64).conj().imag)


@both
def test_meta_and_fake_tensors_get_the_real_shape_and_strides(x, function):
    x = x.contiguous(memory_format=torch.channels_last)
    real, meta = function(x), function(x.to("meta"))
    with FakeTensorMode():
        fake = function(torch.empty_strided(x.shape, x.stride(), device="cuda"))
    assert (meta.device.type, fake.device.type) == ("meta", "cuda")
    for result in (meta, fake):
        assert (result.shape, result.stride(), result.dtype) == (real.shape, real.stride(), real.dtype)


def test_a_meta_tensor_cannot_take_a_result(x):
    with pytest.raises(ValueError, match="out is on meta"):
        resize(x, out=torch.empty(2, 3, 4, 9, device="meta"))


@pytest.mark.filterwarnings("ignore:`torch.jit.:DeprecationWarning")
@both
def test_tracers_record_the_call_and_not_its_result(x, function):
    def call(x):
        return function(x)

    for traced in (make_fx(call)(x), torch.jit.trace(call, x)):
        assert torch.equal(traced(1 - x), function(1 - x))


@both
def test_subclasses_keep_their_class_and_parameters_do_not(x, function):
    class Image(torch.Tensor):
        pass

    parameter = torch.nn.Parameter(x)
    plain, subclassed = function(parameter), function(parameter.as_subclass(Image))
    assert (type(plain), type(subclassed)) == (torch.Tensor, Image)
    assert torch.equal(plain, subclassed)
    assert torch.equal(*[torch.autograd.grad(result.sum(), parameter)[0] for result in (plain, subclassed)])


@both
def test_inference_mode_works(x, function):
    with torch.inference_mode():
        result = function(x.clone())
        out = function(torch.nn.Parameter(x), out=torch.empty_like(result))
    assert result.is_inference()
    assert torch.equal(result, function(x)) and torch.equal(out, result)
    with pytest.raises(ValueError, match="inference mode"):
        function(x, out=out)


@both
def test_the_default_device_does_not_move_the_result(x, function):
    with torch.device("meta"):
        result = function(x)
    assert torch.equal(result, function(x))


@both
def test_an_empty_batch_gives_an_empty_batch(x, function):
    assert function(torch.empty(0, 3, 5, 6)).shape == (0, *function(x).shape[1:])
    with pytest.raises(ValueError, match="length 0"):
        function(x[:, :, :0])


@both
def test_autograd_notices_that_out_was_overwritten(x, function):
    out = function(x)
    product = out * torch.ones(1, requires_grad=True)
    assert function(x.numpy(), out=out) is out
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()


def test_out_gives_the_type(x):
    for out in (torch.empty(2, 3, 4, 9, dtype=torch.float64), np.empty((2, 3, 4, 9))):
        assert resize(x, out=out) is out
        assert torch.equal(torch.as_tensor(out), resize(x.double()))


def test_tensors_can_still_grow_afterwards(x):
    result = resize(x)
    assert x.resize_(1000).shape == result.resize_(1000).shape == (1000,)


@pytest.mark.parametrize(
    "shape", [(2, 3, 4, 5), (2, 1, 4, 5), (2, 3, 1, 1), (2, 3, 1, 5), (2, 3, 2, 4, 5), (1, 3, 1, 1, 1)]
)
def test_the_memory_format_is_kept(shape):
    rank = len(shape)
    for memory_format in (torch.contiguous_format, torch.channels_last if rank == 4 else torch.channels_last_3d):
        result = fr.resize(
            torch.empty(shape, memory_format=memory_format).zero_(), (3,) * (rank - 2), axes=range(2, rank)
        )
        assert result.stride() == torch.empty(result.shape, memory_format=memory_format).stride()


def test_a_result_too_large_is_a_memory_error(x):
    with pytest.raises(MemoryError, match="smaller size"):
        fr.resize(x, (2**25, 2**25), axes="NCHW")


@pytest.mark.filterwarnings("ignore:torch.quantize_per_tensor", "ignore:The PyTorch API of nested")
def test_unsuitable_tensors_are_named(x):
    with pytest.raises(TypeError, match="to_dense"):
        resize(x.to_sparse())
    with pytest.raises(TypeError, match="unbind"):
        resize(torch.nested.nested_tensor(list(x)))
    with pytest.raises(TypeError, match="per tensor"):
        resize(torch.quantize_per_channel(x, torch.ones(3), torch.zeros(3), 1, torch.qint8))


def test_plain_use_imports_no_compiler_and_warns_of_nothing():
    script = """
import sys, warnings, torch, fastresample as fr
quantized = torch.quantize_per_tensor(torch.arange(4.0), 0.5, 1, torch.quint8)
warnings.simplefilter("error")
assert fr.resize(quantized, 2, "area").dequantize().tolist() == [0.5, 2.5]
fr.resize(torch.ones(4, requires_grad=True), 2).sum().backward()
assert "torch._dynamo" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("dtype", [torch.int64, torch.bfloat16, torch.float32], ids=str)
def test_a_filter_may_be_a_tensor(x, dtype):
    f = torch.tensor([[1, 2, 5], [3, 4, 0]]).to(dtype)
    assert torch.equal(blur(x, f.T), blur(x, [[1, 3], [2, 4], [5, 0]]))
    assert torch.equal(blur(x, (f[0], [3, 4])), blur(x, ([1, 2, 5], [3, 4])))
    np.testing.assert_array_equal(blur(x.numpy(), f), blur(x, f).numpy())


def test_a_parameter_may_be_a_filter_when_no_gradient_is_wanted(x):
    with torch.no_grad():
        assert torch.equal(blur(x, torch.nn.Parameter(torch.tensor([1.0, 2, 1]))), blur(x))


@pytest.mark.skipif(not torch.cuda.is_available() or "cuda" not in fr.backends(), reason="needs a GPU and its backend")
@both
def test_a_gpu_gives_the_values_and_gradients_of_the_cpu(x, function):
    results = [function(x.requires_grad_().to(device)).cpu() for device in ("cpu", "cuda")]
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*[torch.autograd.grad(result.square().sum(), x)[0] for result in results])


@pytest.mark.parametrize("f", [[1, 2, 1], [[1, 2], [3, 5]], ([1, 3], [0.1, 0.7, 0.2])])
def test_a_filter_of_numbers_puts_no_constant_tensor_in_a_program(f):
    class Blur(torch.nn.Module):
        def forward(self, x):
            return fr.upfirdn2d(x, f)

    x = torch.rand(6, 7, dtype=torch.float64)
    program = torch.export.export(Blur(), (x,))
    assert not program.constants and torch.equal(program.module()(x), Blur()(x))


def test_a_size_may_be_another_tensors_shape():
    assert fr.resize(torch.ones(1, 3, 8, 8), torch.empty(224, 200).shape, axes="NCHW").shape == (1, 3, 224, 200)
