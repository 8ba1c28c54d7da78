"""Works out the pixels of views, and writes them where they belong."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .._arrays.ndarray import NumpyArray
from .._arrays.numpy import numpy_type
from .._core.dtypes import name_of
from .._core.frozen import Span
from .._cpu import threads as policy
from .._ops.resize.options import Resize
from .._run.executor import Batch, run
from .geometry import Placed
from .images import Colours, Pixels, decoded, is_file
from .operations import Normalised
from .padding import Padded, trimmed
from .patches import PatchedImage, Patches
from .recipe import Recipe
from .views import Size, View

# Our own convention's names for the same filters.
_OWN_NAMES = {"linear-exact": "linear"}


class Stroke(NamedTuple):
    """A view, and the height x width x channel array of its size that gets it, or the memory of its patches."""

    view: View
    target: NDArray[Any]
    patches: Patches | None = None
    #: If the view is padded: the larger array, and the rows and columns of it that `target` is.
    canvas: tuple[NDArray[Any], slice, slice] | None = None


class Painter:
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
        #: For channels in their own order, and reversed.
        self.tables = self.lookup.tobytes(), self.lookup[::-1].tobytes()

    def colour(self, levels: tuple[int, ...]) -> NDArray[Any]:
        return self.lookup[range(len(self.lookup)), levels]

    def shape(self, counts: tuple[int, ...], size: Size) -> tuple[int, ...]:
        channels = len(self.lookup)
        return (*counts, channels, *size) if self.recipe.layout == "NCHW" else (*counts, *size, channels)

    def empty(self, shape: tuple[int, ...]) -> tuple[Any, NDArray[Any]]:
        """A result of the caller's kind, and its bits."""
        if not self.gives_tensors:
            result = np.empty(shape, self.storage)
            return result, result.view(self.lookup.dtype)
        tensor = sys.modules["torch"].empty(shape, dtype=self.storage, device="cpu")
        return tensor, np.asarray(_arrays.wrap(tensor).view(None)).view(self.lookup.dtype)

    def stroke(self, slot: NDArray[Any], placed: Placed) -> Stroke:
        """For one image's bits in the recipe's layout."""
        slot = slot.transpose(1, 2, 0) if self.recipe.layout == "NCHW" else slot
        if slot.shape[:2] == placed.view.size:
            return Stroke(placed.view, slot)
        return Stroke(placed.view, slot[placed.frame], None, (slot, *placed.frame))

    def paint(self, images: Sequence[Any], strokes: Sequence[Sequence[Stroke]]) -> None:
        """`strokes` has a list for each image."""
        threads = self.recipe.threads
        if not any(map(is_file, images)):
            self._paint(images, strokes, range(len(images)), threads)
            return
        # Each worker resizes what it has decoded before it takes another file, so few are held at once.
        workers = min(policy.limit(threads), len(images))
        threads = 1 if workers > 1 else threads

        def paint_one(index: int) -> None:
            self._paint(images, strokes, [index], threads)

        if workers == 1:
            for index in range(len(images)):
                paint_one(index)
            return
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(paint_one, range(len(images))))

    def _paint(
        self, images: Sequence[Any], strokes: Sequence[Sequence[Stroke]], indices: Sequence[int], threads: int | None
    ) -> None:
        batch = Batch(threads, None)
        for call in [call for k in indices for call in self._work(images[k], k, strokes[k], threads)]:
            batch.add(*call)
        batch.run()
        # Borders come last, so that nothing is written until every image has been read and every resize planned.
        for view, target, _, canvas in (stroke for k in indices for stroke in strokes[k]):
            if canvas:
                inside(*canvas, self.padding)
            if view.has_border:
                inside(target, view.rows.content, view.columns.content, self.colour(view.colour))

    def _work(self, image: Any, index: int, strokes: Sequence[Stroke], threads: int | None) -> list[tuple[Any, ...]]:
        """The resizes that give the views' content. Flips and channel order are strides."""
        sources = _Sources(
            decoded(image, index, [stroke.view for stroke in strokes], self.recipe), self.recipe, threads
        )
        is_reversed, work = sources.colours.is_reversed, []
        for view, target, patches, _ in strokes:
            if patches is None:
                if view.has_border:
                    target = target[view.rows.content, view.columns.content]
                target = target[:, :: -1 if view.flipped else 1]
                if not target.size:
                    continue
            options, source = sources.resize_of(view)
            if self.recipe.model and self.recipe.model.row.in_floats:
                values = self.recipe.model.row.in_floats(options, source, threads)
                for channel, plane in enumerate(np.moveaxis(values[..., ::-1] if is_reversed else values, 2, 0)):
                    target[..., channel] = self.recipe.normalised(plane, channel)
                continue
            if patches is None:
                written: _arrays.Array = NumpyArray(target[..., ::-1] if is_reversed else target)
            else:
                written = PatchedImage(target, patches, is_reversed)
            is_plain = self.dtype == "uint8" and patches is None
            operation = (
                options if is_plain else Normalised(options, self.tables[is_reversed], written.dtype, bool(patches))
            )
            work.append((operation, NumpyArray(source), written))
        return work


class _Sources:
    """One image, and the views of it that others are made from."""

    def __init__(self, colours: Colours, recipe: Recipe, threads: int | None) -> None:
        self.colours, self.recipe, self.threads = colours, recipe, threads
        self.settled: dict[int, Pixels] = {}

    def resize_of(self, view: View) -> tuple[Resize | Padded, Pixels]:
        """What gives the view's content, and from which pixels."""
        recipe, (source, rows, columns, *_) = self.recipe, view
        window = Span(rows.window.start, rows.window.stop, None), Span(columns.window.start, columns.window.stop, None)
        size = rows.length, columns.length
        options = Resize(size, recipe.method, None, "HWC", recipe.like, recipe.antialias, False, None, window)
        if isinstance(source, View):
            if source.has_border:
                padded, part = trimmed(options, source, rows, columns)
                return padded, self._pixels_of(part)
            if id(source) not in self.settled:
                self.settled[id(source)] = self._pixels_of(source)
            return options, self.settled[id(source)][rows.taken, columns.taken]
        pixels, origin, reduction, _ = self.colours
        (top, bottom), (left, right) = (
            (start + taken.start / reduction, start + taken.stop / reduction)
            for start, taken in zip(origin, (rows.taken, columns.taken), strict=True)
        )
        row, column = int(top), int(left)
        if reduction > 1:
            # Such pixels are no library's anyway, and most conventions take no box.
            box = (top - row, bottom - row), (left - column, right - column)
            method = _OWN_NAMES.get(recipe.method, recipe.method)
            options = options._replace(method=method, like=None, box=box)
        return options, pixels[row : math.ceil(bottom), column : math.ceil(right)]

    def _pixels_of(self, view: View) -> Pixels:
        pixels = np.empty((*view.size, len(self.recipe.channels)), np.uint8)
        colour = view.colour[::-1] if self.colours.is_reversed else view.colour
        if (content := inside(pixels, view.rows.content, view.columns.content, colour)).size:
            options, source = self.resize_of(view)
            run(options, NumpyArray(source), NumpyArray(content), self.threads, None)
        return pixels


def inside(image: NDArray[Any], rows: slice, columns: slice, colour: Any) -> NDArray[Any]:
    """Paints what lies around a rectangle, and gives the rectangle."""
    for part in (image[: rows.start], image[rows.stop :], image[rows, : columns.start], image[rows, columns.stop :]):
        if part.size:
            part[...] = colour
    return image[rows, columns]
