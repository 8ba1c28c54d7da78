"""Pillow images."""

from __future__ import annotations

import copy
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from .. import _conventions
from .._arguments import Resize
from .._calls import cached_call
from .._dtypes import name_of
from .._frozen import Span
from .._operation import Region
from . import pillow_memory
from .base import Array

_ALPHA = {"LA": "straight", "RGBA": "straight", "La": "premultiplied", "RGBa": "premultiplied"}
_MODE_OF_TYPE = {"uint8": "L", "uint16": "I;16", "int32": "I", "float32": "F"}
_LIKE_PILLOW = ("pillow", "pillow-12.1")

# A 12-megapixel image was copied 2.5 times as fast in strips of 4 or 8 MB as it was whole.
_STRIP_BYTES = 6 << 20
# Neighbouring strips both read a filter's width of the source, which is up to 9 output rows.
_LEAST_STRIP_ROWS = 32


def pixels(image: Image.Image) -> NDArray[Any]:
    """An image's values as `getpixel` gives them: H x W, or H x W x bands.

    Where Pillow allows, this is a view, perhaps strided, that keeps the memory alive. Do not write to it.
    """
    return PillowImage(image).view(None)


class PillowImage(Array):
    """An image as an array. When `padded`, the unused bytes of a pixel count as bands too."""

    value: Image.Image
    # A view may be a copy, so it is no place to write a result.
    in_memory = False
    _share = staticmethod(pillow_memory.shared)

    def __init__(self, image: Image.Image, padded: bool = False) -> None:
        # Loading a file can change its size and mode.
        image.load()
        self.value = image
        self.storage = pillow_memory.storage_of(image.mode)
        self.dtype, self.item_size = name_of(self.storage.dtype), self.storage.dtype.itemsize
        self.stored = self._share(image)
        self._choose_bands(padded)

    def _choose_bands(self, padded: bool) -> None:
        width, height = self.value.size
        pixel_size = self.storage.pixel_size
        self.padded = padded
        self.shape, self.strides = (height, width), (width * pixel_size, pixel_size)
        if self.storage.bands is not None:
            bands = range(4) if padded else range(4)[self.storage.bands]
            self.shape, self.strides = (*self.shape, len(bands)), (*self.strides, bands.step)
        self.layout = (self.shape, self.value.mode, self.stored is None)

    def view(self, region: Region) -> NDArray[Any]:
        rows, columns, *rest = region or (slice(0, self.shape[0]), slice(0, self.shape[1]))
        part = pillow_memory.read(self.value, rows, columns) if self.stored is None else self.stored[rows, columns]
        if not self.padded and self.storage.bands is not None:
            part = part[:, :, self.storage.bands]
        return part[:, :, rest[0]] if rest else part

    def empty(self, shape: tuple[int, ...], dtype: str, requested: Any) -> NewImage:
        mode = self.value.mode
        if shape[2:] != self.shape[2:]:
            raise ValueError(f"the result has shape {shape}, but mode {mode} has {self.shape[2]} bands: use axes='HWC'")
        if dtype != self.dtype:
            if len(shape) > 2 or mode == "P" or dtype not in _MODE_OF_TYPE:
                raise TypeError(
                    f"dtype={dtype} has no Pillow mode for an image of mode {mode}: "
                    "resize np.asarray(image), or give a NumPy array as out="
                )
            mode = _MODE_OF_TYPE[dtype]
        return NewImage(blank_like(self.value, mode, (shape[1], shape[0])), self.padded)

    def resize(self, options: Resize, out: Any, threads: int | None, backend: str | None) -> Any:
        if isinstance(out, Image.Image):
            return self._resize_into(options, out, threads, backend)
        like = options.like.lower() if isinstance(options.like, str) else options.like
        mode = self.value.mode
        # Pillow averages the indices of PA, which is of no use to anyone who is not imitating it.
        if mode in ("1", "P") or (mode == "PA" and like not in _LIKE_PILLOW):
            options = _by_nearest(options)
        elif options.alpha == "straight" and mode not in _ALPHA:
            raise ValueError(f"alpha='straight' needs opacity, but the image has mode {mode}: drop it")
        if like is None or like in _LIKE_PILLOW:
            if options.alpha is None and options.nodata is None and mode in _ALPHA:
                options = options._replace(alpha=_ALPHA[mode])
            # Whole pixels are much faster, and these conventions give the same bytes for any band count.
            if out is None and options.axes is None:
                self._choose_bands(padded=True)
        if options.axes is None:
            options = options._replace(axes="HWC"[: len(self.shape)])
            if self.stored is None and out is None and options.window is None:
                return self._resize_by_strips(options, threads, backend)
        if out is None and threads is None and backend is None and (result := self._repeat(options)) is not None:
            return result
        return super().resize(options, out, threads, backend)

    def _repeat(self, options: Resize) -> Image.Image | None:
        """The result, if its job is cached and can run on both images' memory as it is."""
        try:
            call = cached_call((options, *self.layout))
        except TypeError:
            return None
        if call is None or call.job is None or call.dtype != self.dtype or self.stored is None or not self.padded:
            return None
        result = blank_like(self.value, self.value.mode, (call.shape[1], call.shape[0]))
        target = pillow_memory.shared_for_writing(result)
        if target is None:
            return None
        call.job(self.stored if call.region is None else self.stored[call.region], target, None)
        return result

    def _resize_by_strips(self, options: Resize, threads: int | None, backend: str | None) -> Image.Image:
        """For an image that has to be copied: each strip reuses the memory of the last, still in cache."""
        request = options.resolve(self.describe())
        target = self.empty(request.shape, request.dtype, options.dtype)
        rows = request.shape[0]
        strips = max(min(self.shape[0] * self.strides[0] // _STRIP_BYTES, rows // _LEAST_STRIP_ROWS), 1)
        result = target.view(None)
        for k in range(strips):
            start, stop = rows * k // strips, rows * (k + 1) // strips
            window = Span(start, stop, None), Span(None, None, None)
            self.apply(options._replace(window=window), result[start:stop], threads, backend)
        return target.result()

    def _resize_into(self, options: Resize, out: Image.Image, threads: int | None, backend: str | None) -> Image.Image:
        if out is self.value:
            raise ValueError("out is x: give an out with memory of its own, or none")
        if options.dtype is None:
            options = options._replace(dtype=name_of(pillow_memory.storage_of(out.mode).dtype))
        result = self.resize(options, None, threads, backend)
        if out.size != result.size:
            raise ValueError(f"out is an image of size {out.size}, but the result has size {result.size}")
        if out.mode != result.mode:
            raise TypeError(f"out has mode {out.mode}, but the result has mode {result.mode}")
        out.paste(result)
        _copy_palette(result, out)
        return out


class NewImage(PillowImage):
    """An image that is being filled."""

    _share = staticmethod(pillow_memory.shared_for_writing)

    def __init__(self, image: Image.Image, padded: bool) -> None:
        super().__init__(image, padded)
        self.detached = self.stored is None
        if self.detached:
            self.stored = pillow_memory.allocate(image.mode, image.height, image.width)

    def result(self) -> Image.Image:
        if self.detached and self.stored is not None:
            pillow_memory.write(self.stored, self.value)
        return self.value


def blank_like(image: Image.Image, mode: str, size: tuple[int, int]) -> Image.Image:
    """A black image with the palette and `info` of `image`."""
    blank = image._new(pillow_memory.new_core(mode, *size))
    # Older versions of Pillow share its lists.
    blank.info = {key: copy.copy(value) for key, value in image.info.items()}
    _copy_palette(image, blank)
    return blank


def _copy_palette(source: Image.Image, target: Image.Image) -> None:
    if source.palette is not None and target.mode in ("P", "PA"):
        # Pillow keeps a palette twice, and `load` hands this one to its C code.
        target.putpalette(source.getpalette(source.palette.mode) or [], source.palette.mode)
        target.load()
        target.palette = source.palette.copy()


def _by_nearest(options: Resize) -> Resize:
    method = options.method_in(_conventions.find(options.like))
    if options.align_corners:
        raise ValueError("align_corners=True cannot be used on a palette or 1-bit image: convert it first")
    return options._replace(method=method if method == "nearest-exact" else "nearest", antialias=None)
