"""What our convention does to rows before and after the passes: alpha, linear light and no-data."""

import math
from dataclasses import replace

from ...._core import dtypes
from ...._tables.filters import radius_of
from ....plan import Alpha, Light, NoData, Resample
from ..request import Request

# Minimax fits to the sRGB curve above its knee, each within 0.01 of an 8-bit level.
_DECODE_8_BIT = (-2.1461527e-16, 2.2333654e-13, -1.0693125e-10, 4.387619e-08, 7.818126e-06, 1.3148505e-4, 9.000803e-4)
_ENCODE_8_BIT = (-954.69226, 4392.717, -8546.724, 9194.18, -6031.0386, 2545.8442, -758.7327, 424.90408, -11.467346)
_WEIGHT_NOISE, _MIN_WEIGHT = 1e-6, 1e-30
# The absolute weights of a cubic add up to at most this on one axis. The longer filters reach 1.4 to 1.7.
_CUBIC_ABSOLUTE_SUM = 1.25


def with_all(plan: Resample, request: Request) -> Resample:
    """`plan`, with the stages that the request asks for."""
    if request.alpha == "straight":
        # A reciprocal is quicker, and its second rounding is far too small to show in 8 bits.
        plan.alpha = Alpha(min_alpha(request.dtype), by_reciprocal=_is_8_bit(request))
        plan.channel_axis = request.channel_axis
    if request.linear_light:
        plan.light = _light(request)
    return with_nodata(plan, request)


def with_nodata(plan: Resample, request: Request) -> Resample:
    if request.nodata is not None:
        types, count = (request.source_dtype, request.dtype), len(request.changed_axes())
        plan.nodata = nodata_stage(request.nodata, request.min_valid, *types, request.method, count)
    return plan


def nodata_stage(value: float, min_valid: float, source: str, dtype: str, method: str, axes: int) -> NoData:
    """Raises `min_valid` to a bound on the sum of an output's negative weights, but not past its default.

    They can cancel the valid weight, and dividing by what is left would throw a result far from every sample.
    """
    negative = min((_CUBIC_ABSOLUTE_SUM**axes - 1) / 2, 0.5) if method == "cubic" else 0.5 * (radius_of(method) > 1)
    nodata = _exact_nodata(value, source, dtype)
    nodata.least = max(max(min_valid, negative) - _WEIGHT_NOISE, _MIN_WEIGHT)
    return nodata


def needs_float64(request: Request) -> bool:
    """Whether a stage would amplify float32's rounding errors past the promises."""
    # Near black, the sRGB curve multiplies errors by 13.
    if request.linear_light:
        return not _is_8_bit(request)
    # Negative weights can cancel nearly all of the alpha, and a flat colour is then divided by what is left.
    rings = radius_of(request.method) > 1
    return request.alpha == "straight" and rings and request.dtype in ("uint16", "int16")


def _is_8_bit(request: Request) -> bool:
    return request.source_dtype == request.dtype == "uint8"


def min_alpha(dtype: str) -> float:
    """The largest alpha that is stored as zero."""
    if dtype in dtypes.INTEGERS:
        return 0.5
    return dtypes.next_after(0.0, 1.0, dtype) / 2


def _light(request: Request) -> Light:
    if request.alpha == "premultiplied":
        raise ValueError("linear_light=True needs colours that are not yet multiplied: use alpha='straight'")
    if request.nodata is not None:
        raise ValueError(f"linear_light=True cannot be used with nodata={request.nodata!r}: drop one of them")
    full = dtypes.INTEGERS.get(request.source_dtype, (0, 1))[1]
    curves = (_DECODE_8_BIT, _ENCODE_8_BIT) if _is_8_bit(request) else ()
    return Light(float(full), request.alpha is not None, *curves)


def _exact_nodata(given: float, source: str, dtype: str) -> NoData:
    """Passes compare with the value as the source stores it, but missing outputs get the exact value given."""
    value = float(given)
    if source in dtypes.FLOATS and math.isfinite(value):
        value = dtypes.stored(value, source)
    exact = int(given) if dtype in ("int64", "uint64") else float(given)
    is_changed = dtype in ("int64", "uint64", "float64") and math.isfinite(value) and exact != value
    integer = int(given) if source in ("int64", "uint64") and abs(value) >= 2**53 else None
    return replace(_nodata(value, dtype), exact=exact if is_changed else None, integer=integer)


def _nodata(value: float, dtype: str) -> NoData:
    if not math.isfinite(value):
        return NoData(value, math.nan, math.nan, value, value)
    if dtype in dtypes.INTEGERS:
        minimum, maximum = map(float, dtypes.INTEGERS[dtype])
        step = max(1.0, math.ulp(value))
        below, above = value - step, value + step
        low = -math.inf if value == minimum else value - 0.5
        high = math.inf if value == maximum else value + 0.5
        return NoData(value, low, high, above if value == minimum else below, below if value == maximum else above)
    held = dtypes.stored(value, dtype)
    below, above = (dtypes.next_after(held, direction, dtype) for direction in (-math.inf, math.inf))
    below, above = below if math.isfinite(below) else above, above if math.isfinite(above) else below
    low, high = sorted((held + (below - held) / 2, held + (above - held) / 2))
    return NoData(value, min(low, held), max(high, held), below, above)
