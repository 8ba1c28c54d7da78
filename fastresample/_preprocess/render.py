"""Computes the pixels of views, and writes them to their destinations."""

from __future__ import annotations

import math
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .._arrays.ndarray import NumpyArray
from .._arrays.numpy import numpy_type
from .._core.dtypes import name_of
from .._core.frozen import Span
from .._core.layout import overlap
from .._core.operation import Entries, Part, Task, WholeTask
from .._core.source import Source
from .._cpu import threads as policy
from .._ops.resize.options import Resize
from .._ops.resize.resolving import each_crop
from .._run.executor import Batch, run
from .._tables import edits
from .geometry import Placement, place_images
from .huggingface.patches import PatchedImage, Patches
from .huggingface.resizes import Padded, identity_pass, trim_padding
from .images import ImagePixels, Pixels, is_file
from .parts import Parts
from .recipe import Recipe
from .views import Size, View

# These are our own convention's names for other libraries' filters.
_OWN_NAMES = {"linear-exact": "linear"}
_CHANNEL_AXIS = 2
_MIRRORED = slice(None, None, -1)


class Destination(NamedTuple):
    """A view and the array that it is written to: an HWC array of its size, or the memory of its patches."""

    view: View
    target: NDArray[Any]
    patches: Patches | None = None
    #: For a padded view, this has the whole padded array, and the rows and columns of `target` in it.
    canvas: tuple[NDArray[Any], slice, slice] | None = None


class Renderer:
    """Runs a recipe. Results are handled as unsigned integers, since a lookup only moves their bits."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.dtype = name_of(recipe.dtype)
        self.gives_tensors = str(recipe.dtype).startswith("torch.")
        self.storage = recipe.dtype if self.gives_tensors else numpy_type(self.dtype, self.dtype)
        self.lookup = np.array(
            [recipe.normalised(np.arange(256.0), channel) for channel in range(len(recipe.channels))]
        )
        self.padding = self.colour(recipe.pad_value) if recipe.pad_value else np.zeros_like(self.lookup[:, 0])
        #: The lookup tables for channels in the recipe's order, and in the reverse order.
        self.tables = self.lookup.tobytes(), self.lookup[::-1].tobytes()

    def colour(self, levels: tuple[int, ...]) -> NDArray[Any]:
        return self.lookup[range(len(self.lookup)), levels]

    def shape(self, counts: tuple[int, ...], size: Size) -> tuple[int, ...]:
        channels = len(self.lookup)
        return (*counts, channels, *size) if self.recipe.layout == "NCHW" else (*counts, *size, channels)

    def empty(self, shape: tuple[int, ...]) -> tuple[Any, NDArray[Any]]:
        """Returns a new array or tensor for the result, and a view of its bits."""
        if not self.gives_tensors:
            result = np.empty(shape, self.storage)
            return result, result.view(self.lookup.dtype)
        tensor = sys.modules["torch"].empty(shape, dtype=self.storage, device="cpu")
        return tensor, np.asarray(_arrays.wrap(tensor).view(None)).view(self.lookup.dtype)

    def destination(self, slot: NDArray[Any], placement: Placement) -> Destination:
        """`slot` is one image's part of the result's bits, in the recipe's layout."""
        slot = slot.transpose(1, 2, 0) if self.recipe.layout == "NCHW" else slot
        if slot.shape[:2] == placement.view.size:
            return Destination(placement.view, slot)
        return Destination(placement.view, slot[placement.region], None, (slot, *placement.region))

    def fill(self, images: Sequence[Any], sizes: Sequence[Size], parts: Parts, out: Any) -> Any:
        """Fills one batch, in a new array or in the caller's."""
        recipe = self.recipe
        # If every crop fills its whole slot, the crops need no views of their own.
        is_stack = len(parts.images) > len(images) and None not in parts.crops and _only_stretches(recipe)
        canvas, placements = (cast(Size, recipe.size), []) if is_stack else place_images(recipe, sizes, parts)
        shape = self.shape((len(parts.images),), canvas)
        given = None if out is None else self._bits_of(out, shape, images)
        # Files and float resizes are written one by one, so a late failure would leave `out` partly written.
        needs_scratch = given is not None and (any(map(is_file, images)) or recipe.model.spec.float_resize)
        result, bits = self.empty(shape) if given is None or needs_scratch else (out, given)
        if is_stack:
            self._for_each(images, partial(self._render_crops, parts, bits))
        else:
            destinations: list[list[Destination]] = [[] for _ in images]
            for slot, index, place in zip(bits, parts.images, placements, strict=True):
                destinations[index].append(self.destination(slot, place))
            self.render(images, destinations)
        if given is None:
            return result
        if bits is not given:
            given[...] = bits
        return out

    def _bits_of(self, out: Any, shape: tuple[int, ...], images: Sequence[Any]) -> NDArray[Any]:
        target = cast(_arrays.Array, _arrays.wrap_out(out))
        target.check_as_out(NumpyArray(self.lookup), shape, self.dtype)
        batch = np.asarray(target.view(None))
        if not batch.dtype.isnative:
            raise TypeError(f"out has type {batch.dtype}: give one in this machine's byte order")
        if any(isinstance(image, np.ndarray) and overlap(image, batch) for image in images):
            raise ValueError("out overlaps an image: give an out with memory of its own, or none")
        return batch.view(self.lookup.dtype)

    def render(self, images: Sequence[Any], destinations: Sequence[Sequence[Destination]]) -> None:
        """Writes every view. `destinations` has a list for each image."""
        self._for_each(images, partial(self._render_views, destinations))

    def _for_each(self, images: Sequence[Any], render: Callable[[dict[int, Any], int | None], None]) -> None:
        """Calls `render` with a thread count, on all images at once or on each file by itself."""
        threads = self.recipe.threads
        if len(images) == 1 or not any(map(is_file, images)):
            render(dict(enumerate(images)), threads)
        elif (workers := min(policy.limit(threads), len(images))) == 1:
            for index, image in enumerate(images):
                render({index: image}, threads)
        else:
            # Each worker resizes what it has decoded before it takes another file, so few are held at once.
            with ThreadPoolExecutor(workers) as pool:
                list(pool.map(lambda index: render({index: images[index]}, 1), range(len(images))))

    def _render_views(
        self, destinations: Sequence[Sequence[Destination]], images: dict[int, Any], threads: int | None
    ) -> None:
        batch, calls = Batch(threads, None), list[Any]()
        for index, image in images.items():
            calls += self._resize_calls(image, index, destinations[index], threads) if destinations[index] else ()
        for call in calls:
            batch.add(*call)
        batch.run()
        # Borders come last, so that nothing is written until every image has been read and every resize planned.
        for index in images:
            for view, target, _, canvas in destinations[index]:
                if canvas:
                    fill_border(*canvas, self.padding)
                if view.has_border:
                    fill_border(target, view.rows.content, view.columns.content, self.colour(view.colour))

    def _render_crops(self, parts: Parts, bits: NDArray[Any], images: dict[int, Any], threads: int | None) -> None:
        recipe, batch, calls = self.recipe, Batch(threads, None), []
        slots = bits.transpose(0, 2, 3, 1) if recipe.layout == "NCHW" else bits
        options = Resize(recipe.size, recipe.method, None, "HWC", recipe.like, recipe.antialias)
        for index, image in images.items():
            start, stop = bisect_left(parts.images, index), bisect_right(parts.images, index)
            if crops := parts.crops[start:stop]:
                pixels = ImagePixels(image, index, recipe, sum([crop[2] * crop[3] for crop in crops]))
                target = NumpyArray(slots[start:stop, ..., ::-1] if pixels.is_reversed else slots[start:stop])
                source = NumpyArray(pixels.view(None)) if pixels.in_memory else pixels
                table = None if self.dtype == "uint8" else self.tables[pixels.is_reversed]
                places = [
                    (k, slice(None), _MIRRORED) if flip else (k,) for k, flip in enumerate(parts.flips[start:stop])
                ]
                calls.append((_Crops(options, len(crops), table, target.dtype), source, target, (crops, places)))
        for call in calls:
            batch.add(*call)
        batch.run()

    def _resize_calls(
        self, image: Any, index: int, destinations: Sequence[Destination], threads: int | None
    ) -> list[tuple[Any, ...]]:
        """Returns the `Batch.add` arguments for an image's views. Flips and channel order become strides."""
        decoded = _DecodedImage(image, index, [destination.view for destination in destinations], self.recipe, threads)
        is_reversed, calls = decoded.is_reversed, []
        for view, target, patches, _ in destinations:
            if patches is None:
                if view.has_border:
                    target = target[view.rows.content, view.columns.content]
                target = target[:, :: -1 if view.flipped else 1]
                if not target.size:
                    continue
            options, source = decoded.resize_of(view)
            if float_resize := self.recipe.model.spec.float_resize:
                values = float_resize(options, source, threads)
                for channel, plane in enumerate(np.moveaxis(values[..., ::-1] if is_reversed else values, 2, 0)):
                    target[..., channel] = self.recipe.normalised(plane, channel)
                continue
            if patches is None:
                written: _arrays.Array = NumpyArray(target[..., ::-1] if is_reversed else target)
            else:
                written = PatchedImage(target, patches, is_reversed)
            is_plain = self.dtype == "uint8" and patches is None
            operation = (
                options if is_plain else _Normalised(options, self.tables[is_reversed], written.dtype, bool(patches))
            )
            calls.append((operation, NumpyArray(source), written))
        return calls


class _DecodedImage:
    """The pixels of one image that `views` need, and a cache of the views that other views are made from."""

    def __init__(self, image: Any, index: int, views: Sequence[View], recipe: Recipe, threads: int | None) -> None:
        self.recipe, self.threads = recipe, threads
        self.materialised: dict[int, Pixels] = {}
        roots = [_root_view(view) for view in views]
        reduction = _reduction(roots, recipe) if is_file(image) and image.is_reducible else 1
        boxes = {
            (root.rows.box.start, root.rows.box.stop, root.columns.box.start, root.columns.box.stop) for root in roots
        }
        used = sum([(bottom - top) * (right - left) for top, bottom, left, right in boxes])
        self.pixels = ImagePixels(image, index, recipe, used if len(boxes) == len(roots) else None, reduction)
        self.is_reversed = self.pixels.is_reversed

    def resize_of(self, view: View) -> tuple[Resize | Padded, Pixels]:
        """Returns the resize that produces the view's content, and the pixels that it reads."""
        recipe, (source, rows, columns, *_) = self.recipe, view
        window = Span(rows.window.start, rows.window.stop, None), Span(columns.window.start, columns.window.stop, None)
        size = rows.length, columns.length
        options = Resize(size, recipe.method, None, "HWC", recipe.like, recipe.antialias, False, None, window)
        if isinstance(source, View):
            if source.has_border:
                padded, part = trim_padding(options, source, rows, columns)
                return padded, self._pixels_of(part)
            if id(source) not in self.materialised:
                self.materialised[id(source)] = self._pixels_of(source)
            return options, self.materialised[id(source)][rows.box, columns.box]
        if (reduction := self.pixels.reduction) == 1:
            return options, self.pixels.view((rows.box, columns.box))
        (top, bottom), (left, right) = (
            (start + box.start / reduction, start + box.stop / reduction)
            for start, box in zip(self.pixels.origin, (rows.box, columns.box), strict=True)
        )
        # Reduced pixels match no library anyway, and most conventions do not accept a box.
        row, column, method = int(top), int(left), _OWN_NAMES.get(recipe.method, recipe.method)
        box = (top - row, bottom - row), (left - column, right - column)
        region = slice(row, math.ceil(bottom)), slice(column, math.ceil(right))
        return options._replace(method=method, like=None, box=box), self.pixels.view(region)

    def _pixels_of(self, view: View) -> Pixels:
        pixels = np.empty((*view.size, len(self.recipe.channels)), np.uint8)
        colour = view.colour[::-1] if self.is_reversed else view.colour
        if (content := fill_border(pixels, view.rows.content, view.columns.content, colour)).size:
            options, source = self.resize_of(view)
            run(options, NumpyArray(source), NumpyArray(content), self.threads, None)
        return pixels


def _root_view(view: View) -> View:
    return _root_view(view.source) if isinstance(view.source, View) else view


def _reduction(views: Sequence[View], recipe: Recipe) -> int:
    if recipe.decode == "full" or recipe.method.lower().startswith("nearest"):
        return 1
    from .decode.jpeg import reduction_for

    axes = [axis for view in views for axis in (view.rows, view.columns)]
    return reduction_for([axis.box.stop - axis.box.start for axis in axes], [axis.length for axis in axes])


class _Normalised(NamedTuple):
    """A resize followed by a lookup table for each channel, whose items have type `dtype`."""

    options: Resize | Padded
    table: bytes
    dtype: str
    #: Whether an axis that keeps its length gets a pass too, which writing patches needs.
    has_all_passes: bool = False

    def resolve(self, source: Source) -> WholeTask:
        resize = self.options.resolve(source)
        return WholeTask(resize.shape, self.dtype, lambda: self._with_lookup(*resize.plan()))

    def _with_lookup(self, region: Any, plan: Any) -> Part:
        plan = edits.with_lookup(np.frombuffer(self.table, self.dtype).reshape(-1, 256), _CHANNEL_AXIS, plan)
        for axis in {0, 1} - {step.axis for step in plan.passes} if self.has_all_passes else ():
            plan.passes = (identity_pass(plan, axis), *plan.passes)
        return region, plan


class _Crops(NamedTuple):
    """Resizes `count` parts of an image. Its operands list the parts, and their places in the result."""

    options: Resize
    count: int  # type: ignore[assignment]
    #: As for `_Normalised`, or None for plain pixels.
    table: bytes | None
    dtype: str

    def resolve(self, source: Source) -> Task:
        return _CropsTask(self, source, (self.count, *self.options.size, source.shape[2]), self.dtype)


@dataclass
class _CropsTask(Task):
    operation: _Crops
    source: Source
    shape: tuple[int, ...]
    dtype: str

    def part(self, window: Any, *operands: Any) -> Part:
        options, _, table, dtype = self.operation
        finish = table and partial(edits.with_lookup, np.frombuffer(table, dtype).reshape(-1, 256), _CHANNEL_AXIS)
        return None, Entries(each_crop(options, self.source, operands[0], operands[1], finish))


def _only_stretches(recipe: Recipe) -> bool:
    has_other_steps = recipe.model.name or recipe.crop or recipe.pad or recipe.pad_multiple or recipe.decode != "full"
    return bool(recipe.size and recipe.enlarge and not has_other_steps)


def fill_border(image: NDArray[Any], rows: slice, columns: slice, colour: Any) -> NDArray[Any]:
    """Fills everything around a rectangle with `colour`, and returns the rectangle."""
    for part in (image[: rows.start], image[rows.stop :], image[rows, : columns.start], image[rows, columns.stop :]):
        if part.size:
            part[...] = colour
    return image[rows, columns]
