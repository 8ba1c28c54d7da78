"""`identify`, which finds the resize that made a given result."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .._ops.axes import MAX_CHANNELS, is_ambiguous
from .._ops.resize import conventions
from .._ops.resize.request import Convention
from .resize import resize

# Typical scale factors have up to three decimals, or are thirds.
_SCALE_DENOMINATORS = (1, 2, 4, 10, 3, 20, 100, 1000)


@dataclass(frozen=True, slots=True)
class Match:
    """``resize(source, size, **options)``, and its absolute differences from the result."""

    max_error: float
    mean_error: float
    options: dict[str, Any]


def identify(source: Any, result: Any) -> list[Match]:
    """Find the resize that turned `source` into `result`, by trying every convention, method and flag.

    Parameters
    ----------
    source, result
        Two arrays, CPU tensors or Pillow images with the same layout, such as HW, HWC or NCHW.

    Returns
    -------
    The calls, best first. Each has ``.max_error``, ``.mean_error`` and ``.options``, with which
    ``resize(source, size, **options)`` repeats it. Exact matches lead, and the rest follow by mean
    error, which a few changed pixels disturb less than the largest. Libraries that agree tie.

    Examples
    --------
    >>> import numpy as np, fastresample as fr
    >>> x = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
    >>> best = fr.identify(x, fr.resize(x, (17, 23), "lanczos4", like="opencv"))[0]
    >>> best.max_error, best.options
    (0.0, {'method': 'lanczos4', 'like': 'opencv'})
    """
    (given, given_type), (wanted, wanted_type) = _values(source, "source"), _values(result, "result")
    axes, channels = _resized_axes(given.shape, wanted.shape)
    lengths = [(given.shape[axis], wanted.shape[axis]) for axis in axes]
    size = [m for _, m in lengths]
    common: dict[str, Any] = {}
    if (
        axes != tuple(range(len(axes)))
        or given.ndim > len(axes) + 1
        or given.shape[0] <= MAX_CHANNELS
        or is_ambiguous(given.shape, None)
    ):
        common["axes"] = axes
    if wanted_type != given_type:
        common["dtype"] = getattr(result, "dtype", wanted_type)
    wanted = wanted.astype(wanted.dtype if wanted.dtype.kind == "u" else np.result_type(wanted, np.float64))

    matches, refusals = [], []
    for like, convention in conventions.BY_NAME.items():
        for method in convention.methods:
            seen = set()
            for flags in _flags(convention, lengths, channels):
                options = {"method": method, "like": like, **flags, **common}
                try:
                    made, _ = _values(resize(source, size, **options), "source")
                except (TypeError, ValueError) as refusal:
                    # Each library lacks some combinations of type, method and flag.
                    refusals.append(refusal)
                    continue
                errors = _errors(made, wanted)
                # A flag that changes nothing would only repeat the simpler call.
                if errors not in seen:
                    seen.add(errors)
                    matches.append(Match(*errors, options))
    if not matches:
        raise refusals[0]
    return sorted(matches, key=lambda match: (match.mean_error, match.max_error, len(match.options)))


def _values(x: Any, name: str) -> tuple[NDArray[Any], str]:
    """The numbers in `x`, and the name of their type."""
    array = _arrays.wrap(x)
    values = array.view(None)
    if not isinstance(values, np.ndarray):
        raise TypeError(f"{name} is on {array.device}: move it to the CPU")
    if values.size == 0 or values.ndim == 0:
        raise ValueError(f"{name} has shape {values.shape}: give an array or an image with something in it")
    if array.dtype == "bfloat16":
        values = (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return values, array.dtype


def _resized_axes(before: tuple[int, ...], after: tuple[int, ...]) -> tuple[tuple[int, ...], int]:
    """The axes that were resized, and the channel count. One side of an image may have kept its length."""
    rank = len(before)
    if rank != len(after):
        raise ValueError(f"source has shape {before} and result {after}: give both the same axes, in the same order")
    changed = tuple(axis for axis in range(rank) if before[axis] != after[axis])
    if rank <= 2:
        return tuple(range(rank)), 1
    planar, interleaved = (rank - 2, rank - 1), (rank - 3, rank - 2)
    ends_in_channels = before[-1] <= MAX_CHANNELS
    if ends_in_channels and after[-1] <= MAX_CHANNELS and rank - 1 in changed:
        raise ValueError(f"source has {before[-1]} channels and result has {after[-1]}: convert one to the other's")
    for axes in (interleaved, planar) if ends_in_channels else (planar, interleaved):
        if set(changed) <= set(axes):
            return axes, before[-1] if axes == interleaved else before[-3]
    return changed, 1


def _flags(convention: Convention, lengths: list[tuple[int, int]], channels: int) -> Iterator[dict[str, Any]]:
    """Every combination of the convention's flags, the shortest first."""
    flags: dict[str, Any] = {"antialias": not convention.antialias, "align_corners": True, "linear_light": True}
    if channels in (2, 4):
        flags["alpha"] = "straight"
    choices = [(name, value) for name, value in flags.items() if name in convention.options]
    if channels in (2, 4):
        # A Pillow image is weighted by its alpha unless this option says otherwise.
        choices.append(("alpha", "premultiplied"))
    if "size and scale" in convention.options and (scale := _simplest_scale(convention, lengths)):
        choices.append(("scale", scale))
    for count in range(len(choices) + 1):
        for chosen in itertools.combinations(choices, count):
            if len(dict(chosen)) == count:
                yield dict(chosen)


def _simplest_scale(convention: Convention, lengths: list[tuple[int, int]]) -> float | None:
    """The simplest factor that gives these lengths. Some libraries take their coordinates from the factor."""
    n, m = max(lengths)
    for denominator in _SCALE_DENOMINATORS:
        below = m * denominator // n
        for scale in (below / denominator, (below + 1) / denominator):
            if scale > 0 and all(convention.scaled_length(before, scale) == after for before, after in lengths):
                return scale
    return None


def _errors(made: NDArray[Any], wanted: NDArray[Any]) -> tuple[float, float]:
    """The largest and the mean difference. A NaN equals a NaN, and is infinitely far from a number."""
    if wanted.dtype.kind == "u":
        # Staying in the pixel type is several times quicker on a photo.
        made = np.ascontiguousarray(made)
        differences = np.maximum(made, wanted) - np.minimum(made, wanted)
    else:
        with np.errstate(invalid="ignore"):
            differences = np.abs(made - wanted)
    if np.isnan(differences.max()):
        agree = (made == wanted) | (np.isnan(made) & np.isnan(wanted))
        differences = np.where(agree, 0, np.where(np.isnan(differences), np.inf, differences))
    return float(differences.max()), float(differences.mean())
