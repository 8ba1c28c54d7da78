"""`patch`: unedited code gets the original's results, from our kernels wherever they can give them."""

import io
import os
import pickle
import random
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from installed_backends import in_place_of_the_cpu
from patching import any_size  # noqa: F401
from PIL import Image, ImageOps
from samples import ROUNDS, noise

import fastresample
from fastresample import _cpu
from fastresample.compat import patch

MODES = {
    3: ["nearest", "nearest-exact", "linear"],
    4: ["nearest", "nearest-exact", "bilinear", "bicubic", "lanczos"],
    5: ["nearest", "nearest-exact", "trilinear"],
}
TOLERANCES = {torch.float32: 2e-5, torch.float64: 1e-12, torch.bfloat16: 2**-5, torch.uint8: 0, torch.int64: 0}


@contextmanager
def served(*names):
    """Patches, and gives a list that gets each plan that is then prepared."""
    plans = []

    def prepare(plan, *arrays):
        plans.append(plan)
        return _cpu.prepare(plan, *arrays)

    with patch(*names), in_place_of_the_cpu(SimpleNamespace(**vars(_cpu) | {"prepare": prepare})):
        yield plans


def outcome(call):
    try:
        return call()
    except Exception as error:
        return type(error)


def random_interpolation(rng):
    rank = rng.choice([3, 4, 4, 4, 5])
    shape = [rng.choice([1, 2]), rng.choice([1, 3, 5]), *(rng.choice([1, 2, 7, 12, 41]) for _ in range(rank - 2))]
    x = (torch.rand(shape) * 255).to(rng.choice([torch.float32, torch.float32, *TOLERANCES]))
    if rng.random() < 0.5:
        x = x.movedim(1, -1).contiguous().movedim(-1, 1) if rng.random() < 0.7 else x.mT.contiguous().mT
    options = {"mode": rng.choice(MODES[rank])}
    if rng.random() < 0.5:
        # torch has defects at a width of 1.
        options["size"] = [rng.choice([2, 5, 7, 24, 82]) for _ in range(rank - 2)]
    else:
        options["scale_factor"] = [rng.choice([0.5, 1, 1.02, 1.7, 2]) for _ in range(rank - 3)] + [
            rng.choice([2, 3, 2.3])
        ]
    if not options["mode"].startswith("nearest"):
        options["align_corners"] = rng.random() < 0.3
        options["antialias"] = rank == 4 and (options["mode"] == "lanczos" or rng.random() < 0.4)
    return x, options


def forward_and_backward(x, options, channels_last):
    x = x.detach().requires_grad_(x.dtype in (torch.float32, torch.float64))
    y = F.interpolate(x, **options)
    if not x.requires_grad:
        return (y,)
    gradient = torch.linspace(0, 1000, y.numel(), dtype=y.dtype).cos().view(y.shape)
    return y, *torch.autograd.grad(
        y, x, gradient.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else gradient
    )


def test_torch_gives_the_same_values_strides_gradients_and_errors():
    rng, calls = random.Random(0), 600 * ROUNDS
    torch.manual_seed(0)
    cases = [(*random_interpolation(rng), rng.random() < 0.5) for _ in range(calls)]
    expected = [outcome(partial(forward_and_backward, *case)) for case in cases]
    with served("torch") as plans:
        for case, wanted in zip(cases, expected, strict=True):
            got, described = outcome(partial(forward_and_backward, *case)), (case[0].shape, case[0].dtype, case[1:])
            if isinstance(wanted, type):
                assert got is wanted, described
                continue
            for ours, theirs in zip(got, wanted, strict=True):
                assert (ours.dtype, ours.shape, ours.stride()) == (theirs.dtype, theirs.shape, theirs.stride()), (
                    described
                )
                scale = max(theirs.abs().max().item(), case[0].max().item() if ours is got[0] else 1)
                assert (ours.double() - theirs.double()).abs().max() <= TOLERANCES[ours.dtype] * scale, described
    assert len(plans) > 0.5 * sum(len(wanted) for wanted in expected if not isinstance(wanted, type))


def test_torch_serves_both_directions_and_higher_orders():
    x = torch.rand(1, 2, 4, 5, dtype=torch.float64, requires_grad=True)
    with served("torch") as plans:
        for mode in ("bilinear", "nearest"):
            torch.nn.Upsample(scale_factor=2, mode=mode)(x).sum().backward()
        assert [plan.shape[2:] for plan in plans] == [(8, 10), (4, 5)] * 2
        call = partial(F.interpolate, size=(7, 3), mode="bicubic")
        assert torch.autograd.gradcheck(call, x, check_forward_ad=True, check_batched_grad=True)
        assert torch.autograd.gradgradcheck(call, x)


class Tagged(torch.Tensor):
    pass


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "prepare",
    [
        lambda model, x: torch.jit.script(model),
        lambda model, x: torch.jit.trace(model, x),
        lambda model, x: torch.fx.symbolic_trace(model),
        lambda model, x: torch.export.export(model, (x,)).module(),
        lambda model, x: torch.compile(model, backend="eager", fullgraph=True),
        lambda model, x: torch.inference_mode()(model),
        lambda model, x: lambda x: torch.vmap(model)(x[None])[0],
        lambda model, x: lambda x: model(x.as_subclass(Tagged)).as_subclass(torch.Tensor),
    ],
)
def test_torch_tools_work_above_the_patch(prepare):
    model, x = torch.nn.Upsample(scale_factor=2.0, mode="bilinear"), torch.rand(1, 3, 5, 6)
    expected = model(x)
    with served("torch") as plans:
        torch.testing.assert_close(prepare(model, x)(x), expected)
        assert model(x.to("meta")).shape == expected.shape
    assert plans


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [False, True])
def test_both_exporters_write_a_resize_node(dynamo, tmp_path):
    with patch("torch"):
        model = torch.nn.Upsample(scale_factor=2.0, mode="bilinear").eval()
        torch.onnx.export(model, (torch.rand(1, 3, 5, 6),), tmp_path / "model.onnx", dynamo=dynamo, verbose=False)
    assert "Resize" in [node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node]


@pytest.mark.usefixtures("any_size")
def test_a_transformers_model_and_processor_run_unedited():
    transformers = pytest.importorskip("transformers")
    config = transformers.SegformerConfig(hidden_sizes=[8, 8, 10, 16], depths=[1] * 4, decoder_hidden_size=8)
    model = transformers.SegformerForSemanticSegmentation(config).eval()
    processor = transformers.SegformerImageProcessorPil(size={"height": 64, "width": 96})
    image = Image.fromarray(noise(np.random.default_rng(0), (120, 150, 3), "uint8"))
    inputs = processor(image, return_tensors="pt")
    logits = model(**inputs).logits
    with served("torch", "pillow") as plans:
        assert torch.equal(processor(image, return_tensors="pt").pixel_values, inputs.pixel_values)
        torch.testing.assert_close(model(**inputs).logits, logits)
    assert len(plans) == 5


@pytest.mark.parametrize("mode", ["1", "P", "PA", "L", "LA", "RGB", "RGBA", "CMYK", "I", "F", "I;16", "I;16B"])
@pytest.mark.usefixtures("any_size")
def test_pillow_gives_the_same_image_or_error(mode):
    image = Image.fromarray(noise(np.random.default_rng(0), (70, 90, 4), "uint8"))
    image = image.convert("L").convert(mode) if mode.startswith("I;") else image.convert(mode)
    image.info["dpi"] = (72, 72)

    def thumbnail():
        small = image.copy()
        small.thumbnail((12, 12))
        return small

    calls = [partial(image.resize, size, method) for size in ((31, 20), (0, 3), (9.5, 3)) for method in (None, 0, 1, 9)]
    calls += [thumbnail, partial(ImageOps.fit, image, (40, 40)), partial(image.resize, size=[8, 9], box=(1, 2, 30, 99))]
    expected = list(map(outcome, calls))
    with served("pillow") as plans:
        assert list(map(outcome, calls)) == expected
        if not isinstance(result := outcome(calls[0]), type):
            result.paste(result.crop((0, 0, 5, 5)), (5, 5))
            result.save(io.BytesIO(), "PNG" if mode == "P" else "TIFF")
    assert bool(plans) == (mode not in ("PA", "I;16B"))


@pytest.mark.parametrize("flag", [*range(7), 7, 17])
@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "bool"])
@pytest.mark.usefixtures("any_size")
def test_opencv_gives_the_same_array_or_error(flag, dtype):
    x = noise(np.random.default_rng(0), (41, 61, 3), "uint8").astype(dtype)
    calls = [
        lambda: cv2.resize(x, (23, 50), interpolation=flag),
        lambda: cv2.resize(src=x[::-1, :, :1], dsize=None, fx=0.5, fy=0.5, interpolation=flag),
        lambda: cv2.resize(x, (9, 8), np.empty((8, 9, 3), dtype), 0, 0, flag),
        lambda: cv2.resize(cv2.UMat(x), (9, 8), interpolation=flag).get(),
        lambda: cv2.resize(x, (0, 0), interpolation=flag),
        lambda: cv2.resize(x, (9, 8), size=3),
        lambda: cv2.resize(None, (9, 8)),
    ]
    expected = list(map(outcome, calls))
    with served("opencv") as plans:
        for got, wanted in zip(map(outcome, calls), expected, strict=True):
            if isinstance(wanted, type):
                assert got is wanted
            else:
                np.testing.assert_allclose(got, wanted.astype(float), 0, flag == cv2.INTER_CUBIC)
                assert got.dtype == wanted.dtype
    assert bool(plans) == (dtype == "uint8" and flag < 7)


@pytest.mark.usefixtures("any_size")
def test_a_library_with_other_numbers_is_left_alone(monkeypatch):
    resize, linear = Image.Image.resize, cv2.resize
    monkeypatch.setattr(Image.Image, "resize", lambda *arguments: resize(*arguments).point(lambda level: level | 1))
    monkeypatch.setattr(
        cv2,
        "resize",
        lambda x, size, interpolation: (
            linear(x, size) if interpolation == 3 else linear(x, size, interpolation=interpolation)
        ),
    )
    with pytest.warns(UserWarning, match="numbers of its own"), served("pillow", "opencv") as plans:
        Image.new("L", (9, 9)).resize((4, 4))
        cv2.resize(np.zeros((9, 9), np.uint8), (4, 4), interpolation=cv2.INTER_AREA)
        assert not plans
        cv2.resize(np.zeros((9, 9), np.uint8), (4, 4), interpolation=cv2.INTER_LINEAR)
        assert plans


@pytest.mark.parametrize(
    "call",
    [
        *[lambda x, n, flag=flag: cv2.resize(x, (n, n), interpolation=flag) for flag in range(7)],
        lambda x, n: cv2.resize(x, None, fx=n / len(x), fy=n / len(x)),
        lambda x, n: cv2.resize(x, (np.int16(n), np.int16(n))),
        lambda x, n: cv2.warpAffine(x, np.array([[1, 0.3, 0], [0, 1, 0]]), (n, n)),
        lambda x, n: cv2.remap(x, np.ones((n, n, 2), np.float32), None, cv2.INTER_CUBIC),
        *[lambda x, n, method=method: Image.fromarray(x).resize((n, n), method) for method in (0, 2)],
    ],
)
def test_only_large_jobs_are_served(call):
    x = np.ones((40, 40, 3), np.uint8)
    with served("opencv", "pillow") as plans:
        call(x, 50)
        assert not plans
        call(x, 520)
        assert plans


def test_patches_nest_and_undo():
    originals = cv2.resize, Image.Image.resize
    with served("opencv", "torch") as plans:
        inner = patch()
        inner.undo()
        inner.undo()
        assert (cv2.resize is originals[0], Image.Image.resize is originals[1]) == (False, True)
        assert pickle.loads(pickle.dumps(cv2.resize)) is cv2.resize
        plans.clear()
        F.interpolate(torch.rand(1, 1, 3, 3), 5)
        assert len(plans) == 1
    with served("pillow") as plans:
        F.interpolate(torch.rand(1, 1, 3, 3), 5)
    assert not plans and (cv2.resize, Image.Image.resize) == originals
    with pytest.raises(ValueError, match="one of 'torch', 'pillow', 'opencv'"):
        patch("pillow", "cv2")
    assert Image.Image.resize is originals[1]


def assert_runs_silently(program):
    done = subprocess.run([sys.executable, "-c", f"if True:{program}"], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_patch_that_is_never_undone_lasts_and_is_silent():
    assert_runs_silently("""
        import gc, sys, fastresample.compat
        assert "torch" not in sys.modules
        fastresample.compat.patch()
        gc.collect()
        import cv2, torch
        assert hasattr(cv2.resize, "__wrapped__") and "torch.py" in torch._C._dispatch_dump("aten::upsample_linear1d")
        assert "torch._dynamo" not in sys.modules
    """)


def test_threads_interpolate_while_another_patches_and_undoes():
    """The process's own torch is unpatched, so it also shows that an undone patch changes no bit."""
    assert_runs_silently("""
        import sys, torch, torch.nn.functional as F
        from concurrent.futures import ThreadPoolExecutor, wait
        from fastresample.compat import patch
        torch.set_num_threads(1)
        sys.setswitchinterval(1e-5)
        x = torch.rand(1, 3, 40, 50).to(memory_format=torch.channels_last).requires_grad_()

        def results(mode):
            y = F.interpolate(x, scale_factor=2, mode=mode)
            return y, *torch.autograd.grad(y, x, y.detach())

        def check(mode):
            for _ in range(200):
                assert all(torch.allclose(*pair, atol=1e-4) for pair in zip(results(mode), expected[mode]))

        expected = {mode: results(mode) for mode in ("nearest", "bilinear", "bicubic")}
        with ThreadPoolExecutor(3) as pool:
            checks = [pool.submit(check, mode) for mode in expected]
            while wait(checks, 0).not_done:
                with patch("torch"):
                    wait(checks, 1e-3)
        for done, mode in zip(checks, expected):
            done.result()
            assert all(a.equal(b) and a.stride() == b.stride() for a, b in zip(results(mode), expected[mode]))
    """)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform has no fork")
def test_a_child_that_is_forked_during_a_patch_can_patch():
    assert_runs_silently("""
        import os, signal, threading, warnings
        from PIL import Image
        from fastresample.compat import patch
        warnings.simplefilter("ignore", DeprecationWarning)
        inside, forking, resize = threading.Event(), threading.Event(), Image.Image.resize

        def held_up(*arguments):
            inside.set()
            forking.wait()
            return resize(*arguments)

        Image.Image.resize = held_up
        os.register_at_fork(before=forking.set)
        threading.Thread(target=patch, args=["pillow"]).start()
        inside.wait()
        if not (child := os.fork()):
            signal.alarm(60)
            with patch("pillow"):
                os._exit(Image.new("L", (9, 9), 7).resize((4, 4)).getpixel((1, 1)))
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    """)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.usefixtures("any_size")
def test_dynamo_sees_none_of_our_frames():
    x, pixels = torch.rand(1, 2, 4, 5, requires_grad=True), noise(np.random.default_rng(0), (9, 8, 3), "uint8")
    image, seen = Image.fromarray(pixels), set()

    def step(x):
        F.interpolate(x, scale_factor=2, mode="bilinear").sum().backward()
        return cv2.resize(pixels, (4, 5)), image.resize((4, 5))

    def note(frame, event, _):
        # Dynamo makes one of these for each function that it compiles or inlines.
        if event == "return" and frame.f_code.co_qualname == "InstructionTranslatorBase.__init__":
            seen.add(frame.f_locals["f_code"].co_filename)

    expected, compiled = step(x), torch.compile(step, backend="eager")
    with served() as plans:
        sys.setprofile(note)
        try:
            result = compiled(x)
        finally:
            sys.setprofile(None)
    assert len(plans) == 4 and __file__ in seen
    assert not [name for name in seen if name.startswith(os.path.dirname(fastresample.__file__))]
    assert np.array_equal(result[0], expected[0]) and result[1] == expected[1] and (x.grad == 8).all()
