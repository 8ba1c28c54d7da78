"""The handler for Pillow images, whose modes say how they are to be resampled."""

from typing import Any

import numpy as np
from PIL import Image

from .._arrays import pillow_memory
from .._arrays.ndarray import NumpyArray
from .._arrays.pillow import PillowImage, copy_palette
from .._core.dtypes import name_of
from .._core.operation import Task, region_of, replaced
from .._run.executor import run
from .._run.steps import strips
from .plain import compute, parsed, resolved

_ALPHA = {"LA": "straight", "RGBA": "straight", "La": "premultiplied", "RGBa": "premultiplied"}
_LIKE_PILLOW = ("pillow", "pillow-12.1")
# Before 13.1, Pillow averages the indices of mode PA. We do that only when asked to imitate it.
_AVERAGES_PA = _LIKE_PILLOW if pillow_memory.VERSION < (13, 1) else ("pillow-12.1",)

# A 12-megapixel image was copied 2.5 times as fast in strips of 4 or 8 MB as it was whole.
_STRIP_BYTES = 6 << 20
# Neighbouring strips both read a filter's width of the source, which is up to 9 output rows.
_MIN_STRIP_ROWS = 32


def apply(operation: Any, image: Image.Image, operands: tuple[Any, ...], out: Any, *run_args: Any) -> Any:
    operation, operands = parsed(operation, operands)
    if isinstance(out, Image.Image):
        return _into_image(operation, image, operands, out, *run_args)
    x, is_whole = PillowImage(image), out is None and operation.axes is None
    operation = operation._replace(axes="HWC"[: len(x.shape)]) if operation.axes is None else operation
    like, has_alpha = getattr(operation, "like", None), "alpha" in operation._fields
    like = like.lower() if isinstance(like, str) else like
    # Most calls need no task here, and resolving one would be a fifth of a small call's time.
    if operands or not has_alpha or image.mode in ("1", "P", "PA") or "transparency" in image.info:
        task = resolved(operation, x)
        if task.stack:
            return _stacked(task.stack.single_calls(operation, task.shape[0], operands), task, image, out, *run_args)
        if task.dropped:
            return compute(operation, NumpyArray(np.asarray(image)), operands, out, *run_args)
        operation, x = _for_mode(operation, x, task, like)
    mode = x.value.mode
    if has_alpha and operation.alpha == "straight" and mode not in (*_ALPHA, "1", "P", "PA"):
        raise ValueError(f"alpha='straight' needs an alpha band, but the image has mode {mode}: drop it")
    if has_alpha and (like is None or like in _LIKE_PILLOW):
        if mode in _ALPHA and operation.alpha is None and getattr(operation, "nodata", None) is None:
            operation = operation._replace(alpha=_ALPHA[mode])
        # Four-byte pixels are much faster, and these conventions give the same bytes for any band count.
        if is_whole and not isinstance(operation.fill, tuple):
            x.choose_bands(padded=True)
    if is_whole and x.stored is None and not operands:
        return _in_strips(operation, x, *run_args)
    return compute(operation, x, operands, out, *run_args)


def _stacked(calls: list[Any], task: Task, image: Image.Image, out: Any, *run_args: Any) -> Any:
    """A stack of one image is a list of images."""
    if not task.stack or task.stack.sources != "added":
        raise ValueError("a stack must resample the rows of an image: drop axes=, or give np.asarray(image)")
    if out is not None and tuple(out.shape) != task.shape:
        raise ValueError(f"out must be an array of the stack's shape, {task.shape}")
    results = [
        apply(each, image, own, None if out is None else out[k], *run_args) for k, (each, own) in enumerate(calls)
    ]
    return results if out is None else out


def _for_mode(operation: Any, x: PillowImage, task: Task, like: Any) -> tuple[Any, PillowImage]:
    """Adjusts the call so that neither a palette's indices nor a transparent colour is averaged."""
    image, mode = x.value, x.value.mode
    if task.mixing == "vote" and len(x.shape) > 2:
        raise ValueError(f"the image has mode {mode}, but ids need one band: give a palette or grey image")
    if task.mixing == "sum" and (mode in ("1", "P") or (mode == "PA" and like not in _AVERAGES_PA)):
        if getattr(operation, "align_corners", False):
            raise ValueError("align_corners=True cannot be used on a palette or 1-bit image: convert it first")
        return replaced(operation, method="nearest", antialias=None), x
    is_mixed = task.mixing == "sum" and like is None and getattr(operation, "nodata", None) is None
    if is_mixed and "transparency" in image.info and mode in ("L", "RGB"):
        has_layout = operation.axes == "HW"
        return operation._replace(axes="HWC") if has_layout else operation, PillowImage(image.convert(f"{mode}A"))
    if is_mixed and "transparency" in image.info and mode.startswith("I"):
        return task.with_nodata(image.info["transparency"]), x
    return operation, x


def _in_strips(operation: Any, x: PillowImage, threads: int | None, backend: str | None) -> Image.Image:
    """Resizes an image that has to be copied. Each strip reuses the last one's memory, which is still in the cache."""
    task = resolved(operation, x)
    target = x.empty(task.shape, task.dtype, operation.dtype)
    count, result = min(x.shape[0] * x.strides[0] // _STRIP_BYTES, task.shape[0] // _MIN_STRIP_ROWS), target.view(None)
    for window in strips(task.shape, 0, count):
        run(operation, x, NumpyArray(result[region_of(window)]), threads, backend, (), window)
    return target.result()


def _into_image(operation: Any, image: Image.Image, operands: tuple[Any, ...], out: Image.Image, *run_args: Any) -> Any:
    if out is image:
        raise ValueError("out is x: give an out with memory of its own, or none")
    if operation.dtype is None:
        operation = replaced(operation, dtype=name_of(pillow_memory.storage_of(out.mode).dtype))
    result = apply(operation, image, operands, None, *run_args)
    if not isinstance(result, Image.Image):
        raise TypeError("out is an image, but the result is a stack or holds indices: give a NumPy array")
    if out.size != result.size:
        raise ValueError(f"out is an image of size {out.size}, but the result has size {result.size}")
    if out.mode != result.mode:
        raise TypeError(f"out has mode {out.mode}, but the result has mode {result.mode}")
    out.paste(result)
    copy_palette(result, out)
    return out
