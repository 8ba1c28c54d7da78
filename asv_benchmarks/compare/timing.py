"""Times calls against each other."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext

_TURN_SECONDS = 0.02


def best_ms(
    calls: Mapping[str, Callable[[], object]],
    seconds: float = 1.0,
    pause: float = 0.0,
    around: Callable[[str], AbstractContextManager[object]] = nullcontext,
) -> dict[str, float]:
    """Each call's best time. They take turns, so that a change in the machine's speed hits all alike.

    `pause` before each turn lets the last one's threads stop spinning. Each turn runs inside `around(name)`.
    """
    times: dict[str, list[float]] = {name: [] for name in calls}
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or min(map(len, times.values())) < 4:
        for name, call in calls.items():
            time.sleep(pause)
            with around(name):
                times[name] += _turn(call)
    return {name: 1000 * min(samples) for name, samples in times.items()}


def _turn(call: Callable[[], object]) -> list[float]:
    samples: list[float] = []
    end = time.perf_counter() + _TURN_SECONDS
    while len(samples) < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return samples
