"""Computes the pixels of views, and writes them to their destinations."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .._arrays.ndarray import NumpyArray
from .._arrays.numpy import numpy_type
from .._core.dtypes import name_of
from .._core.frozen import Span
from .._core.layout import overlap
from .._core.operation import Part, WholeTask
from .._core.source import Source
from .._cpu import threads as policy
from .._ops.resize.options import Resize
from .._run.executor import Batch, run
from .._tables import edits
from ..plan import Pass, Resample, Select
from .geometry import Placement
from .huggingface.patches import PatchedImage, Patches
from .huggingface.resizes import Padded, identity_pass, trim_padding
from .images import Pixels, errors_naming, from_pillow, is_file, with_channels
from .recipe import Recipe
from .views import Size, View

# These are our own convention's names for other libraries' filters.
_OWN_NAMES = {"linear-exact": "linear"}
_CHANNEL_AXIS = 2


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

    def fill(self, images: Sequence[Any], canvas: Size, placements: Sequence[Placement], out: Any) -> Any:
        """Fills one batch, in a new array or in the caller's."""
        shape = self.shape((len(images),), canvas)
        given = None if out is None else self._bits_of(out, shape, images)
        # Files and float resizes are written one by one, so a late failure would leave `out` partly written.
        model = self.recipe.model
        needs_scratch = any(map(is_file, images)) or bool(model and model.spec.float_resize)
        result, bits = self.empty(shape) if given is None or needs_scratch else (out, given)
        self.render(images, [[self.destination(slot, place)] for slot, place in zip(bits, placements, strict=True)])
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
        threads = self.recipe.threads
        if not any(map(is_file, images)):
            self._render(images, destinations, range(len(images)), threads)
            return
        # Each worker resizes what it has decoded before it takes another file, so few are held at once.
        workers = min(policy.limit(threads), len(images))
        threads = 1 if workers > 1 else threads

        def render_one(index: int) -> None:
            self._render(images, destinations, [index], threads)

        if workers == 1:
            for index in range(len(images)):
                render_one(index)
            return
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(render_one, range(len(images))))

    def _render(
        self,
        images: Sequence[Any],
        destinations: Sequence[Sequence[Destination]],
        indices: Sequence[int],
        threads: int | None,
    ) -> None:
        batch = Batch(threads, None)
        for call in [call for k in indices for call in self._resize_calls(images[k], k, destinations[k], threads)]:
            batch.add(*call)
        batch.run()
        # Borders come last, so that nothing is written until every image has been read and every resize planned.
        for view, target, _, canvas in (destination for k in indices for destination in destinations[k]):
            if canvas:
                fill_border(*canvas, self.padding)
            if view.has_border:
                fill_border(target, view.rows.content, view.columns.content, self.colour(view.colour))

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
            if self.recipe.model and self.recipe.model.spec.float_resize:
                values = self.recipe.model.spec.float_resize(options, source, threads)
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
        roots, is_bgr = list(map(_root_view, views)), isinstance(image, np.ndarray) and recipe.array_channels == "BGR"
        #: The image's position ``p`` is at ``origin + p / reduction`` in `pixels`.
        self.origin, self.reduction = (0.0, 0.0), 1
        if is_file(image):
            self.reduction = _reduction(roots, recipe) if image.is_reducible else 1
            with errors_naming(image.source, index):
                image, self.origin = image.pixels(self.reduction)
        pixels = image if isinstance(image, np.ndarray) else from_pillow(image, index, recipe)
        if self.reduction == 1 and len(roots) == 1:
            # Converting colours takes a pass over the pixels, so only those that are used are kept.
            rows, columns = roots[0].rows.box, roots[0].columns.box
            pixels, self.origin = pixels[rows, columns], (-rows.start, -columns.start)
        self.pixels, self.is_reversed = with_channels(pixels, is_bgr, recipe)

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
        (top, bottom), (left, right) = (
            (start + box.start / self.reduction, start + box.stop / self.reduction)
            for start, box in zip(self.origin, (rows.box, columns.box), strict=True)
        )
        row, column = int(top), int(left)
        if self.reduction > 1:
            # Reduced pixels match no library anyway, and most conventions do not accept a box.
            box = (top - row, bottom - row), (left - column, right - column)
            method = _OWN_NAMES.get(recipe.method, recipe.method)
            options = options._replace(method=method, like=None, box=box)
        return options, self.pixels[row : math.ceil(bottom), column : math.ceil(right)]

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
        if isinstance(plan, Select):
            copies = tuple(Pass(axis, edits.unit(index, np.int32), "uint8") for axis, index in plan.indices.items())
            plan = Resample(plan.source_shape, plan.shape, "uint8", "uint8", "uint8", copies)
        for axis in {0, 1} - {step.axis for step in plan.passes} if self.has_all_passes else ():
            plan.passes = (identity_pass(plan, axis), *plan.passes)
        plan.lookup, plan.channel_axis = np.frombuffer(self.table, self.dtype).reshape(-1, 256), _CHANNEL_AXIS
        return region, plan


def fill_border(image: NDArray[Any], rows: slice, columns: slice, colour: Any) -> NDArray[Any]:
    """Fills everything around a rectangle with `colour`, and returns the rectangle."""
    for part in (image[: rows.start], image[rows.stop :], image[rows, : columns.start], image[rows, columns.stop :]):
        if part.size:
            part[...] = colour
    return image[rows, columns]
