# cython: annotation_typing=False, auto_pickle=True
"""The backend contract: what a backend receives, and the arithmetic that it must follow.

A plan says everything about a result and nothing about memory layout. Two backends that follow
the docstrings here give the same bytes. Element types are named by strings, as NumPy names them,
plus ``"bfloat16"``.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "API_VERSION",
    "Alpha",
    "Argmax",
    "Backend",
    "Data",
    "DeviceArray",
    "DeviceFilter",
    "Fir",
    "Job",
    "Light",
    "NoData",
    "Pass",
    "Plan",
    "Resample",
    "Select",
    "Taps",
    "Vote",
    "Warp",
    "WarpedAxis",
]

API_VERSION = 1


@dataclass(slots=True, eq=False)
class Taps:
    """Output ``i`` weighs samples ``first[i] + k`` by ``weights[i, k]``, for ``k < count[i]``.

    All three arrays are C-contiguous. A count may be zero. Weights past it are zero, but see `Pass`.
    """

    first: NDArray[np.int32]
    count: NDArray[np.int32]
    weights: NDArray[Any]


@dataclass(eq=False)
class Pass:
    """One axis resampled by a tap table, and stored as the type `result`.

    **Fixed point** (int32 weights; `result` is uint8, int16 or int32). The sum is exact, except
    that it wraps at 32 bits when the samples are int32::

        saturate((sum((weight * sample) >> product_shift) + bias) >> shift)

    **Floating point** (weights of the plan's working type). A sum starts at +0.0 and takes the
    nonzero weights in order; a zero weight's sample is never used. With `block`, each run of that
    many nonzero weights is summed by itself, and the runs are then added in order. A `result`
    other than the working type means that sums are rounded to it, by the plan's rule.

    With `repeats_last`, every output has a tap for each column of the weights, and those past its
    count weigh its last sample again. That is how two products of an edge sample round separately.
    """

    axis: int
    taps: Taps
    result: str
    shift: int = 0
    bias: int = 0
    product_shift: int = 0
    block: int = 0
    repeats_last: bool = False


@dataclass(slots=True, eq=False)
class Alpha:
    """The last entry of the channel axis is alpha, ``a``, which weighs each colour ``c``.

    In floating point, ``c`` becomes ``c * a`` (0 where ``a == 0``) before the passes, and
    afterwards ``c / a`` where ``a > least``, else 0. With `by_reciprocal` it is ``c * r`` instead,
    where ``r`` is ``1 / a`` or that 0.

    In fixed point, ``c`` becomes ``(t + (t >> 8)) >> 8`` with ``t = c * a + 128``, and afterwards
    ``min(255 * c // a, 255)``, or stays as it is where ``a == 0``.
    """

    least: float = 0.0
    by_reciprocal: bool = False


@dataclass(slots=True, eq=False)
class Light:
    """Colours are sRGB values from 0 to `full`, and the passes run on light from 0 to 1.

    With `opacity`, the last channel is left alone. The curve is straight for every value up to
    its knee, negative ones too. Without coefficients, it is evaluated to the working precision by
    any means. With them, ``P`` is Horner's rule by fused multiply-adds, highest power first, and
    every constant is first rounded to float32::

        light = v * (1 / (12.92 * full)) if v <= 0.04045 * full else P_decode(v)
        v = light * (12.92 * full) if light <= 0.0031308 else P_encode(sqrt(min(light, 1)))
    """

    full: float
    opacity: bool = False
    decode: tuple[float, ...] = ()
    encode: tuple[float, ...] = ()


@dataclass(slots=True, eq=False)
class NoData:
    """Samples equal to `value` (any NaN, if it is NaN) are missing.

    The passes run twice: on the samples, with 0 for missing ones, and on 1 for valid and 0 for
    missing. An output is ``v = sum / weight`` where ``weight >= least``, else `value`. A valid
    ``v`` in ``[low, high]`` would be stored as `value`, so it becomes `below` if ``v < value``, else
    `above`. All of this is in the working type.

    `exact` is set if the result has an 8-byte type, and is to hold a number other than `value` where
    it is missing. Only a backend with the feature ``"exact_nodata"`` gets such a plan, and only one
    with ``"min_valid"`` gets another `least` than the default.

    `integer` is set if the source has 8-byte integers, of which several convert to `value`. Only samples
    that equal `integer` are missing then, and the others are read as the next float64 towards zero.
    """

    value: float
    low: float
    high: float
    below: float
    above: float
    exact: float | None = None
    least: float = 0.5 - 1e-6
    integer: int | None = None


@dataclass(eq=False)
class Resample:
    """Separable resampling: read, run `passes` in order (there may be none), and write.

    Reading converts to `working`, then applies `light`, and then `alpha` or `nodata`. Writing
    undoes them in reverse, multiplies by each of `factors` in turn, converts to `dtype`, and
    applies `lookup`.

    Attributes
    ----------
    working
        ``"float32"``, ``"float64"``, or ``"uint8"`` for fixed point. Fixed point reads uint8, or
        int8 plus 128, which writing takes off again. Its last pass gives uint8, or int32 that is
        converted to float32 for `factors`.
    summation
        How float passes add. ``"fused"``: one fused multiply-add for each tap. ``"plain"``:
        the product and the sum round separately. ``"joint"``: two passes form one plain sum of
        ``(w0 * w1) * sample``, with the first pass's taps in the outer loop.
    rounding
        How floats become integers: ``"even"``; ``"away"``, ``trunc(v + copysign(0.5, v))``; ``"up"``,
        ``floor(v + 0.5)``; or ``"zero"``. NaN becomes 0. Float types round to nearest even,
        and the half types do so from float32.
    saturate
        If false, a value outside an integer type's range becomes the type's minimum.
    channel_axis
        Set when `alpha`, `lookup` or ``light.opacity`` is. No pass runs along it.
    lookup
        Shape ``(channels, 256)``, with `dtype` uint8. The target gets ``lookup[channel, value]``,
        and has the table's item size.
    """

    source_shape: tuple[int, ...]
    shape: tuple[int, ...]
    source_dtype: str
    dtype: str
    working: str
    passes: tuple[Pass, ...]
    summation: Literal["fused", "plain", "joint"] = "fused"
    rounding: Literal["even", "away", "up", "zero"] = "even"
    saturate: bool = True
    factors: tuple[float, ...] = ()
    channel_axis: int | None = None
    alpha: Alpha | None = None
    light: Light | None = None
    nodata: NoData | None = None
    lookup: NDArray[Any] | None = None


@dataclass(eq=False)
class Select:
    """Copy items unchanged. On each axis in `indices`, output ``i`` is ``indices[axis][i]``."""

    source_shape: tuple[int, ...]
    shape: tuple[int, ...]
    item_size: int
    indices: dict[int, NDArray[np.int32]]


@dataclass(slots=True, eq=False)
class Vote:
    """Each output is one of the integer ids under its taps. Only a backend with the feature ``"vote"`` gets one.

    A tap's weight is the product of its weights in the `passes`, which are float64 and not negative. An id's weight is
    the sum over its taps. Of the ids that weigh more than the largest sum minus `tie`, the smallest wins. The sums may
    be in any order, and may be float32 if `tie` is 1e-6 or more.
    """

    source_shape: tuple[int, ...]
    shape: tuple[int, ...]
    dtype: str
    passes: tuple[Pass, ...]
    tie: float


@dataclass(slots=True, eq=False)
class Argmax:
    """The index along `axis` of the largest result of `scores`: the first, and a NaN counts as largest.

    The target has the integer type `dtype`, and a length of 1 on `axis`. `scores` has at most three passes, none of
    them on `axis`, and no channel axis. Only a backend with the feature ``"argmax"`` gets one.
    """

    source_shape: tuple[int, ...]
    shape: tuple[int, ...]
    dtype: str
    axis: int
    scores: Resample


@dataclass(slots=True, eq=False)
class WarpedAxis:
    """One warped axis. Its `border` surrounds `n` samples, of which the first is at position `low`.

    The source array holds those from `first_held` on, which are all that a tap needs. The target holds the outputs
    from `start` on, of `m` in all. With a `border` of None, taps outside are dropped and the rest renormalised, and a
    position over half a sample outside gets the fill.

    If `normalised` is ``(scale, shift)``, an item ``p`` of the positions stands for ``(p + 1) * scale + shift``,
    computed in its own type.
    """

    axis: int
    low: int
    n: int
    border: str | None
    first_held: int
    start: int
    m: int = 0
    normalised: tuple[float, float] | None = None


@dataclass(slots=True, eq=False)
class Warp:
    """Each output samples the source at a position. Only a backend with the feature ``"warp"`` gets one.

    Its job is called as ``job(source, target, threads, map)``. Positions may be off by 1e-6, weights from uint8 to
    uint8 by 2**-15, and the order of the sums is free. A zero weight's sample is never used.

    Only a backend with the feature ``"full_warp"`` gets a plan that sets a field from `max_steps` on, or has a border
    of None, normalised positions, or ``beyond="half"``.

    Attributes
    ----------
    working
        The type of the sums, or None to copy items of any type.
    map
        ``"affine"`` or ``"perspective"``: the operand is a square float64 NumPy matrix, which takes an output's indices
        and a 1 to its position and a divisor. With `has_horizon`, a divisor that is not positive means a position
        infinitely far out. ``"float32"`` or ``"float64"``: it is an array of that type on the device, with a position
        for each output that the target holds. A position that is NaN gets the fill, and so does one past 2**39, unless
        its border is ``"edge"``.
    filter, taps
        ``"b-spline"`` of degree ``taps - 1``; ``"cubic"``, which is Keys' with A = `sharpness`; or ``"lanczos"``,
        normalised. The taps are the samples nearest to the position, with a tie going to the later.
    fill
        A native item of the source's type for each channel.
    beyond
        A position gets the fill if it is past the outer samples by 1e-9 (``"fill"``) or half a sample (``"half"``).
    rounding
        ``"even"`` or ``"away"``, as for `Resample`. Integers saturate.
    max_steps
        If these are over 1, the filter is widened to the footprint F. A tap at the distance d weighs the product of the
        filter at the entries of ``inverse(F) @ d``, and the weights are normalised. With J the Jacobian, whose columns
        are first shortened to ``max_steps[0]`` for an affine matrix and to ``max_steps[1]`` for any other map::

            w[i] = max(1, 1 / norm(inverse(J)[:, i]))
            left[j] = max(0, 1 - norm(inverse(J)[j] * w) ** 2)
            F = sqrtm(diag(1 if is_blurred else w ** 2) + J @ diag(left) @ J.T)

        A ``w ** 2`` within 2e-5 of 1 is 1, and a smaller `left` is 0. The Jacobian of an array takes the shorter of the
        steps to an output's two neighbours, which the array then holds too, wherever the whole result has them.
    stack_axis
        If set, an operand with one more axis has a map for each entry of this axis. The source's length on it may be 1.
    is_displaced
        A second operand is a float32 or float64 field on the device, of shape ``(*lengths, len(axes))``. It is
        interpolated linearly, with its corners on those of the whole result, and added to the matrix's positions.
    nodata, skips_samples
        As for `Resample`. Taps past a constant border are missing too. Without `skips_samples`, only those are.
    mode
        ``"sum"``; ``"vote"``, as `Vote` with a `tie` of 1e-6; ``"transposed"``, the adjoint of the sum, whose source is
        shaped as the sum's result and whose target has the working type; or ``"position_gradient"``. That has one more
        operand: the gradient of the sum's result, in the working type, without the plan's first axis. Along that axis
        the target gets the gradient of each coordinate, summed over the axes where its length is 1.
    """

    source_shape: tuple[int, ...]
    shape: tuple[int, ...]
    source_dtype: str
    dtype: str
    working: str | None
    axes: tuple[WarpedAxis, ...]
    map: str
    filter: str
    taps: int
    fill: bytes
    channel_axis: int | None = None
    alpha: Alpha | None = None
    sharpness: float = 0.0
    beyond: str | None = None
    has_horizon: bool = True
    rounding: str = "even"
    max_steps: tuple[float, float] = (1.0, 1.0)
    is_blurred: bool = False
    stack_axis: int | None = None
    is_displaced: bool = False
    nodata: NoData | None = None
    skips_samples: bool = False
    mode: str = "sum"


@dataclass(slots=True, eq=False)
class DeviceFilter:
    """A filter that stays on the device, where its taps may change between calls.

    Only a backend with the feature ``"device_filters"`` gets one. Its job is then called as
    ``job(source, target, threads, *addresses)``, with an address for each of the plan's filters
    (0 for a NumPy array). The first tap lies `offset` bytes past that. Each is multiplied by
    `gain` in float64, and then rounded to the type of the sums.
    """

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    dtype: str
    gain: float


@dataclass(slots=True, eq=False)
class Fir:
    """upfirdn2d on `axes`, as a correlation. Per axis, with ``t = i * down + k - before``::

        output[i] = sum(f[k] * source[t // up] for each k with t % up == 0 and t // up in range)

    `filters` holds one 2-D filter, or a 1-D filter for each axis, with any gain multiplied in.
    They and the sums are float64 if `dtype` is, else float32. The order of the sums is free.
    """

    source_shape: tuple[int, ...]
    shape: tuple[int, ...]
    dtype: str
    axes: tuple[int, int]
    #: These are NumPy arrays, or `DeviceFilter`s for a backend that asks for them.
    filters: tuple[Any, ...]
    up: tuple[int, int]
    down: tuple[int, int]
    before: tuple[int, int]


@dataclass(slots=True, eq=False)
class DeviceArray:
    """Memory on an accelerator. Strides are in bytes; `stream` is the caller's current one."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int
    ordinal: int
    stream: int


Plan: TypeAlias = Resample | Select | Fir | Vote | Argmax | Warp

#: On the CPU, a NumPy array in either byte order. bfloat16 may arrive as any 2-byte type.
Data: TypeAlias = NDArray[Any] | DeviceArray

#: Called as ``job(source, target, threads)``, from any thread. `threads` may be None.
Job: TypeAlias = Callable[..., None]


class Backend(Protocol):
    """What an entry point in the group ``fastresample.backends`` names. A module will do.

    It may also have ``features``, a set that names what it can do beyond this contract.
    """

    #: The `API_VERSION` that the backend was written for.
    api_version: int

    #: Where its arrays live: ``"cpu"``, ``"cuda"``, ...
    device: str

    def unavailable(self) -> str | None:
        """Why the backend cannot run here, or None if it can."""

    def prepare(self, plan: Plan, source: Any, target: Any) -> Job:
        """A job for `plan`, which is kept and reused for arrays that are laid out like these.

        The plan has been checked against both arrays, which are not empty and do not overlap.
        The job must not keep them. It may have an ``nbytes``, which counts against the cache.
        """
