"""What the emulator cannot show: torch and CuPy, the order of streams, graphs and very large arrays."""

import numpy as np
import pytest
from device import IS_EMULATED, needs_gpu
from samples import assert_same_bytes, noise

import fastresample as fr
from fastresample._run import cache

pytestmark = needs_gpu
if not IS_EMULATED:
    import torch

X = noise(np.random.default_rng(0), (2, 3, 96, 128), "uint8")


def resize(x, **options):
    return fr.resize(x, (150, 60), "cubic", axes="NCHW", **options)


def assert_right(result):
    assert_same_bytes(result.cpu().numpy(), resize(X))


def arriving_late():
    """A tensor that only gets its values after the current stream has been busy for about half a second."""
    values = torch.from_numpy(X).cuda()
    x = torch.zeros_like(values)
    # Loading a kernel for the first time waits for the device.
    resize(x.copy_(x + 0))
    torch.cuda.synchronize()
    torch.cuda._sleep(10**9)
    return x.copy_(values)


@pytest.mark.parametrize("layout", ["contiguous_format", "channels_last"])
def test_a_tensor_keeps_its_device_and_layout(layout):
    for ordinal in range(torch.cuda.device_count()):
        x = torch.from_numpy(X).cuda(ordinal).contiguous(memory_format=getattr(torch, layout))
        result = resize(x)
        assert result.device == x.device and result.is_contiguous(memory_format=getattr(torch, layout))
        assert torch.cuda.current_device() == 0
        assert_right(result)


def test_gradients_are_the_cpus():
    gradients = []
    for device in ("cpu", "cuda"):
        x = torch.from_numpy(X).to(device, torch.float32).requires_grad_()
        resize(x).square().sum().backward()
        gradients.append(x.grad.cpu())
    torch.testing.assert_close(*gradients)


def test_grid_sample_and_its_gradients_are_the_cpus():
    from fastresample.compat.torch import grid_sample

    results, places = [], np.random.default_rng(0).uniform(-1.2, 1.2, (2, 200, 200, 2))
    for device in ("cpu", "cuda", "cuda"):
        x, grid = (torch.from_numpy(each).to(device, torch.float64).requires_grad_() for each in (X, places.copy()))
        result = grid_sample(x, grid, align_corners=False)
        result.square().sum().backward()
        results.append([each.cpu() for each in (result.detach(), x.grad, grid.grad)])
    torch.testing.assert_close(results[0], results[1])
    torch.testing.assert_close(results[1], results[2], rtol=0, atol=0)


def test_stream_order_is_kept_and_the_host_does_not_wait():
    with torch.cuda.stream(torch.cuda.Stream()):
        result = resize(arriving_late())
        assert not torch.cuda.current_stream().query()
        assert_right(result)


def test_stream_work_outlives_the_cached_tables():
    with torch.cuda.stream(torch.cuda.Stream()):
        result = resize(arriving_late())
        cache.forget_calls()
        with torch.cuda.stream(torch.cuda.Stream()):
            for length in range(140, 160):
                fr.resize(torch.empty_like(result), (length, 61), "cubic", axes="NCHW")
        assert_right(result)


def test_stream_of_a_dlpack_array_is_waited_for():
    class Foreign:
        def __init__(self, tensor):
            self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__

    with torch.cuda.stream(torch.cuda.Stream()):
        out = torch.zeros((2, 3, 150, 60), dtype=torch.uint8, device="cuda")
        resize(Foreign(arriving_late()), out=Foreign(out))
        assert_right(out)


def test_stream_capture_replays():
    x, graph = torch.zeros(X.shape, dtype=torch.uint8, device="cuda"), torch.cuda.CUDAGraph()
    resize(x)
    with torch.cuda.graph(graph):
        result = resize(x)
    cache.forget_calls()
    x.copy_(torch.from_numpy(X))
    graph.replay()
    assert_right(result)


def test_a_new_shape_does_not_make_the_host_wait():
    """Its tables are longer than the driver takes in one piece."""
    x = torch.rand((2, 9000), device="cuda")
    fr.resize(x, (5, 30001), "cubic")
    torch.cuda.synchronize()
    torch.cuda._sleep(10**9)
    result = fr.resize(x, (5, 30000), "cubic")
    assert not torch.cuda.current_stream().query()
    assert torch.equal(result.cpu(), fr.resize(x.cpu(), (5, 30000), "cubic"))


def blur(x, f):
    return fr.upfirdn2d(x, f, up=2, padding=2, axes="NCHW")


def test_a_graph_may_capture_a_new_shape_and_sees_changes_to_the_filter():
    x, f, graph = torch.rand((2, 3, 21, 23), device="cuda"), torch.rand((4, 3), device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = resize(blur(x, f))
    for _ in range(2):
        f.data.mul_(2)
        graph.replay()
        expected = resize(blur(x.cpu(), f.cpu()))
        torch.testing.assert_close(result.cpu(), expected)
        torch.testing.assert_close(resize(blur(x, f)).cpu(), expected)


def test_a_gradient_uses_the_taps_that_the_forward_pass_had():
    gradients = []
    for device in ("cpu", "cuda"):
        x, f = torch.ones((1, 2, 9, 9), device=device, requires_grad=True), torch.arange(4.0, device=device)
        result = blur(x, f)
        f.mul_(3)
        gradients.append(torch.autograd.grad(result.sum(), x)[0].cpu())
    torch.testing.assert_close(*gradients)


def test_a_compiled_model_runs_as_a_cuda_graph():
    from torch._dynamo.utils import counters

    f = torch.rand((4, 4), device="cuda")
    model = torch.compile(lambda x: resize(blur(x, f)), backend="cudagraphs", fullgraph=True)
    for _ in range(4):
        x = torch.rand((2, 3, 21, 23), device="cuda")
        torch.testing.assert_close(model(x), resize(blur(x, f)))
    assert not counters["inductor"]["cudagraph_skips"]


@pytest.mark.parametrize("size", [(150, 200), (30, 40)])
def test_bfloat16_tensors_get_the_cpus_bytes(size):
    x = torch.from_numpy(X).to(torch.bfloat16)
    assert torch.equal(fr.resize(x.cuda(), size, axes="NCHW").cpu(), fr.resize(x, size, axes="NCHW"))


def test_stream_of_cupy_is_used():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        result = resize(cupy.asarray(X))
        assert isinstance(result, cupy.ndarray)
        assert_same_bytes(result.get(), resize(X))
        x, f = X.astype(np.float32), np.array([1, 3, 2])
        np.testing.assert_allclose(blur(cupy.asarray(x), cupy.asarray(f)).get(), blur(x, f), rtol=1e-6)


@pytest.mark.parametrize("method", ["nearest", "linear"])
def test_more_than_2_to_the_31_elements(method):
    small = np.array([[10, 20], [30, 40]], np.uint8)
    large = fr.resize(torch.from_numpy(small).cuda(), (48000, 48000), method)
    last_rows = fr.resize(small, (48000, 48000), method, window=(slice(47990, 48000), slice(0, 48000)))
    assert_same_bytes(large[47990:].cpu().numpy(), last_rows)
    assert_same_bytes(fr.resize(large, (2, 2), method, antialias=False).cpu().numpy(), small)
