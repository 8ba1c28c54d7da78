"""Fills a result in like steps, so that a shortage of memory shows before any of it is written."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from .cache import forget_calls

Step = TypeVar("Step")

# A later step may need a little more than the first, for its scratch rows or from how the heap lies.
_HEADROOM_BYTES = 2 << 20


def run_steps(run_step: Callable[[Step], None], steps: Sequence[Step]) -> None:
    """The largest step must come first."""
    if not steps:
        return
    headroom = np.empty(_HEADROOM_BYTES, np.uint8)
    run_step(steps[0])
    del headroom
    for step in steps[1:]:
        try:
            run_step(step)
        except MemoryError:
            # The tables of the earlier steps have taken the room.
            forget_calls()
            run_step(step)
