"""The usual ways to do the whole jobs, and other people's calls that `patch` serves."""

import io
from functools import partial

import cv2
import numpy as np
import scipy.ndimage
import scipy.signal
import SimpleITK as itk
import skimage.transform
import torch
import transformers
from PIL import Image
from torch.nn.functional import grid_sample, interpolate
from torchvision.transforms.v2.functional import InterpolationMode, rotate

from ..benchmarks.jobs import photo, waves
from .preprocess import by_torch


def from_file(name, call):
    def by_opencv():
        return by_torch([cv2.imdecode(np.frombuffer(call.args[0], np.uint8), cv2.IMREAD_COLOR_RGB)], "bilinear")

    def by_draft():
        image = Image.open(io.BytesIO(call.args[0]))
        box = image.draft("RGB", (682, 512))[1]
        return by_torch([np.array(image.resize((341, 256), Image.BILINEAR, box))], "bilinear")

    return {"Pillow's draft": by_draft} if name == "12mp-reduced" else {"OpenCV and torch": by_opencv}


def for_model(name, call):
    processor = getattr(transformers, f"{name}ImageProcessorPil")()
    return {"transformers": partial(processor, call.args[0], return_tensors="np")}


def crops(name, call):
    x, boxes, size = call.args[0], call.keywords["boxes"].tolist(), call.func._recipe.size

    def loop():
        parts = [cv2.resize(x[y0:y1, x0:x1], size[::-1]) for x0, y0, x1, y1 in boxes]
        return cv2.dnn.blobFromImages(parts, 1 / 127.5, mean=(127.5,) * 3) if name == "normalised" else np.stack(parts)

    return {"an OpenCV loop": loop}


def zoom(name, call):
    factors = np.divide(call.keywords["size"], call.args[0].shape)
    return {"SciPy": partial(scipy.ndimage.zoom, call.args[0], factors, order=3 if name == "spline" else 1)}


def labels(name, call):
    x, size = torch.from_numpy(call.args[0]), call.args[1]
    ids, mode = x.unique().view(1, -1, 1, 1, 1), "area" if name == "majority" else "trilinear"
    return {"torch, a channel for each": lambda: interpolate((x == ids).float(), size, mode=mode).max(1)}


def argmax(name, call):
    return {"torch": lambda: interpolate(torch.from_numpy(call.args[0]), call.args[1], mode="bilinear").max(1)}


def warp(name, call):
    x, (matrix, size, method) = call.args[0], map(call.keywords.get, ("matrix", "size", "method"))
    if len(size) == 2:
        flags = getattr(cv2, f"INTER_{method.upper()}") | cv2.WARP_INVERSE_MAP
        return {"OpenCV": partial(cv2.warpAffine, x, matrix[::-1, [1, 0, 2]], size[::-1], call(), flags)}
    move = itk.AffineTransform(matrix[::-1, 2::-1].ravel(), matrix[::-1, 3])
    order, kind = (1, itk.sitkLinear) if method == "linear" else (3, itk.sitkBSpline)
    return {
        "SciPy": partial(scipy.ndimage.affine_transform, x, matrix, order=order, mode="mirror"),
        "SimpleITK": partial(itk.Resample, itk.GetImageFromArray(x), move, kind),
    }


def remap(name, call):
    x, positions = call.args
    return {"OpenCV": partial(cv2.remap, x, positions[..., ::-1].copy(), None, cv2.INTER_LINEAR, call())}


def stack(name, call):
    x, matrices, size = call.args
    flipped, flags = matrices[:, ::-1][..., [1, 0, 2]].copy(), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return {"an OpenCV loop": lambda: np.stack([cv2.warpAffine(x, each, size[::-1], flags=flags) for each in flipped])}


def sampled(name, call):
    return {"torch": partial(call, function=grid_sample)}


PEERS = {"file": from_file, "model": for_model, "grid_sample": sampled} | {
    kind.__name__: kind for kind in (crops, zoom, labels, argmax, warp, remap, stack)
}


def unedited_calls():
    """Each looks its function up when it is called, as the code of a program does."""
    frame, scan, audio = photo((1080, 1920)), np.float64(waves(40, 160, 160)), waves(20 * 44100)
    image, small = Image.fromarray(frame), Image.fromarray(photo((375, 500)))
    tensor, scores = torch.from_numpy(photo((375, 500))).permute(2, 0, 1), torch.rand(1, 21, 128, 128)
    vit, qwen = transformers.ViTImageProcessor(), transformers.Qwen2VLImageProcessor()
    return {
        "ViT": ("transformers", lambda: vit(image, return_tensors="pt")),
        "Qwen2VL": ("transformers", lambda: qwen(image, return_tensors="pt")),
        "resize-pillow": ("pillow", lambda: image.resize((455, 256), Image.BICUBIC)),
        "rotate-pillow": ("pillow", lambda: small.rotate(20, Image.BILINEAR)),
        "rotate-tensor": ("torchvision", lambda: rotate(tensor, 20, InterpolationMode.BILINEAR)),
        "interpolate": ("torch", lambda: interpolate(scores, (512, 512), mode="bilinear")),
        "resize-opencv": ("opencv", lambda: cv2.resize(frame, (640, 360), interpolation=cv2.INTER_AREA)),
        "spline-volume": (
            "skimage",
            lambda: skimage.transform.resize(scan, (52, 128, 128), 3, "edge", anti_aliasing=False),
        ),
        "audio": ("scipy", lambda: scipy.signal.resample_poly(audio, 160, 441)),
    }
