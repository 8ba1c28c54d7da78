"""How long each convention takes to plan a geometry that it has not seen, in microseconds per axis."""

from functools import partial

from fastresample._core.source import Source
from fastresample._ops.resize.options import Resize

from .timing import best_ms

# About 500x375 to 224x224.
GEOMETRIES = [((n, n + 125, 3), (m, m)) for n in range(360, 390) for m in range(210, 240)]
CALLS = [
    ("pillow", "linear", None),
    ("pillow", "cubic", None),
    ("pillow", "lanczos3", None),
    ("opencv", "nearest", None),
    ("opencv", "linear", None),
    ("opencv", "cubic", None),
    ("opencv", "lanczos4", None),
    ("opencv", "area", None),
    ("torch", "linear", False),
    ("torch", "linear", True),
    ("torch", "cubic", False),
    ("torch", "cubic", True),
    ("megengine", "linear", None),
    ("executorch", "linear", None),
]


def _plan_each(requests):
    for request in requests:
        request.plan()


def main():
    planners = {}
    for like, method, antialias in CALLS:
        options = {"method": method, "like": like, "antialias": antialias}
        requests = [Resize(size, **options).resolve(Source(shape, "uint8", 1, (0, 1, 2))) for shape, size in GEOMETRIES]
        planners[f"{like} {method}{' antialias' if antialias else ''}"] = partial(_plan_each, requests)
    for name, milliseconds in best_ms(planners).items():
        print(f"{name:26}{1000 * milliseconds / (2 * len(GEOMETRIES)):7.1f}")


if __name__ == "__main__":
    main()
