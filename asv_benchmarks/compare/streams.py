"""Our lead where no shape repeats, so that every call is planned: crops, photos, detections and tensors."""

import argparse
import statistics
import time
import warnings
from functools import partial

import numpy as np

import fastresample as fr
from fastresample.compat.torch import interpolate

from . import peers

_RNG = np.random.default_rng(0)
_FRAME = _RNG.integers(64, 192, (720, 1280, 3), np.uint8)
_GREY = _FRAME[..., 0].copy()
_CALLS_IN_A_ROUND = 40


def _crop(least, most, size, method, like=None, frame=_FRAME):
    """Our call and the peers' on a part of a frame. A lone `size` is the result's height."""
    height, width = _RNG.integers(least, most).tolist()
    x, size = frame[:height, :width], size if isinstance(size, tuple) else (size, size * width // height)
    return partial(fr.resize, x, size, method, like=like), peers.plain_calls(x, size, method, like != "opencv")


def _tensor(channels, least, most, factor):
    height, width = _RNG.integers(least, most).tolist()
    x, size = peers.torch.rand(1, channels, height, width), (int(factor * height), int(factor * width))
    ours, theirs = (partial(call, x, size, mode="bilinear") for call in (interpolate, peers.functional.interpolate))
    return ours, {"torch": theirs}


STREAMS = {
    "crops to 224x224, linear": partial(_crop, (100, 100), (375, 500), (224, 224), "linear"),
    "the same, cubic": partial(_crop, (100, 100), (375, 500), (224, 224), "cubic"),
    "the same, as Pillow's linear": partial(_crop, (100, 100), (375, 500), (224, 224), "linear", "pillow"),
    "photos to a height of 256, as Pillow's cubic": partial(_crop, (360, 360), (720, 720), 256, "cubic", "pillow"),
    "faces to 112x112, as OpenCV's linear": partial(_crop, (40, 40), (200, 200), (112, 112), "linear", "opencv"),
    "grey text lines, the same": partial(_crop, (20, 100), (64, 600), 32, "linear", "opencv", _GREY),
    "masks to 512x512, nearest": partial(_crop, (200, 200), (720, 1280), (512, 512), "nearest", "opencv", _GREY),
    "frames to 224x224, area": partial(_crop, (400, 600), (720, 1280), (224, 224), "area", "opencv"),
    "tensors of one small plane": partial(_tensor, 1, (16, 16), (64, 64), 4.3),
    "tensors of 32 planes": partial(_tensor, 32, (16, 16), (80, 80), 1.9),
}


def _microseconds(calls):
    start = time.thread_time()
    for call in calls:
        call()
    return 1e6 * (time.thread_time() - start) / len(calls)


def race(draw, seconds):
    """The fastest peer, its time for a call and ours, each the median of rounds with new inputs."""
    rounds, end = [], time.perf_counter() + seconds
    while len(rounds) < 5 or time.perf_counter() < end:
        ours, theirs = zip(*[draw() for _ in range(_CALLS_IN_A_ROUND)], strict=True)
        times = {name: _microseconds([calls[name] for calls in theirs]) for name in theirs[0]}
        rounds.append(times | {"ours": _microseconds(ours)})
        np.testing.assert_allclose(np.float64(ours[0]()), np.float64(next(iter(theirs[0].values()))()), 0, 2)
    medians = {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}
    our_time, fastest = medians.pop("ours"), min(medians, key=medians.get)
    return fastest, medians[fastest], our_time


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.5, help="for each stream")
    seconds, leads = parser.parse_args().seconds, []
    warnings.filterwarnings("ignore", module="torch|.*peers|.*streams")
    peers.use_threads(1)
    print("| stream | fastest peer | its µs | our µs | lead |\n|---|---|--:|--:|--:|")
    for name, draw in STREAMS.items():
        peer, theirs, ours = race(draw, seconds)
        leads.append(theirs / ours)
        print(f"| {name} | {peer} | {theirs:.0f} | {ours:.0f} | {theirs / ours:.1f}x |", flush=True)
    print(f"the mean lead is {statistics.geometric_mean(leads):.2f}x")


if __name__ == "__main__":
    main()
