"""Quantized values: `fr.Quantized`, and torch's quantized tensors against torch."""

import numpy as np
import pytest
import torch
from samples import assert_within, geometries, noise
from torch.nn.functional import interpolate

import fastresample as fr

pytestmark = pytest.mark.filterwarnings("ignore:.*quantized tensor creation functions")

TYPES = ["int8", "uint8", "int32"]


def quantized(values, channels_last=False):
    x = torch._make_per_tensor_quantized_tensor(torch.from_numpy(values), 0.25, 3)
    return x.contiguous(memory_format=torch.channels_last) if channels_last else x


def check(x, mode, size=None, scale=None, tolerance=0, **options):
    expected = interpolate(x, size, scale, mode, **options)
    result = fr.resize(x, size, mode, scale=scale, axes=range(2, x.ndim), like="torch", **options)
    assert (result.dtype, result.q_scale(), result.q_zero_point()) == (x.dtype, 0.25, 3)
    assert_within(result.int_repr().numpy(), expected.int_repr().numpy(), tolerance, (x.shape, size, scale, options))


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@pytest.mark.parametrize("dtype", TYPES)
def test_nearest_is_torchs(dtype, mode, channels_last):
    for rng, shape, size in geometries(1):
        # torch scrambles the channels of a single pixel.
        channels = 1 if shape == (1, 1) else rng.integers(1, 6)
        x = quantized(noise(rng, (2, channels, *shape), dtype), channels_last)
        check(x, mode, size)
        check(x, mode, scale=rng.choice([1.0, 1.1, 2.0, 2.1, 2.3], 2).tolist())


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_on_volumes_is_torchs(mode):
    x = quantized(noise(np.random.default_rng(2), (1, 2, 2, 5, 3), "uint8"))
    check(x, mode, (41, 3, 7))
    check(x, mode, scale=(1.1, 2.1, 2.3))
    check(x, mode, scale=(1.1, 1.1, 1.3))


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("mode", ["bilinear", "area"])
@pytest.mark.parametrize("dtype", TYPES)
def test_linear_and_area_are_within_1_of_torch(dtype, mode, channels_last):
    for rng, shape, size in geometries(3):
        values = noise(rng, (1, 1 if shape == (1, 1) else rng.choice([1, 3, 40]), *shape), dtype)
        # torch sums in float32, which holds only small int32 values to within 1.
        x = quantized(values >> 12 if dtype == "int32" else values, channels_last)
        options = {"align_corners": bool(rng.random() < 0.5)} if mode == "bilinear" else {}
        check(x, mode, size, tolerance=1, **options)
        check(x, mode, scale=rng.choice([1.0, 1.1, 1.7], 2).tolist(), tolerance=1, **options)


@pytest.mark.parametrize("like", [None, "torch"])
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_memory_format_is_kept(memory_format, like):
    x = quantized(np.zeros((2, 3, 4, 5), np.uint8)).contiguous(memory_format=memory_format)
    assert fr.resize(x, (7, 9), "nearest", axes="NCHW", like=like).is_contiguous(memory_format=memory_format)


def test_an_empty_batch_stays_quantized():
    result = fr.resize(quantized(np.zeros((0, 3, 4, 5), np.int8)), (7, 9), "nearest", axes="NCHW", like="torch")
    assert (result.shape, result.dtype, result.q_scale()) == ((0, 3, 7, 9), torch.qint8, 0.25)


@pytest.mark.parametrize(
    ("method", "options", "expected"),
    [
        ("nearest", {"size": (1, 5)}, [1, 1, 2, 2, 3]),
        ("nearest-exact", {"size": (1, 5)}, [1, 1, 2, 3, 3]),
        ("nearest", {"scale": (1, 2.3)}, [1, 1, 1, 2, 2, 3]),
    ],
)
def test_quantized_arrays_take_torchs_quantized_kernel(method, options, expected):
    result = fr.resize(fr.Quantized(np.array([[1, 2, 3]], np.int8), 0.5, -1), method=method, like="torch", **options)
    assert (result.values.tolist(), result.scale, result.zero_point) == ([expected], 0.5, -1)


def test_the_channels_of_a_single_pixel_stay_apart():
    x = quantized(np.array([1, 2], np.uint8).reshape(1, 2, 1, 1))
    assert fr.resize(x, (1, 2), "nearest", axes="NCHW", like="torch").int_repr().tolist() == [[[[1, 1]], [[2, 2]]]]


@pytest.mark.parametrize("method", ["linear", "cubic", "lanczos3", "area"])
@pytest.mark.parametrize("dtype", TYPES)
def test_our_methods_resize_the_real_numbers_that_the_values_stand_for(dtype, method):
    x = fr.Quantized(noise(np.random.default_rng(4), (20, 30), dtype) // 4 + 64, 0.1, 7)
    result = fr.resize(x, (13, 41), method)
    expected = fr.resize(x.scale * (x.values.astype(float) - x.zero_point), (13, 41), method)
    assert_within(result.scale * (result.values.astype(float) - result.zero_point), expected, 0.6 * x.scale, method)


def test_what_torch_lacks_for_quantized_values_is_refused():
    with pytest.raises(TypeError, match=r"x is quantized.*drop like="):
        fr.resize(fr.Quantized(np.zeros((4, 4), np.uint8), 1.0, 0), (2, 2), "cubic", like="torch")


def test_quantized_out_is_held_to_the_rules_of_its_values():
    x, out = fr.Quantized(np.ones((4, 4), np.int8), 0.5, 0), torch.zeros(2, 2, dtype=torch.int8)
    product = out * torch.ones(1, requires_grad=True)
    fr.resize(x, (2, 2), out=fr.Quantized(out, 0.5, 0))
    assert out.tolist() == [[1, 1], [1, 1]]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()
    with pytest.raises(TypeError, match="out holds a list"):
        fr.resize(x, (2, 2), out=fr.Quantized(list(np.zeros((2, 2), np.int8)), 0.5, 0))
