"""An image that is stored as a sequence of square patches."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._arrays.base import Array
from ..._core.dtypes import name_of
from ..._core.operation import Region
from ..views import Size


class Patches(NamedTuple):
    """The layout of `side`-pixel patches, in blocks of `merged` x `merged`, each of which is `frames` deep."""

    size: Size
    channels: int
    side: int
    merged: int
    frames: int
    #: The axes in memory, outermost first: Y and X count blocks, V and U patches in a block, y and x pixels in a
    #: patch, c channels and t frames. With no V and U, a block is one patch.
    order: str
    item_size: int
    #: The number of consecutive frames that the image is written to.
    copies: int

    @property
    def grid(self) -> Size:
        return self.size[0] // self.side, self.size[1] // self.side

    def strides(self) -> dict[str, int]:
        (rows, columns), merged = self.grid, self.merged
        lengths = dict(Y=rows // merged, X=columns // merged, V=merged, U=merged, y=self.side, x=self.side)
        lengths |= {"c": self.channels, "t": self.frames}
        strides, stride = dict(V=0, U=0), self.item_size
        for letter in reversed(self.order):
            strides[letter], stride = stride, stride * lengths[letter]
        return strides

    def places(self) -> tuple[list[list[int]], int, int, int]:
        """Returns the row and column offsets, the pixels in a patch's row, and the frames' count and stride."""
        strides, offsets = self.strides(), []
        for length, (block, patch, pixel) in zip(self.size, (("Y", "V", "y"), ("X", "U", "x")), strict=True):
            patches, pixels = np.divmod(np.arange(length), self.side)
            blocks, patches = np.divmod(patches, self.merged)
            offsets.append((blocks * strides[block] + patches * strides[patch] + pixels * strides[pixel]).tolist())
        return offsets, self.side, self.copies, strides["t"]


class PatchedImage(Array):
    """The height x width x channel image that is written to `memory`. Its strides hold only within a patch."""

    def __init__(self, memory: NDArray[Any], patches: Patches, is_reversed: bool) -> None:
        strides = patches.strides()
        self.value, self.patches, self.shape = memory, patches, (*patches.size, patches.channels)
        self.dtype, self.item_size = name_of(memory.dtype), memory.itemsize
        image = np.lib.stride_tricks.as_strided(memory, self.shape, [strides[letter] for letter in "yxc"])
        self.image = image[..., ::-1] if is_reversed else image
        self.strides, self.layout = self.image.strides, (patches, is_reversed)

    def view(self, region: Region) -> NDArray[Any]:
        return self.image
