"""Hypothesis strategies, and settings that make every run try the same examples."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200, suppress_health_check=HealthCheck)

generators = st.integers(0, 2**16).map(np.random.default_rng)
lengths = st.integers(1, 8) | st.integers(1, 70)
planes = st.tuples(lengths, lengths)


def spans(length):
    return st.lists(st.integers(0, length), min_size=2, max_size=2, unique=True).map(sorted)


def boxes(shape):
    """In eighths, which are exact in binary."""
    return st.none() | st.tuples(*(spans(8 * n).map(lambda pair: (pair[0] / 8, pair[1] / 8)) for n in shape))
