"""The workloads that asv tracks, and that are compared with other libraries."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

import fastresample as fr


@dataclass
class Workload:
    shape: tuple[int, ...]
    dtype: str
    options: dict = field(default_factory=dict)
    #: The last channel is noise, "opaque", or an opaque "disc" on a clear ground.
    alpha: str = "noise"

    def source(self):
        """Mid-range noise, on which libraries that clip between passes still agree with those that do not."""
        x = np.random.default_rng(0).random(self.shape, np.float32) / 2 + 0.25
        if self.alpha != "noise":
            distance = np.hypot(*np.indices(self.shape[:2]) - self.shape[0] / 2)
            x[..., -1] = 1 if self.alpha == "opaque" else (0.13 * self.shape[0] - distance / 3).clip(0, 1)
        return (x * np.iinfo(self.dtype).max if "int" in self.dtype else x).astype(self.dtype)

    def call(self, x):
        return partial(fr.upfirdn2d if "f" in self.options else fr.resize, x, **self.options)


def image(shape, size, method, dtype="uint8", **options):
    return Workload(shape, dtype, {"size": size, "method": method, **options})


def batch(shape, size, method, dtype="float32", axes="NCHW", **options):
    return image(shape, size, method, dtype, axes=axes, like="torch", **options)


def filtering(side, f, before=0, after=0, planes=64, **options):
    options |= {"f": np.float32(f / f.sum()), "padding": ((before, after),) * 2, "axes": "NCHW"}
    return Workload((1, planes, side, side), "float32", options)


frame = partial(image, like="opencv")
HD, FULL_HD, IMAGENET = (720, 1280), (1080, 1920), (375, 500)
_OFFSETS = np.arange(-5.5, 6)
# StyleGAN2's filter, and two like StyleGAN3's.
BINOMIAL = np.outer(*[[1, 3, 3, 1]] * 2)
WINDOWED_SINC = np.sinc(_OFFSETS / 2.2) * np.kaiser(12, 4)
ROUND_SINC = np.sinc(np.hypot(_OFFSETS, _OFFSETS[:, None]) / 4)

WORKLOADS = {
    "photo/imagenet-linear": image((*IMAGENET, 3), (256, 341), "linear"),
    "photo/720p-linear": image((*HD, 3), (256, 455), "linear"),
    "photo/1080p-linear": image((*FULL_HD, 3), (256, 455), "linear"),
    "photo/4k-linear": image((2160, 3840, 3), (360, 640), "linear"),
    "photo/12mp-linear": image((3024, 4032, 3), (256, 341), "linear"),
    "photo/12mp-cubic": image((3024, 4032, 3), (756, 1008), "cubic"),
    "photo/screenshot": replace(image((1440, 2560, 4), (450, 800), "lanczos3", alpha="straight"), alpha="opaque"),
    "photo/sticker": replace(image((1024, 1024, 4), (300, 300), "cubic", alpha="straight"), alpha="disc"),
    "photo/1080p-to-224-cubic": image((*FULL_HD, 3), (224, 224), "cubic"),
    "photo/16mp-lanczos3": image((3279, 4928, 3), (567, 852), "lanczos3"),
    "photo/16mp-gray-lanczos3": image((3279, 4928), (567, 852), "lanczos3"),
    "photo/alpha-cubic": image((1500, 2000, 4), (600, 800), "cubic", alpha="straight"),
    "photo/enlarge-cubic": image((480, 640, 3), (1080, 1440), "cubic"),
    "photo/u16-lanczos3": image((2048, 2048), (700, 700), "lanczos3", "uint16"),
    "photo/f32-cubic": image((1024, 1024), (299, 299), "cubic", "float32"),
    "exact/imagenet-linear": image((*IMAGENET, 3), (256, 341), "linear", like="pillow"),
    "exact/1080p-to-224-cubic": image((*FULL_HD, 3), (224, 224), "cubic", like="pillow"),
    "frame/tiny-linear": frame((32, 32, 3), (40, 40), "linear"),
    "frame/letterbox-linear": frame((*FULL_HD, 3), (416, 740), "linear"),
    "frame/enlarge-linear": frame((*HD, 3), FULL_HD, "linear"),
    "frame/enlarge-cubic": frame((*HD, 3), FULL_HD, "cubic"),
    "frame/enlarge-lanczos4": frame((*HD, 3), FULL_HD, "lanczos4"),
    "frame/gray-cubic": frame(FULL_HD, HD, "cubic"),
    "frame/halve-area": frame((2160, 3840, 3), FULL_HD, "area"),
    "frame/shrink-area": frame((*FULL_HD, 3), (281, 500), "area"),
    "frame/nearest": frame((*HD, 3), FULL_HD, "nearest"),
    "frame/u16-linear": frame((*FULL_HD, 3), (416, 740), "linear", "uint16"),
    "frame/f32-linear": frame((480, 640, 3), (720, 960), "linear", "float32"),
    "frame/f32-cubic": frame((480, 640, 3), (720, 960), "cubic", "float32"),
    "tensor/double-nchw": batch((1, 256, 64, 64), (128, 128), "linear"),
    "tensor/double-nhwc": batch((1, 64, 64, 256), (128, 128), "linear", axes="NHWC"),
    "tensor/logits-corners": batch((1, 21, 65, 65), (513, 513), "linear", align_corners=True),
    "tensor/pos-embed-cubic": batch((1, 384, 37, 37), (16, 16), "cubic"),
    "tensor/batch-antialias": batch((8, 3, 512, 512), (224, 224), "cubic", antialias=True),
    "tensor/volume": batch((1, 1, 96, 128, 128), (128, 160, 160), "linear", axes="NCDHW"),
    "tensor/quantized-nchw": batch((1, 256, 40, 40), (80, 80), "nearest", "uint8"),
    "tensor/quantized-nhwc": batch((1, 40, 40, 256), (80, 80), "nearest-exact", "uint8", "NHWC"),
    "tensor/f16-nearest": batch((1, 128, 52, 52), (104, 104), "nearest-exact", "float16"),
    "fir/blur": filtering(257, BINOMIAL, 1, 1),
    "fir/up2": filtering(128, BINOMIAL, 2, 1, up=2),
    "fir/down2": filtering(256, BINOMIAL, 1, 1, down=2),
    "fir/up2-12tap": filtering(148, WINDOWED_SINC, 9, 8, up=2),
    "fir/down2-12tap": filtering(298, WINDOWED_SINC, down=2),
    "fir/down2-radial": filtering(298, ROUND_SINC, down=2),
}

_SQUARE = (1024, 1024, 3)
_BOXES = np.arange(0, 800, 4)[:, None, None] * [[1, 1.2], [0.5, 0.7]] + [0, 30]
#: What has no peer, or is measured against a plain resize.
EXTRAS = {
    "plain": image(_SQUARE, (400, 400), "cubic"),
    "linear-light": image(_SQUARE, (400, 400), "cubic", linear_light=True),
    "nodata": image(_SQUARE, (400, 400), "cubic", "float32", nodata=np.nan),
    "window": image(_SQUARE, (400, 400), "cubic", window=np.s_[100:164, 100:164]),
    "boxes": image(_SQUARE, (64, 64), "linear", box=_BOXES),
    "complex": image(_SQUARE, (400, 400), "cubic", "complex64"),
    "megengine": image(_SQUARE, (400, 400), "lanczos4", like="megengine"),
    "executorch": image(_SQUARE, (400, 400), "linear", "float16", like="executorch"),
    "openvino-vpu": Workload((512, 512), "float16", {"scale": 2, "method": "nearest", "like": "openvino-vpu"}),
}
