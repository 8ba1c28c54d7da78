"""Runs a call on every instruction set, beside protected pages, and compares it with the plan's own wording."""

import numpy as np
import plan_interpreter
from guarded import guarded, only_wrote_to
from installed_backends import in_place_of_the_cpu
from samples import assert_same_bytes, one_nan, relaid

import fastresample as fr
from fastresample import _cpu
from fastresample._arrays import wrap
from fastresample._core.frozen import frozen
from fastresample._ops.resize.options import Resize
from fastresample._run import cache


def on_each_instruction_set(rng, function, x, options, like_expected):
    """Yields the name and result of each run. Each splits its work among a random number of threads."""
    current = _cpu.instruction_set()
    blank = np.zeros_like(like_expected)
    blank = relaid(rng, blank) if rng.random() < 0.25 else blank
    try:
        for name in _cpu.instruction_sets():
            _cpu.use_instruction_set(name)
            assert _cpu.instruction_set() == name
            cache.forget_calls()
            source, _ = guarded(x, at_end=rng.random() < 0.7)
            out, memory = guarded(blank, at_end=rng.random() < 0.7)
            worth = _cpu.job.set_nanoseconds_per_thread(1e-3)
            try:
                function(source, **options, out=out, threads=int(rng.choice([1, 1, 2])))
            finally:
                _cpu.job.set_nanoseconds_per_thread(worth)
            result = out.copy()
            assert only_wrote_to(out, memory), (name, x.shape, x.strides, options)
            yield name, result
    finally:
        _cpu.use_instruction_set(current)
        cache.forget_calls()


def any_layout(rng, x):
    if rng.random() < 0.1 and x.dtype.kind in "iuf":
        x = x.astype(x.dtype.newbyteorder())
    return relaid(rng, x) if rng.random() < 0.35 else x


def check_resize(rng, x, options):
    x = any_layout(rng, x)
    with in_place_of_the_cpu(plan_interpreter):
        expected = fr.resize(x, **options)
    # The interpreter has no exact float64 fused multiply-add, and no one way to raise to a power.
    exact = _working_type(x, options) != "float64"
    first = None
    for name, result in on_each_instruction_set(rng, fr.resize, x, options, expected):
        context = (name, x.shape, x.strides, x.dtype, options)
        first = result if first is None else first
        assert_same_bytes(one_nan(result), one_nan(expected if exact else first), context)
    if not exact and "alpha" not in options:
        step = 1 if expected.dtype.kind in "iu" else 0
        relative = 1e-12 if expected.itemsize == 8 or step else 1e-6 if expected.itemsize == 4 else 1e-2
        allowed = step + relative * max(map(_largest_finite, (x, expected)))
        np.testing.assert_allclose(first.astype(float), expected.astype(float), 0, allowed, err_msg=str(context))


def _largest_finite(x):
    return np.abs(np.nan_to_num(x.astype(float), posinf=0, neginf=0)).max()


def _working_type(x, options):
    return getattr(frozen(Resize(**options)).resolve(wrap(x).describe()).plan()[1], "working", None)
