"""`resize` on Pillow images, whose modes say how they are to be resized."""

from __future__ import annotations

from typing import Any

from PIL import Image

from .._arrays import pillow_memory, wrap_out
from .._arrays.ndarray import NumpyArray
from .._arrays.pillow import PillowImage, copy_palette, with_key_as_alpha
from .._core.dtypes import name_of
from .._core.frozen import Span
from .._ops.resize import conventions
from .._ops.resize.options import Resize
from .._run.executor import run

_ALPHA = {"LA": "straight", "RGBA": "straight", "La": "premultiplied", "RGBa": "premultiplied"}
_LIKE_PILLOW = ("pillow", "pillow-12.1")

# A 12-megapixel image was copied 2.5 times as fast in strips of 4 or 8 MB as it was whole.
_STRIP_BYTES = 6 << 20
# Neighbouring strips both read a filter's width of the source, which is up to 9 output rows.
_LEAST_STRIP_ROWS = 32


def resize_image(x: PillowImage, options: Resize, out: Any, threads: int | None, backend: str | None) -> Any:
    if isinstance(out, Image.Image):
        return _resize_into(x, options, out, threads, backend)
    like = options.like.lower() if isinstance(options.like, str) else options.like
    is_mixed = like is None and options.nodata is None and "transparency" in x.value.info
    if is_mixed and not (request := options._replace(axes=options.axes or (0, 1)).resolve(x.describe())).copies:
        if x.value.mode.startswith("I"):
            options = options._replace(nodata=x.value.info["transparency"])
        elif request.changed_axes():
            x = PillowImage(with_key_as_alpha(x.value))
    mode = x.value.mode
    if like is conventions.LABELS:
        if len(x.shape) > 2:
            raise ValueError(f"the image has mode {mode}, but ids need one band: give a palette or grey image")
    # Pillow averages the indices of PA, which is of no use to anyone who is not imitating it.
    elif mode in ("1", "P") or (mode == "PA" and like not in _LIKE_PILLOW):
        options = _by_nearest(options)
    elif options.alpha == "straight" and mode not in _ALPHA:
        raise ValueError(f"alpha='straight' needs opacity, but the image has mode {mode}: drop it")
    if like is None or like in _LIKE_PILLOW:
        if options.alpha is None and options.nodata is None and mode in _ALPHA:
            options = options._replace(alpha=_ALPHA[mode])
        # Whole pixels are much faster, and these conventions give the same bytes for any band count.
        if out is None and options.axes is None and not isinstance(options.fill, tuple):
            x.choose_bands(padded=True)
    if options.axes is None:
        options = options._replace(axes="HWC"[: len(x.shape)])
        if x.stored is None and out is None and options.window is None:
            return _resize_by_strips(x, options, threads, backend)
    if out is not None:
        options = options.between(x, out := wrap_out(out))
    return run(options, x, out, threads, backend)


def _resize_by_strips(x: PillowImage, options: Resize, threads: int | None, backend: str | None) -> Image.Image:
    """For an image that has to be copied: each strip reuses the memory of the last, still in cache."""
    request = options.resolve(x.describe())
    target = x.empty(request.shape, request.dtype, options.dtype)
    rows = request.shape[0]
    strips = max(min(x.shape[0] * x.strides[0] // _STRIP_BYTES, rows // _LEAST_STRIP_ROWS), 1)
    result = target.view(None)
    for k in range(strips):
        start, stop = rows * k // strips, rows * (k + 1) // strips
        window = Span(start, stop, None), Span(None, None, None)
        run(options._replace(window=window), x, NumpyArray(result[start:stop]), threads, backend)
    return target.result()


def _resize_into(x: PillowImage, options: Resize, out: Image.Image, threads: int | None, backend: str | None) -> Any:
    if out is x.value:
        raise ValueError("out is x: give an out with memory of its own, or none")
    if options.dtype is None:
        options = options._replace(dtype=name_of(pillow_memory.storage_of(out.mode).dtype))
    result = resize_image(x, options, None, threads, backend)
    if out.size != result.size:
        raise ValueError(f"out is an image of size {out.size}, but the result has size {result.size}")
    if out.mode != result.mode:
        raise TypeError(f"out has mode {out.mode}, but the result has mode {result.mode}")
    out.paste(result)
    copy_palette(result, out)
    return out


def _by_nearest(options: Resize) -> Resize:
    method = options.method_in(conventions.find(options.like))
    if options.align_corners:
        raise ValueError("align_corners=True cannot be used on a palette or 1-bit image: convert it first")
    return options._replace(method=method if method == "nearest-exact" else "nearest", antialias=None)
