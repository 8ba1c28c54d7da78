"""Whole jobs: from a file to a model's input, splines, label maps and warps. One thread."""

import io
from functools import partial

import numpy as np
from PIL import Image

import fastresample as fr

from .workloads import FULL_HD, HD, IMAGENET

rng = np.random.default_rng(0)


def waves(*shape):
    """Smooth shapes with some grain, from 0 to 1."""
    coarse = rng.random([n // 12 + 2 if n > 4 else n for n in shape], np.float32)
    return 0.97 * fr.resize(coarse, shape) + 0.03 * rng.random(shape, np.float32)


def photo(size):
    return (waves(*size, 3) * 255).astype(np.uint8)


def label_map(shape, count=14):
    return (fr.resize(rng.random([n // 12 + 2 for n in shape]), shape) * count).astype(np.uint8)


def jpeg(size):
    file = io.BytesIO()
    Image.fromarray(photo(size)).save(file, "JPEG", quality=90)
    return file.getvalue()


def turned(x, size, degrees, step, method, function=fr.warp, **options):
    """About the middle, in the plane of each pair of neighbouring axes."""
    linear, angle = np.eye(len(size)) * step, np.radians(degrees)
    for k in range(len(size) - 1):
        linear[k : k + 2] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]] @ linear[k : k + 2]
    middles = [(np.array(lengths) - 1) / 2 for lengths in (x.shape[: len(size)], size)]
    matrix = np.c_[linear, middles[0] - linear @ middles[1]]
    return partial(function, x, matrix=matrix, size=size, method=method, **{"antialias": False} | options)


def from_file(size, decode="full"):
    return partial(fr.Preprocessor.preset("imagenet", decode=decode), jpeg(size))


def for_model(name):
    preprocess = fr.Preprocessor.from_config({"image_processor_type": f"{name}ImageProcessor"})
    return partial(preprocess.model_inputs, [Image.fromarray(photo(FULL_HD))])


def cropped(smallest, largest, size, **keywords):
    """A detector's 300 boxes in one frame."""
    sides = rng.integers(smallest[::-1], largest[::-1], (300, 2))
    corners = rng.integers(FULL_HD[::-1] - sides)
    preprocess = fr.Preprocessor(size=size, like="opencv", **keywords or {"dtype": "uint8", "layout": "NHWC"})
    return partial(preprocess, photo(FULL_HD), boxes=np.c_[corners, corners + sides])


def zoomed(method):
    options = {"size": (150, 205, 205), "method": method, "antialias": False, "align_corners": True}
    return partial(fr.resize, waves(60, 256, 256), border="edge", **options)


def aligned(**options):
    """300 faces in one frame, from 56 to 224 pixels wide."""
    steps = rng.uniform(0.5, 2, 300) * np.exp(1j * rng.uniform(-0.5, 0.5, 300))
    corners = rng.uniform(110, np.subtract(FULL_HD, 330), (300, 2))
    matrices = [np.c_[[[s.real, s.imag], [-s.imag, s.real]], corner] for s, corner in zip(steps, corners, strict=True)]
    return partial(fr.warp, photo(FULL_HD), np.array(matrices), (112, 112), **options)


def flow(size):
    return waves(*size, 2) * 9 + np.indices(size, "f4").transpose(1, 2, 0)


def with_gaps(size):
    heights = waves(*size)
    return np.where(heights < 0.3, np.float32(-9999), heights)


def sampled(shape, has_backward=False):
    """`grid_sample` near the identity. Only these jobs need torch."""
    try:
        import torch

        from fastresample.compat.torch import grid_sample
    except ImportError:
        raise NotImplementedError("asv skips this job without torch") from None
    x = torch.from_numpy(rng.random(shape, np.float32)).requires_grad_(has_backward)
    grid = np.stack([flow(shape[2:]) for _ in x]) / np.float32(shape[2:]) * 2 - 1
    grid = torch.from_numpy(grid[..., ::-1].copy()).requires_grad_(has_backward)

    def call(x, function=grid_sample):
        result = function(x, grid, align_corners=False)
        return torch.autograd.grad(result, (x, grid), result.detach()) if has_backward else result

    return partial(call, x)


#: Each makes a call, whose first argument is its input.
JOBS = {
    "file/imagenet": lambda: from_file(IMAGENET),
    "file/12mp": lambda: from_file((3024, 4032)),
    "file/12mp-reduced": lambda: from_file((3024, 4032), "reduced"),
    "model/Qwen2VL": lambda: for_model("Qwen2VL"),
    "model/LlavaNext": lambda: for_model("LlavaNext"),
    "crops/faces": lambda: cropped((30, 30), (240, 160), (112, 112)),
    "crops/text": lambda: cropped((16, 40), (60, 400), (32, 128)),
    "crops/normalised": lambda: cropped((60, 30), (400, 160), (256, 128), mean=0.5, std=0.5),
    "zoom/spline": lambda: zoomed("spline3"),
    "zoom/linear": lambda: zoomed("linear"),
    "labels/smooth": lambda: partial(fr.resize_labels, label_map((48, 160, 160)), (120, 128, 128), antialias=False),
    "labels/majority": lambda: partial(fr.resize_labels, label_map((128, 256, 256)), (64, 128, 128), "area"),
    "argmax/150": lambda: partial(fr.resize_argmax, waves(1, 150, 128, 128), (512, 512), axes="NCHW", like="torch"),
    "warp/to-224": lambda: turned(photo(IMAGENET), (224, 224), 20, 1.25, "linear"),
    "warp/to-640": lambda: turned(photo((1280, 1280)), (640, 640), 5, 1.1, "linear"),
    "warp/cubic": lambda: turned(photo(HD), HD, 10, 1, "cubic"),
    "warp/antialiased": lambda: turned(photo(FULL_HD), (224, 224), 20, 3, "linear", antialias=True),
    "warp/volume": lambda: turned(waves(96, 160, 160), (96, 160, 160), 12, 1, "linear", border="reflect"),
    "warp/volume-spline": lambda: turned(waves(96, 160, 160), (96, 160, 160), 12, 1, "spline3", border="reflect"),
    "warp/alpha": lambda: turned((waves(*HD, 4) * 255).astype(np.uint8), HD, 10, 1, "linear", alpha="straight"),
    "warp/float32": lambda: turned(waves(*HD, 3), HD, 10, 1, "linear"),
    "remap/linear": lambda: partial(fr.remap, photo(HD), flow(HD)),
    "stack/faces": lambda: aligned(antialias=False),
    "stack/faces-antialiased": aligned,
    "grid_sample/rgb": lambda: sampled((8, 3, 256, 256)),
    "grid_sample/features": lambda: sampled((2, 128, 64, 64)),
    "grid_sample/backward": lambda: sampled((8, 3, 256, 256), has_backward=True),
}

SCAN = (96, 160, 160)
#: Unlike `JOBS`, these are not compared with other libraries.
WARPS = {
    "antialiased/cubic": lambda: turned(photo(FULL_HD), (224, 224), 20, 3, "cubic", antialias=True),
    "antialiased/perspective": lambda: partial(fr.warp, photo(HD), [[2, 0, 0], [0.5, 2, 0], [1e-3, 0, 1]], (360, 640)),
    "antialiased/volume": lambda: turned(waves(*SCAN), (48, 80, 80), 12, 2, "linear", antialias=True),
    "antialiased/remap": lambda: partial(fr.remap, photo(HD), flow((360, 640)) * 2, antialias=True),
    "stack/digits": lambda: partial(fr.warp, waves(2000, 28, 28), np.eye(2, 3) + rng.normal(0, 0.1, (2000, 2, 3))),
    "labels/warp": lambda: turned(label_map(SCAN), SCAN, 12, 1, "linear", fr.warp_labels),
    "labels/remap": lambda: partial(fr.remap_labels, label_map(HD), flow(HD)),
    "displacement": lambda: turned(waves(*SCAN), SCAN, 12, 1, "linear", displacement=rng.normal(0, 3, (7, 7, 7, 3))),
    "nodata": lambda: turned(with_gaps(HD), HD, 10, 1, "linear", nodata=-9999),
    "fortran/int16": lambda: turned((waves(*SCAN) * 4000).astype(np.int16, "F"), SCAN, 12, 1, "linear", border=None),
    "fortran/float64": lambda: turned(waves(*SCAN).astype(np.float64, "F"), SCAN, 12, 1, "linear", border=None),
}


class Jobs:
    params = (list(JOBS),)
    param_names = ("job",)

    def setup(self, name):
        fr.set_num_threads(1)
        self.call = JOBS[name]()

    def time_call(self, name):
        self.call()


class Warps:
    params = (list(WARPS),)
    param_names = ("job",)

    def setup(self, name):
        fr.set_num_threads(1)
        self.call = WARPS[name]()

    def time_call(self, name):
        self.call()
