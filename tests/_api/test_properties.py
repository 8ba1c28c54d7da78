"""Hypothesis searches shapes, strides, types and options for a call that differs from the float64 reference."""

import numpy as np
import reference
from hypothesis import given
from hypothesis import strategies as st
from samples import FILTERS, METHODS, TYPES, assert_accurate, assert_same_bytes, noise, relaid
from strategies import boxes, generators, lengths, seeded, spans

import fastresample as fr


@st.composite
def our_calls(draw):
    """A shape, and keywords that resize any of its axes, in any order."""
    rank = draw(st.integers(1, 5))
    length = lengths if rank < 3 else st.integers(1, 14 if rank == 3 else 5)
    shape = tuple(draw(length) for _ in range(rank))
    axes = draw(st.lists(st.integers(0, rank - 1), min_size=1, unique=True))
    options = {"size": [draw(length) for _ in axes], "method": draw(st.sampled_from(METHODS)), "axes": axes}
    options["box"] = draw(boxes([shape[axis] for axis in axes]))
    if options["method"] in FILTERS:
        options |= {"antialias": draw(st.booleans()), "align_corners": not options["box"] and draw(st.booleans())}
    return shape, options


@seeded
@given(our_calls(), st.sampled_from(TYPES), generators, st.booleans(), st.data())
def test_our_convention_in_any_layout_and_window(call, dtype, rng, swapped, data):
    shape, options = call
    x = noise(rng, shape, dtype)
    whole = fr.resize(x, **options)
    assert_accurate(whole, reference.resize(x, **options).astype(float), x)

    window = [slice(*data.draw(spans(m))) for m in options["size"]]
    by_axis = dict(zip(options["axes"], window, strict=True))
    expected = whole[tuple(by_axis.get(axis, slice(None)) for axis in range(x.ndim))]
    source = relaid(rng, x.astype(x.dtype.newbyteorder()) if swapped and dtype != "bfloat16" else x)
    out = relaid(rng, np.zeros_like(expected))
    assert_same_bytes(fr.resize(source, window=window, out=out, **options), expected)
