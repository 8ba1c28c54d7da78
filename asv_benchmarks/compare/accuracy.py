"""Each library's worst error against float64 on real photos, in 8-bit levels, as a Markdown table."""

import itertools
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import cv2
import cykooz_resizer as fir
import numpy as np
import skimage.data
import torch
from PIL import Image

import fastresample as fr

sys.path.append(str(Path(__file__).parents[2] / "tests"))
import reference

Size = tuple[int, int]
Resizer = Callable[[np.ndarray, Size], np.ndarray]

PHOTOS = ("astronaut", "chelsea", "coffee", "rocket", "hubble_deep_field")
JPEGS = ("hubble_deep_field.jpg", "retina.jpg", "rocket.jpg")
SCALES = (0.2, 0.45, 0.8, 1.7)
PACKAGES = ("pillow", "torch", "opencv-python-headless", "cykooz-resizer")
COLUMNS = ("fastresample", "Pillow", "torch", "OpenCV", "fast_image_resize")


def pillow(name: str, x: np.ndarray, size: Size) -> np.ndarray:
    return np.asarray(Image.fromarray(x).resize(size[::-1], Image.Resampling[name.upper()]))


def interpolate(mode: str, antialias: bool, x: np.ndarray, size: Size) -> np.ndarray:
    batch = torch.from_numpy(x).permute(2, 0, 1)[None]
    return torch.nn.functional.interpolate(batch, size, mode=mode, antialias=antialias)[0].permute(1, 2, 0).numpy()


def opencv(flag: int, x: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(x, size[::-1], interpolation=flag)


def fast_image_resize(name: str, x: np.ndarray, size: Size) -> np.ndarray:
    source = fir.ImageData(x.shape[1], x.shape[0], fir.PixelType.U8x3, x.tobytes())
    target = fir.ImageData(size[1], size[0], fir.PixelType.U8x3)
    fir.Resizer().resize(source, target, fir.ResizeOptions(fir.ResizeAlg.convolution(getattr(fir.FilterType, name))))
    return np.frombuffer(target.get_buffer(), np.uint8).reshape(*size, 3)


def antialiased(mode: str, name: str) -> dict[str, Resizer]:
    return {
        "Pillow": partial(pillow, mode),
        "torch": partial(interpolate, mode, True),
        "fast_image_resize": partial(fast_image_resize, name),
    }


# A library is in a row only if it means the same real numbers. OpenCV's cubic and Lanczos are other filters.
ROWS = [
    ("`linear`", {"method": "linear"}, SCALES, antialiased("bilinear", "bilinear")),
    ("`cubic`", {"method": "cubic"}, SCALES, antialiased("bicubic", "catmull_rom")),
    ("`lanczos3`", {"method": "lanczos3"}, SCALES, antialiased("lanczos", "lanczos3")),
    (
        "`linear`, `antialias=False`",
        {"method": "linear", "antialias": False},
        SCALES,
        {"torch": partial(interpolate, "bilinear", False), "OpenCV": partial(opencv, cv2.INTER_LINEAR)},
    ),
    ("`area`, shrinking", {"method": "area"}, SCALES[:3], {"OpenCV": partial(opencv, cv2.INTER_AREA)}),
]


def reduced_decoding() -> None:
    """On the JPEG files that scikit-image ships, as they are."""
    errors = []
    for name, ratio, method in itertools.product(JPEGS, (4.2, 6, 8.4, 12, 17), ("linear", "lanczos3")):
        path = Path(skimage.data.data_dir, name)
        size = [round(length / ratio) for length in Image.open(path).size[::-1]]
        options = {"size": size, "method": method, "like": None, "rescale": 1}
        full, reduced = (fr.Preprocessor(decode=decode, **options)(path) for decode in ("full", "reduced"))
        errors.append(np.abs(full - reduced))
    means, tails = [error.mean() for error in errors], [np.percentile(error, 99) for error in errors]
    print(f"\nreduced decoding: mean {min(means):.2f} to {max(means):.2f}, 99% within {max(tails):.0f}, ", end="")
    print(f"worst {max(error.max() for error in errors):.0f}")


def main() -> None:
    photos = [getattr(skimage.data, name)() for name in PHOTOS]
    print(", ".join(f"{name} {version(name)}" for name in PACKAGES), end="\n\n")
    print("| method |", " | ".join(COLUMNS), "|\n" + "|---" * (1 + len(COLUMNS)) + "|")
    for label, options, scales, peers in ROWS:
        resizers = {"fastresample": partial(fr.resize, **options), **peers}
        worst = dict.fromkeys(resizers, 0.0)
        for x, scale in itertools.product(photos, scales):
            size = round(x.shape[0] * scale), round(x.shape[1] * scale)
            exact = reference.resize(x, size, **options).clip(0, 255)
            for name, resize in resizers.items():
                worst[name] = max(worst[name], np.abs(resize(x, size) - exact).max())
        print(f"| {label} |", " | ".join(f"{worst[name]:.2f}" if name in worst else "" for name in COLUMNS), "|")
    reduced_decoding()


if __name__ == "__main__":
    main()
