"""A backend that runs plans in NumPy, slowly, exactly as `fastresample.plan` words them."""

import ml_dtypes
import numpy as np

from fastresample.plan import Argmax, Fir, Select, Vote

api_version = 1
device = "cpu"


def unavailable():
    return None


def prepare(plan, source, target):
    def job(source, target, threads):
        with np.errstate(all="ignore"):
            if isinstance(plan, Select):
                target[...] = select(plan, source)
            elif isinstance(plan, Vote):
                target[...] = vote(plan, source)
            elif isinstance(plan, Argmax):
                scores = resample(plan.scores, typed(source, plan.scores.source_dtype))
                target[...] = scores.astype(float).argmax(plan.axis, keepdims=True)
            elif isinstance(plan, Fir):
                typed(target, plan.dtype)[...] = fir(plan, typed(source, plan.dtype))
            else:
                result = resample(plan, typed(source, plan.source_dtype))
                typed(target, result.dtype.name)[...] = result

    return job


def typed(array, name):
    return array.view(ml_dtypes.bfloat16) if name == "bfloat16" else array


def along(values, axis, rank):
    return values.reshape([-1 if k == axis else 1 for k in range(rank)])


def select(plan, x):
    for axis, index in plan.indices.items():
        x = x.take(index, axis)
    return x


def vote(plan, x):
    ids, weights = np.unique(x), []
    for one in ids:
        share = (x == one).astype(float)
        for step in plan.passes:
            places = np.minimum(
                step.taps.first[:, None] + np.arange(step.taps.weights.shape[1]), x.shape[step.axis] - 1
            )
            share = np.moveaxis(
                (np.moveaxis(share, step.axis, -1)[..., places] * step.taps.weights).sum(-1), -1, step.axis
            )
        weights.append(share)
    return ids[(weights > np.max(weights, 0) - plan.tie).argmax(0)]


def fir(plan, x):
    f = plan.filters[0] if len(plan.filters) == 1 else np.outer(*[f.astype(float) for f in plan.filters])
    x = np.moveaxis(x.astype(float), plan.axes, (-2, -1))
    total = np.zeros((*x.shape[:-2], *[plan.shape[axis] for axis in plan.axes]))
    for taps in np.ndindex(f.shape):
        outputs, inputs = [], []
        for k in range(2):
            t = np.arange(total.shape[k - 2]) * plan.down[k] + taps[k] - plan.before[k]
            used = (t % plan.up[k] == 0) & (t >= 0) & (t // plan.up[k] < x.shape[k - 2])
            outputs.append(np.flatnonzero(used))
            inputs.append(t[used] // plan.up[k])
        total[..., outputs[0][:, None], outputs[1]] += f[taps] * x[..., inputs[0][:, None], inputs[1]]
    return np.moveaxis(total, (-2, -1), plan.axes)


def fma(a, b, c):
    """Exact for float32, by rounding to odd in float64. float64 goes through long double."""
    if c.dtype == np.float64:
        return (a.astype(np.longdouble) * b + c).astype(np.float64)
    product, c = a.astype(float) * b, c.astype(float)
    total = product + c
    virtual = total - product
    error = (product - (total - virtual)) + (c - virtual)
    inexact_and_even = np.isfinite(total) & (error != 0) & (total.view(np.int64) % 2 == 0)
    return np.where(inexact_and_even, np.nextafter(total, np.copysign(np.inf, error)), total).astype(np.float32)


def taps_of(step, x):
    """Each tap's weights and samples, for all outputs at once."""
    for k in range(step.taps.weights.shape[1]):
        index = np.maximum(step.taps.first + np.minimum(k, step.taps.count - 1), 0)
        yield along(step.taps.weights[:, k], step.axis, x.ndim), x.take(index, step.axis)


def fixed_pass(step, x):
    total = step.bias + sum((w.astype(np.int64) * samples) >> step.product_shift for w, samples in taps_of(step, x))
    if x.dtype == np.int32:
        total = total.astype(np.int32)
    limits = np.iinfo(step.result)
    return np.clip(total >> step.shift, limits.min, limits.max).astype(step.result)


def float_pass(plan, step, x):
    total = run = np.zeros((), x.dtype)
    seen = 0
    for w, samples in taps_of(step, x):
        added = fma(w, samples, run) if plan.summation == "fused" else w * samples + run
        run, seen = np.where(w != 0, added, run), seen + (w != 0)
        if step.block:
            full = (w != 0) & (seen % step.block == 0)
            total, run = np.where(full, total + run, total), np.where(full, x.dtype.type(0), run)
    return convert(plan, total + run if step.block else run, step.result).astype(x.dtype)


def joint_passes(plan, x):
    total = np.zeros((), x.dtype)
    for w0, rows in taps_of(plan.passes[0], x):
        for w1, samples in taps_of(plan.passes[1], rows):
            total = np.where((w0 != 0) & (w1 != 0), (w0 * w1) * samples + total, total)
    return total


def convert(plan, x, dtype):
    if np.dtype(dtype).kind not in "iu":
        return x.astype(dtype)
    half = x.dtype.type(0.5)
    rounded = {"even": np.rint(x), "away": np.trunc(x + np.copysign(half, x)), "up": np.floor(x + half)}
    x = np.nan_to_num(rounded.get(plan.rounding, np.trunc(x)).astype(float), nan=0)
    limits = np.iinfo(dtype)
    above, below = x >= limits.max + 1, x < limits.min
    result = np.where(above | below, 0, x).astype(dtype)
    result[above], result[below] = limits.max if plan.saturate else limits.min, limits.min
    return result


def polynomial(coefficients, x):
    total = np.zeros_like(x)
    for coefficient in coefficients:
        total = fma(total, x, np.asarray(coefficient, x.dtype))
    return total


def decode(light, v):
    curve = polynomial(light.decode, v) if light.decode else ((v / light.full + 0.055) / 1.055) ** 2.4
    return np.where(v <= 0.04045 * light.full, v * (1 / (12.92 * light.full)), curve)


def encode(light, v):
    exact = (1.055 * v ** (1 / 2.4) - 0.055) * light.full
    curve = polynomial(light.encode, np.sqrt(np.minimum(v, 1))) if light.encode else exact
    return np.where(v <= 0.0031308, v * (12.92 * light.full), curve)


def on_colours(plan, x, function):
    colours, opacity = np.split(x, [-1], plan.channel_axis)
    return np.concatenate([function(colours, opacity).astype(x.dtype), opacity], plan.channel_axis)


def on_light(plan, x, curve):
    if plan.light.opacity:
        return on_colours(plan, x, lambda c, a: curve(plan.light, c))
    return curve(plan.light, x)


def fixed_point(plan, x):
    offset = 128 if plan.source_dtype == "int8" else 0
    x = x.astype(np.int64) + offset
    if plan.alpha:
        x = on_colours(plan, x, lambda c, a: (c * a + 128 + ((c * a + 128) >> 8)) >> 8)
    for step in plan.passes:
        x = fixed_pass(step, x)
    if x.dtype == np.int32:
        x = convert(plan, scaled(plan, x.astype(np.float32)), "uint8")
    x = x.astype(np.int64)
    if plan.alpha:
        x = on_colours(plan, x, lambda c, a: np.where(a == 0, c, np.minimum(255 * c // np.maximum(a, 1), 255)))
    return (x - offset).astype(plan.dtype)


def float_passes(plan, x):
    if plan.summation == "joint":
        return joint_passes(plan, x)
    for step in plan.passes:
        x = float_pass(plan, step, x)
    return x


def with_nodata(plan, x):
    nodata = plan.nodata
    missing = np.isnan(x) if np.isnan(nodata.value) else x == nodata.value
    weight = float_passes(plan, (~missing).astype(x.dtype))
    v = float_passes(plan, np.where(missing, 0, x)) / weight
    moved = np.where(v < nodata.value, nodata.below, nodata.above).astype(x.dtype)
    v = np.where((v >= nodata.low) & (v <= nodata.high), moved, v)
    return np.where(weight >= np.array(nodata.least, x.dtype), v, nodata.value)


def scaled(plan, x):
    for factor in plan.factors:
        x = x * factor
    return x


def floating_point(plan, x):
    stored, x = x, x.astype(plan.working)
    if plan.nodata and plan.nodata.integer:
        x = np.where((x == plan.nodata.value) & (stored != plan.nodata.integer), np.nextafter(x, 0), x)
    if plan.light:
        x = on_light(plan, x, decode)
    if plan.alpha:
        x = on_colours(plan, x, lambda c, a: np.where(a == 0, 0, c * a))
    x = with_nodata(plan, x) if plan.nodata else float_passes(plan, x)
    if plan.alpha and plan.alpha.by_reciprocal:
        x = on_colours(plan, x, lambda c, a: c * np.where(a > plan.alpha.least, 1 / a, 0))
    elif plan.alpha:
        x = on_colours(plan, x, lambda c, a: np.where(a > plan.alpha.least, c / a, 0))
    if plan.light:
        x = on_light(plan, x, encode)
    return convert(plan, scaled(plan, x), plan.dtype)


def resample(plan, x):
    x = fixed_point(plan, x) if plan.working == "uint8" else floating_point(plan, x)
    if plan.lookup is None:
        return x
    return plan.lookup[along(np.arange(len(plan.lookup)), plan.channel_axis, x.ndim), x]
