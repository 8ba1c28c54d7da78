"""Workloads drawn at random, to find the kinds of work that the fixed list misses."""

import numpy as np

from ..benchmarks.workloads import BINOMIAL, ROUND_SINC, WINDOWED_SINC, batch, filtering, frame, image

_MAX_SAMPLES = 8e6


def random_workloads(count, seed):
    """The families are as frequent as in the fixed list."""
    rng = np.random.default_rng(seed)
    makers = {"photo": _photo, "exact": _exact, "frame": _frame, "tensor": _tensor, "fir": _fir}
    workloads = {}
    while len(workloads) < count:
        family = rng.choice(list(makers), p=np.array([8, 2, 10, 9, 6]) / 35)
        workload = makers[family](rng)
        options = (f"f{value.shape}" if name == "f" else f"{name}={value}" for name, value in workload.options.items())
        workloads[f"{family}/{workload.dtype}{workload.shape} {' '.join(options)}"] = workload
    return workloads


def _one_of(rng, *choices):
    return choices[rng.integers(len(choices))]


def _between(rng, low, high):
    return low * (high / low) ** rng.random()


def _lengths(rng, shortest, longest, others=1, rank=2):
    """Source and result lengths, at ratios from 1/50 to 8. Those near 1, and whole ones, are the most frequent."""
    while True:
        side = _between(rng, shortest, longest)
        ratio = _one_of(rng, _between(rng, 1 / 50, 8), _between(rng, 1 / 5, 3), _one_of(rng, 1 / 4, 1 / 3, 1 / 2, 2, 4))
        source = [round(side * _between(rng, 0.75, 1.33)) for _ in range(rank)]
        result = [max(round(n * ratio), 1) for n in source]
        if (1 / ratio).is_integer():
            source = [round(m / ratio) for m in result]
        if others * max(np.prod(source), np.prod(result)) < _MAX_SAMPLES and min(result) > 3:
            return tuple(source), tuple(result)


def _photo(rng, **options):
    dtype, channels = _one_of(rng, *[("uint8", n) for n in (1, 3, 3, 3, 4)], ("uint16", 1), ("float32", 1))
    source, size = _lengths(rng, 100, 3000, channels)
    options |= {"alpha": "straight"} if channels == 4 else {}
    shape = (*source, channels) if channels > 1 else source
    return image(shape, size, _one_of(rng, "linear", "cubic", "lanczos3"), dtype, **options)


def _exact(rng):
    return _photo(rng, like="pillow")


def _frame(rng):
    channels = _one_of(rng, 1, 1, 2, 3, 3, 3, 4, 5, 16)
    source, size = _lengths(rng, 50, 2500, channels)
    method = _one_of(rng, "nearest", "linear", "linear", "cubic", "lanczos4", "area" if channels < 5 else "linear")
    dtype = _one_of(rng, "uint8", "uint8", "uint8", "uint16", "float32")
    return frame((*source, channels) if channels > 1 else source, size, method, dtype)


def _tensor(rng):
    count, channels = _one_of(rng, 1, 1, 2, 8, 32), _one_of(rng, 1, 3, 3, 19, 32, 64, 256)
    axes = _one_of(rng, "NCHW", "NCHW", "NCHW", "NCHW", "NHWC", "NHWC", "NCDHW")
    rank = len(axes) - 2
    count = 1 if rank == 3 else count
    source, size = _lengths(rng, 7, 600 if rank == 2 else 100, count * channels, rank)
    shape = (count, *source, channels) if axes == "NHWC" else (count, channels, *source)
    method = _one_of(rng, "nearest", "linear", "linear", *["cubic", "area"] * (rank == 2))
    if method in ("linear", "cubic") and rank == 2 and rng.random() < 0.3:
        return batch(shape, size, method, _one_of(rng, "float32", "float32", "uint8"), axes, antialias=True)
    types = ["float32"] * 4 + ["float16"] + ["uint8"] * (rank == 2 and method != "area")
    return batch(shape, size, method, _one_of(rng, *types), axes)


def _fir(rng):
    f = _one_of(rng, BINOMIAL, BINOMIAL, BINOMIAL, WINDOWED_SINC, np.kaiser(24, 6), ROUND_SINC)
    factor = _one_of(rng, {}, {"up": 2}, {"down": 2}, {"up": 2}, {"down": 2}, {_one_of(rng, "up", "down"): 4})
    side = round(_between(rng, 4, 600))
    planes = int(np.clip(2e6 / (side * factor.get("up", 1)) ** 2, 1, 2048))
    return filtering(side, f, len(f) // 2, len(f) // 2 - 1, planes, **factor)
