"""Views describe resized, cropped and padded parts of images. No pixel is read here."""

from __future__ import annotations

from typing import NamedTuple

Size = tuple[int, int]


class ViewAxisMap(NamedTuple):
    """Maps one axis of a view's source to the view."""

    #: The part of the source that is resized, and the length that it gets.
    box: slice
    length: int
    #: The visible part of that length, its offset in the view, and the view's own length.
    window: slice
    offset: int
    extent: int

    @classmethod
    def of(cls, box: slice, length: int) -> ViewAxisMap:
        return cls(box, length, slice(0, length), 0, length)

    @property
    def visible(self) -> int:
        return int(self.window.stop - self.window.start)

    @property
    def content(self) -> slice:
        """The part of the view that is not border."""
        return slice(self.offset, self.offset + self.visible)

    @property
    def is_plain_crop(self) -> bool:
        return bool(
            self.length == self.box.stop - self.box.start and self.window.stop - self.window.start == self.extent
        )

    def crop_or_pad(self, start: int, extent: int) -> ViewAxisMap:
        box, length, window, offset, _ = self
        first = min(max(offset, start), start + extent)
        count = max(min(offset + window.stop - window.start, start + extent) - first, 0)
        origin = window.start + first - offset if count else 0
        return ViewAxisMap(box, length, slice(origin, origin + count), first - start, extent)

    def resized(self, length: int) -> ViewAxisMap:
        start = self.box.start + self.window.start
        return ViewAxisMap.of(slice(start, start + self.extent), length)


class View(NamedTuple):
    #: The index of an image in the batch, or another view whose pixels are computed first.
    source: int | View
    rows: ViewAxisMap
    columns: ViewAxisMap
    #: The border's pixel values: one, or one for each channel.
    colour: tuple[int, ...] = (0,)
    #: Whether the content is mirrored from left to right.
    flipped: bool = False

    @classmethod
    def of(cls, source: int | View, size: Size) -> View:
        return cls(source, ViewAxisMap.of(slice(0, size[0]), size[0]), ViewAxisMap.of(slice(0, size[1]), size[1]))

    @classmethod
    def of_crop(cls, image: int, top: int, left: int, height: int, width: int) -> View:
        rows, columns = slice(top, top + height), slice(left, left + width)
        return cls(image, ViewAxisMap.of(rows, height), ViewAxisMap.of(columns, width))

    @property
    def image(self) -> int:
        """The index of the image that the view comes from."""
        return self.source.image if isinstance(self.source, View) else self.source

    @property
    def size(self) -> Size:
        return self.rows.extent, self.columns.extent

    @property
    def has_border(self) -> bool:
        _, (_, _, rows, _, height), (_, _, columns, _, width), _, _ = self
        return bool(rows.stop - rows.start != height or columns.stop - columns.start != width)

    def materialised(self) -> View:
        """Returns the same pixels as a source that is computed once for all the views made from it."""
        return View.of(self, self.size)

    def crop_or_pad(self, top: int, left: int, size: Size, colour: tuple[int, ...] | None = None) -> View:
        """Returns a rectangle of the view. Any part of it that lies outside the view has `colour`."""
        if colour and colour != self.colour and self.has_border:
            return self.materialised().crop_or_pad(top, left, size, colour)
        rows, columns = self.rows.crop_or_pad(top, size[0]), self.columns.crop_or_pad(left, size[1])
        return View(self.source, rows, columns, colour or self.colour)

    def centred(self, size: Size, colour: tuple[int, ...] | None = None) -> View:
        """Pads the view equally on both sides to `size`. An odd pixel goes at the bottom or the right."""
        return self.crop_or_pad(-((size[0] - self.size[0]) // 2), -((size[1] - self.size[1]) // 2), size, colour)

    def resized(self, size: Size) -> View:
        if size == self.size:
            return self
        view = self if self.rows.is_plain_crop and self.columns.is_plain_crop else self.materialised()
        return View(view.source, view.rows.resized(size[0]), view.columns.resized(size[1]))

    def mirrored(self) -> View:
        """Flips the view from left to right. No other step may follow this one."""
        columns = self.columns._replace(offset=self.columns.extent - self.columns.content.stop)
        return self._replace(columns=columns, flipped=True)

    def tiles(self, size: Size) -> list[View]:
        """Cuts the view into tiles, row by row. Tiles at the far edges may be smaller."""
        height, width = self.size
        return [
            self.crop_or_pad(top, left, (min(size[0], height - top), min(size[1], width - left)))
            for top in range(0, height, size[0])
            for left in range(0, width, size[1])
        ]
