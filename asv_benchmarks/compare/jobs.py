"""Whole jobs against the usual ways to do them, and other people's code with and without `patch`. One thread."""

import io
from functools import partial

import cv2
import numpy as np
import scipy.ndimage
import SimpleITK as itk
import torch
import transformers
from PIL import Image
from torch.nn.functional import interpolate

import fastresample as fr
import fastresample.compat

from ..benchmarks.jobs import JOBS, photo
from .preprocess import by_torch
from .timing import best_ms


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


PEERS = {"file": from_file, "model": for_model} | {
    kind.__name__: kind for kind in (crops, zoom, labels, argmax, warp, remap)
}


def whole_jobs():
    for job, make in JOBS.items():
        call, (kind, name) = make(), job.split("/")
        times = best_ms({"ours": call} | PEERS[kind](name, call))
        ours, peer = times.pop("ours"), min(times, key=times.get)
        print(f"{job:20} {peer:26} {times[peer]:9.3f} {ours:9.3f} ms {times[peer] / ours:6.2f}x")


@torch.inference_mode()
def unedited_code():
    """The model's weights are random, which changes no time."""
    image, processor = Image.fromarray(photo((1080, 1920))), transformers.SegformerImageProcessorPil()
    model = transformers.SegformerForSemanticSegmentation(transformers.SegformerConfig(num_labels=150)).eval()
    inputs = processor(image, return_tensors="pt")
    steps = {
        "processor": partial(processor, image, return_tensors="pt"),
        "model": partial(model, **inputs),
        "label map": partial(processor.post_process_semantic_segmentation, model(**inputs), [(540, 960)]),
    }
    before = best_ms(steps)
    with fastresample.compat.patch():
        after = best_ms(steps)
    for step in steps:
        print(f"SegFormer's {step:10} {before[step]:8.1f} ms, patched {after[step]:8.1f} ms")


if __name__ == "__main__":
    fr.set_num_threads(1)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    itk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    whole_jobs()
    unedited_code()
