"""A repeated call must plan nothing and give what the first one would."""

import numpy as np
import pytest
import torch
from PIL import Image
from pillow_samples import assert_same_image, noise_image

import fastresample as fr
from fastresample import _cpu
from fastresample._run import cache
from fastresample.compat import basicsr, cv2, onnx, pillow, stylegan
from fastresample.compat.torch import interpolate


@pytest.fixture
def first_and_repeated(monkeypatch):
    """`function(x)` with an empty cache, and after a call on `earlier` with planning forbidden."""

    def run(function, x, earlier):
        cache.forget_calls()
        first = function(x)
        cache.forget_calls()
        function(earlier)
        with monkeypatch.context() as patch:
            patch.setattr(_cpu, "prepare", lambda *_: pytest.fail("the call was planned again"))
            return first, function(x)

    return run


def test_the_guard_notices_a_call_that_is_planned(first_and_repeated):
    with pytest.raises(pytest.fail.Exception, match="planned again"):
        first_and_repeated(lambda x: fr.resize(x, 3), np.zeros(8), np.zeros(9))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: cv2.resize(x, [5, 4]),
        lambda x: cv2.resize(x, None, np.empty((18, 4, 3), np.float32), 0.5, 2, cv2.INTER_CUBIC),
        lambda x: onnx.resize(x, scales=np.float32([2, 0.5, 1]), mode=b"linear"),
        lambda x: onnx.resize(
            x, [0.4, 1.2], sizes=[7], axes=[1], coordinate_transformation_mode="tf_crop_and_resize", mode="cubic"
        ),
    ],
)
def test_arrays(first_and_repeated, function):
    x, earlier = np.random.default_rng(0).random((2, 9, 8, 3), np.float32)
    np.testing.assert_array_equal(*first_and_repeated(function, x, earlier), strict=True)


@pytest.mark.parametrize("mode", Image.MODES)
@pytest.mark.parametrize("options", [{}, {"box": [9, 8.5, 30, 20]}, {"reducing_gap": 1.5}], ids=str)
def test_images(first_and_repeated, mode, options):
    x, earlier = noise_image(mode), noise_image(mode, seed=1)
    assert_same_image(*first_and_repeated(lambda x: pillow.resize(x, (7, 5), **options), x, earlier))


def gradient_of_interpolate(x):
    x = x.clone().requires_grad_()
    return torch.autograd.grad(interpolate(x, [5, 11], mode="bicubic").square().sum(), x)[0]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize(
    "function",
    [
        lambda x: interpolate(x, scale_factor=1.5, mode="bilinear"),
        lambda x: interpolate(x[..., 1::2], scale_factor=[2, 3]),
        lambda x: stylegan.upsample2d(x, stylegan.setup_filter([1, 3, 3, 1])),
        lambda x: basicsr.upfirdn2d(x, torch.ones(2, 3), down=2),
        lambda x: fr.resize(x, (20, 20), axes="NCHW", window=np.s_[12:, 15:], dtype=torch.float64),
        gradient_of_interpolate,
    ],
)
def test_tensors(first_and_repeated, function, layout, dtype):
    pair = torch.randn(2, 2, 3, 9, 8, dtype=dtype, generator=torch.Generator().manual_seed(0))
    results = first_and_repeated(function, *[x.contiguous(memory_format=layout) for x in pair])
    torch.testing.assert_close(*results, rtol=0, atol=0, check_stride=True)


@pytest.mark.filterwarnings("ignore:torch.quantize_per_tensor")
def test_each_quantized_tensor_keeps_its_own_parameters(first_and_repeated):
    x, earlier = (torch.quantize_per_tensor(torch.eye(4)[None, None], 0.1 * k, k, torch.quint8) for k in (1, 2))
    first, repeated = first_and_repeated(lambda x: interpolate(x, 7, mode="bilinear"), x, earlier)
    assert torch.equal(first, repeated)
    assert (repeated.q_scale(), repeated.q_zero_point()) == (0.1, 1)
    by_channel = torch.quantize_per_channel(x.dequantize(), torch.ones(1), torch.zeros(1).long(), 1, torch.quint8)
    with pytest.raises(TypeError, match="per tensor"):
        interpolate(by_channel, 7, mode="bilinear")


def test_a_lazy_conjugate_is_not_taken_for_its_memory(first_and_repeated):
    x = torch.tensor([[[1 + 2j, 3 - 4j]]])
    _, repeated = first_and_repeated(lambda x: interpolate(x, 4), x.conj(), x)
    assert repeated.flatten().tolist() == [1 - 2j, 1 - 2j, 3 + 4j, 3 + 4j]


def test_results_large_enough_for_huge_pages(first_and_repeated):
    image = noise_image("RGB")
    for result in first_and_repeated(lambda x: pillow.resize(x, (1100, 1000), 0), image, image):
        assert_same_image(result, image.resize((1100, 1000), 0))
    x = torch.arange(6.0).view(1, 1, 2, 3)
    for result in first_and_repeated(lambda x: interpolate(x, 1100), x, x):
        assert torch.equal(result, torch.nn.functional.interpolate(x, 1100))
