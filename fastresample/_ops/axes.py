# cython: annotation_typing=False
"""Decides which axes of an array a call resamples."""

from __future__ import annotations

import enum
import operator
from typing import Any

# Layouts are cached here once they have been parsed.
_LAYOUTS: dict[str, tuple[tuple[int, ...], int]] = {}
# This maps OME's letters for the resized axes to ours.
_FROM_OME = str.maketrans("ZYX", "DHW")
# Making one of these would add half a microsecond to each new shape.
_LEADING = [tuple(range(count)) for count in range(65)]
# A last axis of up to MAX_CHANNELS is clearly channels. One longer than _MAX_BANDS is unlikely to be.
MAX_CHANNELS, _MAX_BANDS = 4, 32
# A 2-D array looks like a recording if it has at most _MAX_TRACKS tracks and is this many times as long.
_MAX_TRACKS, _MIN_SIGNAL_RATIO = 8, 64


class Default(enum.Enum):
    #: This acts like None, but is never refused as ambiguous: a saved torch program was checked when it was traced.
    LEADING = enum.auto()


def resized_axes(
    axes: Any, shape: tuple[int, ...], count: int | None, given: str, keeps_size: bool = False
) -> tuple[tuple[int, ...], int | None]:
    """The axes to resize, in the caller's order, and the channel axis if there is one.

    Only the rank of `shape` matters. `count` is how many values the caller gave, or None for one value that serves
    every axis. `given` starts an error message about them, such as "size has {} lengths". A call that names no
    axes is refused if it `is_ambiguous`.
    """
    channel_axis = -1
    if isinstance(axes, str):
        resized, channel_axis = _from_layout(axes, shape)
    elif axes is None or axes is Default.LEADING:
        resized = _default(shape, min(len(shape), 2) if count is None else count, given)
        if axes is None and is_ambiguous(shape, count, keeps_size):
            raise _ambiguity_error(shape, count)
    else:
        resized = _from_numbers(axes, shape)
    if count is not None and count != len(resized):
        raise ValueError(f"{given.format(count)} but axes={axes!r} names {len(resized)} axes: give one for each")
    if channel_axis >= 0:
        return resized, channel_axis
    for axis in range(len(shape) - 1, -1, -1):
        if axis not in resized:
            return resized, axis
    return resized, None


def _default(shape: tuple[int, ...], count: int, given: str) -> tuple[int, ...]:
    if not 1 <= count <= len(shape):
        raise ValueError(f"{given.format(count)} but x has shape {shape}: give one for each of the axes to resize")
    if len(shape) > count + 1:
        example = {(4, 2): '"NCHW"', (5, 3): '"NCDHW"'}.get((len(shape), count), tuple(range(-count, 0)))
        advice = "give (height, width) for an image, or " * (count == 1) + f"name the axes, such as axes={example}"
        raise ValueError(f"{given.format(count)} but x has shape {shape}: {advice}")
    return _LEADING[count]


def is_ambiguous(shape: tuple[int, ...], count: int | None, keeps_size: bool = False) -> bool:
    """Whether the leading axes may not be the ones meant, given `count` lengths, or None for a lone factor.

    A call that `keeps_size` gives no lengths that hint at the intended axes, so it is judged more strictly.
    """
    if count is None and len(shape) == 2:
        return min(shape) <= _MAX_TRACKS and max(shape) >= _MIN_SIGNAL_RATIO * min(shape)
    if len(shape) != 3 or (count is not None and count != 2) or shape[2] <= MAX_CHANNELS:
        return False
    is_stack = shape[0] <= MAX_CHANNELS or shape[0] < min(shape[1:])
    return count is None or is_stack or (keeps_size and shape[2] > _MAX_BANDS)


def _ambiguity_error(shape: tuple[int, ...], count: int | None) -> ValueError:
    if len(shape) == 2:
        return ValueError(
            f"x has shape {shape}, which may be a signal with channels: say axes={int(shape[1] > shape[0])} if it is, "
            'or axes="HW" to scale both axes'
        )
    volume = ', axes="DHW" to scale a volume' * (count is None)
    return ValueError(
        f'x has shape {shape}, which may be channels-first or a stack: say axes="CHW" if it is{volume}, '
        'or axes="HWC" if its last axis is channels'
    )


def _from_layout(layout: str, shape: tuple[int, ...]) -> tuple[tuple[int, ...], int]:
    """The resized axes, and the channel axis or -1."""
    if layout not in _LAYOUTS:
        letters = layout.upper().translate(_FROM_OME)
        if len(set(letters).intersection("NTCDHW")) != len(layout) or not letters.strip("NTC"):
            raise ValueError(
                f"axes={layout!r} is not a layout: use N, T, C, D or Z, H or Y, and W or X once at most, "
                'with one of the last three, as in "NCHW" or "TCZYX"'
            )
        _LAYOUTS[layout] = tuple([axis for axis, letter in enumerate(letters) if letter in "DHW"]), letters.find("C")
    if len(layout) != len(shape):
        raise ValueError(f"axes={layout!r} has {len(layout)} letters but x has shape {shape}: give one for each axis")
    return _LAYOUTS[layout]


def _from_numbers(axes: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    try:
        numbers = [operator.index(axis) for axis in (axes if isinstance(axes, tuple) else (axes,))]
    except TypeError:
        raise TypeError(f'axes={axes!r} must be integers, or a layout such as "NCHW"') from None
    rank = len(shape)
    if not numbers or min(numbers) < -rank or max(numbers) >= rank:
        raise ValueError(f"axes={axes!r} does not fit x of shape {shape}: use axes from {-rank} to {rank - 1}")
    resized = tuple([axis % rank for axis in numbers])
    if len(set(resized)) != len(resized):
        raise ValueError(f"axes={axes!r} repeats an axis: name each once")
    return resized
