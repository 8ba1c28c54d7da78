"""`patch` on Pillow's and torchvision's warps, against the same calls without it."""

import random
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
import torchvision.transforms.functional as v1
import torchvision.transforms.v2.functional as v2
from PIL import Image
from samples import ROUNDS, noise
from test_compat_patch import outcome, served
from torch.fx.experimental.proxy_tensor import make_fx
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2.functional import _geometry

from fastresample._run import cache

AFFINE, PERSPECTIVE = Image.Transform.AFFINE, Image.Transform.PERSPECTIVE
BILINEAR = InterpolationMode.BILINEAR


def picture(mode, shape=(170, 190)):
    image = Image.fromarray(noise(np.random.default_rng(0), (*shape, 4), "uint8")).convert(mode)
    image.info["transparency"] = 3
    return image


def transform(image, *arguments, **options):
    """A bound method would keep the function that it was made from."""
    return image.transform(*arguments, **options)


def random_transform(rng, image):
    options = {"resample": rng.choice([2, 3]), "fillcolor": rng.choice([None, "teal", 77])}
    if rng.random() < 0.3:
        return partial(image.rotate, rng.choice([30, 45, rng.uniform(0, 360)]), expand=rng.random() < 0.5, **options)
    # Round numbers put positions exactly on the source's outline.
    digits = rng.choice([1, 9, 9])
    data = [round(rng.gauss(mean, spread), digits) for mean, spread in [(1, 0.5), (0, 0.5), (0, 30)] * 2]
    data[3:5] = data[4], data[3]
    data += [rng.gauss(0, 0.002), rng.gauss(0, 0.002)]
    return partial(transform, image, (rng.randint(160, 300), 170), rng.choice([AFFINE, PERSPECTIVE]), data, **options)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK", "YCbCr", "F"])
def test_pillows_transforms_are_within_tolerance(mode):
    rng, images = random.Random(mode), [picture(mode), picture(mode), picture(mode, (3, 400))]
    calls = [random_transform(rng, rng.choice(images)) for _ in range(100 * ROUNDS)]
    expected = [call() for call in calls]
    with served("pillow") as plans:
        for call, wanted in zip(calls, expected, strict=True):
            cache.forget_calls()
            got = call()
            assert (got.mode, got.size, got.info) == (wanted.mode, wanted.size, wanted.info)
            assert np.abs(np.asarray(got, float) - wanted).max() <= (255e-5 if mode == "F" else 1), call
    assert len(plans) > len(calls) / 2


def test_pillow_keeps_what_we_cannot_match_or_speed_up():
    image, turn = picture("RGB"), (0.9131, 0.3, 2, -0.3, 0.9137, 5)
    calls = [partial(picture(mode).rotate, 17, 2) for mode in ("1", "P", "LA", "RGBA", "I")]
    calls += [partial(image.rotate, 17, resample) for resample in (0, 1, None)]
    calls += [partial(image.rotate, 17, 2, fillcolor=colour) for colour in ("no colour", (1, 2), 0.5)]
    calls += [partial(transform, image, size, AFFINE, turn, 2) for size in ((20, 20), (-200, -200), (200.0, 200), 7)]
    for method, data in (
        (AFFINE, (1, 0, 0.5, 0, 1, 0)),
        (AFFINE, (1, 0, 0, 0, 1, np.nan)),
        (AFFINE, turn[:5]),
        (AFFINE, ["1"] * 6),
        (AFFINE, None),
        (PERSPECTIVE, (*turn, -0.01, 0)),
        (Image.Transform.QUAD, (0, 0, 5, 90, 99, 99, 90, 5)),
    ):
        calls.append(partial(transform, image, (200, 200), method, data, 2))
    expected = list(map(outcome, calls))
    with served("pillow") as plans:
        assert list(map(outcome, calls)) == expected
    assert not plans


def random_warp(rng, version):
    height, width = rng.choice([(144, 157), (190, 164), (300, 200), (20, 3000)])
    x = (torch.rand(*rng.choice([(1,), (3,), (2, 2)]), height, width) * 255).to(
        rng.choice([torch.uint8, torch.float32])
    )
    x = x.movedim(-3, -1).contiguous().movedim(-1, -3) if rng.random() < 0.3 else x
    x = rng.choice([torch.as_tensor, tv_tensors.Image])(x) if version is v2 else x
    fill = rng.choice([None, None, 0, 200.0, [9, 99, 255][: x.shape[-3]]])
    options, centre = {"interpolation": BILINEAR, "fill": fill}, rng.choice([None, [width // 3, height // 4]])
    angle, corners = rng.uniform(-400, 400), [[0, 0], [width, 0], [width, height], [0, height]]
    moved = [[u + rng.gauss(0, width / 9), v + rng.gauss(0, height / 9)] for u, v in corners]
    shape = [rng.randint(-9, 9), 2], rng.uniform(0.5, 2), [rng.uniform(-20, 20), 5]
    return rng.choice(
        [
            partial(version.rotate, x, angle, expand=width < 999 and rng.random() < 0.5, center=centre, **options),
            partial(version.affine, x, angle, *shape, center=centre, **options),
            partial(version.perspective, x, corners, moved, **options),
        ]
    )


@pytest.mark.parametrize("version", [v1, v2])
def test_torchvisions_warps_are_within_tolerance(version):
    rng, counts = random.Random(0), {}
    torch.manual_seed(0)
    calls = [random_warp(rng, version) for _ in range(150 * ROUNDS)]
    expected = [call() for call in calls]
    with served("torchvision") as plans:
        for call, wanted in zip(calls, expected, strict=True):
            plans.clear()
            cache.forget_calls()
            got, x = call(), call.args[0]
            assert (type(got), got.dtype, got.shape) == (type(wanted), wanted.dtype, wanted.shape)
            tolerance = 1 if x.dtype is torch.uint8 else 255 * 2e-6 * max(*x.shape[-2:], *got.shape[-2:])
            assert (got.float() - wanted.float()).abs().max() <= tolerance, (x.shape, call.args[1:], call.keywords)
            counts.setdefault((call.func, type(x)), []).append(bool(plans))
    assert all(np.mean(were_served) > 0.6 for were_served in counts.values())


@pytest.mark.filterwarnings("ignore:Argument fill")
@pytest.mark.parametrize("version", [v1, v2])
def test_torchvision_keeps_what_we_cannot_match(version):
    x = (torch.rand(3, 150, 160) * 255).byte()
    calls = [
        partial(version.rotate, other, 17, BILINEAR)
        for other in (x.int(), x.double(), x[0], x[:0], x[:, :99], x.numpy())
    ]
    calls += [partial(version.rotate, x, 17, mode) for mode in (InterpolationMode.NEAREST, InterpolationMode.BICUBIC)]
    calls += [partial(version.rotate, x, 17, BILINEAR, fill=fill) for fill in (300, [1, 2], "red", np.ones(3))]
    calls += [partial(version.affine, x, 17, [0, 0], scale, [0, 0], BILINEAR) for scale in (0, 0.01)]
    expected = list(map(outcome, calls))
    with served("torchvision") as plans:
        for got, wanted in zip(map(outcome, calls), expected, strict=True):
            assert got is wanted or got.equal(wanted)
    assert not plans


def test_a_torchvision_with_other_numbers_is_left_alone(monkeypatch):
    sample = _geometry.grid_sample
    monkeypatch.setattr(_geometry, "grid_sample", lambda *given, **options: sample(*given, **options).flip(-1))
    with served("torchvision") as plans:
        v2.rotate(torch.rand(3, 150, 160), 17, BILINEAR)
        assert not plans
        v1.rotate(torch.rand(3, 150, 160), 17, BILINEAR)
        assert plans


def gradient(model, x):
    return torch.autograd.grad(model(x := x.clone().requires_grad_()).square().sum(), x)[0]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("version", [v1, v2])
@pytest.mark.parametrize(
    "run",
    [
        gradient,
        lambda model, x: torch.jit.trace(model, x * 0)(x),
        lambda model, x: make_fx(model)(x * 0)(x),
        lambda model, x: torch.compile(model, backend="eager", fullgraph=True)(x),
        lambda model, x: torch.vmap(model)(x[None]),
        lambda model, x: torch.autocast("cpu")(model)(x),
    ],
)
def test_torchs_tools_get_the_original(run, version):
    def model(x):
        return version.rotate(x, 17.0, BILINEAR)

    x = torch.rand(3, 150, 160)
    with served("torchvision"):
        got = run(model, x)
    assert got.equal(run(model, x))


def test_scripting_and_undoing():
    """TorchScript remembers each function that it has compiled, so this needs a new process."""
    program = """if True:
        import torch, fastresample.compat
        from torchvision.transforms import InterpolationMode, functional as v1
        from torchvision.transforms.v2 import functional as v2
        given = torch.rand(3, 150, 160), 17.0, InterpolationMode.BILINEAR
        for rotate in (v1.rotate, v2.rotate):
            expected = rotate(*given)
            with fastresample.compat.patch("torchvision"):
                assert torch.jit.script(rotate)(*given).equal(expected) and not rotate(*given).equal(expected)
            assert rotate(*given).equal(expected)
    """
    subprocess.run([sys.executable, "-W", "ignore", "-c", program], check=True, timeout=300)


@pytest.mark.skipif(sys.platform != "linux", reason="only forked workers inherit a patch")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("prepare", [v2.pil_to_tensor, Image.Image.copy])
def test_an_unedited_randaugment_loader_with_workers(prepare):
    from torchvision.transforms.v2 import RandAugment

    # A second operation, such as solarizing, could magnify the first one's difference of 1.
    augment, image = RandAugment(1, interpolation=BILINEAR), prepare(picture("RGB"))

    def load(plans, _):
        # The identity returns `image` itself. Sending that would move it to shared memory while the next call reads it.
        return v2.to_image(augment(image)).as_subclass(torch.Tensor).clone(), len(plans)

    def epoch(plans):
        torch.manual_seed(0)
        loader = torch.utils.data.DataLoader(
            range(60), None, num_workers=2, collate_fn=partial(load, plans), multiprocessing_context="fork"
        )
        images, counts = zip(*loader, strict=True)
        return torch.stack(images).int(), counts[-2:]

    expected, _ = epoch([])
    with served("torchvision", "pillow") as plans:
        got, plans_by_worker = epoch(plans)
    assert (got - expected).abs().max() <= 1 and all(plans_by_worker)
