"""Decides how a stack of boxes or maps meets the axes of its source."""

from typing import Any

from .._core.operation import Stack
from .axes import MAX_CHANNELS, Default, is_ambiguous, resized_axes

# An (N, H, W) batch whose width could be channels has at most this height. Anything taller is one (H, W, C) image.
_MAX_TINY_SIDE = 16
COUPLED_ENTRIES = "the first axis is channels, which fill or alpha ties together: give x[None]"


def stack_of(count: int, shape: tuple[int, ...], axes: Any, rank: int, what: str, keeps_size: bool = False) -> Stack:
    """The stack of `count` of `what`, each of which resamples `rank` axes."""
    if axes in (None, Default.LEADING) and len(shape) == rank + 2:
        if axes is None and is_ambiguous(shape[1:], rank, keeps_size):
            raise ValueError(f'x has shape {shape}, which may be channels-first: say axes="NCHW" or "NHWC"')
        axes = tuple(range(1, rank + 1))
    elif axes in (None, Default.LEADING) and len(shape) == rank + 1 and shape[0] in (1, count):
        is_batch = shape[-1] > MAX_CHANNELS or shape[-2] <= _MAX_TINY_SIDE
        axes = tuple(range(1, rank + 1)) if is_batch else axes
    if 0 in resized_axes(axes, shape, rank, f"each of the {what} has {{}} axes", keeps_size)[0]:
        return Stack("added", axes)
    if shape[0] not in (1, count):
        raise ValueError(
            f"x has shape {shape}, but its first axis must have length 1 or the number of {what}, {count}: "
            "if x is one image, give x[None]"
        )
    return Stack("own" if shape[0] == count else "shared", axes)
