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


def turned(x, size, degrees, step, method, **options):
    """About the middle, in the plane of each pair of neighbouring axes."""
    linear, angle = np.eye(len(size)) * step, np.radians(degrees)
    for k in range(len(size) - 1):
        linear[k : k + 2] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]] @ linear[k : k + 2]
    middles = [(np.array(lengths) - 1) / 2 for lengths in (x.shape[: len(size)], size)]
    matrix = np.c_[linear, middles[0] - linear @ middles[1]]
    return partial(fr.warp, x, matrix=matrix, size=size, method=method, **{"antialias": False} | options)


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
    "remap/linear": lambda: partial(fr.remap, photo(HD), waves(*HD, 2) * 9 + np.indices(HD, "f4").transpose(1, 2, 0)),
}


class Jobs:
    params = (list(JOBS),)
    param_names = ("job",)

    def setup(self, name):
        fr.set_num_threads(1)
        self.call = JOBS[name]()

    def time_call(self, name):
        self.call()
