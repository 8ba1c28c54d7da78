"""Which calls are planned again, and that a cached call never stands in for a different one."""

from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from installed_backends import in_place_of_the_cpu

import fastresample as fr
from fastresample import _cpu
from fastresample._run import cache

X = np.zeros((4, 1000), np.uint8)


@pytest.fixture
def planned():
    """The source widths for which a job has been prepared."""
    widths = []

    def prepare(plan, source, target):
        widths.append(source.shape[1])
        return _cpu.prepare(plan, source, target)

    with in_place_of_the_cpu(SimpleNamespace(prepare=prepare)):
        yield widths


def resize_each(widths):
    for width in widths:
        fr.resize(X[:, :width], (3, 3))


def test_a_repeated_call_is_planned_once_and_outlasts_a_stream_of_new_ones(planned):
    resize_each([1, 1, *range(2, 1000), 1])
    assert planned == list(range(1, 1000))


def test_a_cycle_of_calls_enters_a_full_cache_on_its_second_round(planned):
    resize_each(range(500, 1000))
    resize_each([*range(1, 201)] * 2)
    planned.clear()
    resize_each(range(1, 201))
    assert planned == []


@pytest.mark.parametrize("out", [None, np.empty((2, 1000), np.uint8)])
@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ({"axes": 0}, {"axes": 0.0}),
        ({"axes": (0,)}, {"axes": (0.0,)}),
        ({"size": (2,)}, {"size": (2.0,)}),
        ({"window": slice(0, 2)}, {"window": slice(0.0, 2)}),
    ],
)
def test_a_float_is_refused_although_it_equals_a_cached_integer(good, bad, out):
    assert fr.resize(X, **{"size": 2, "out": out} | good).shape == (2, 1000)
    with pytest.raises(TypeError, match=f"{next(iter(bad))}=.*integers"):
        fr.resize(X, **{"size": 2, "out": out} | bad)


def test_a_tuple_is_refused_although_it_spells_a_cached_slice():
    assert fr.resize(X, (3, 3), window=np.s_[0:2, 0:2]).shape == (2, 2)
    with pytest.raises(TypeError, match="must have a slice"):
        fr.resize(X, (3, 3), window=((0, 2, None),) * 2)


def test_options_that_were_checked_on_one_shape_are_still_refused_on_another():
    assert fr.resize(np.zeros((9, 8, 8)), (2, 2)).shape == (2, 2, 8)
    with pytest.raises(ValueError, match="channels-first"):
        fr.resize(np.zeros((3, 8, 8)), (2, 2))


def test_an_option_that_cannot_be_a_key_is_named():
    with pytest.raises(TypeError, match=r"scale=\{2\} must be a number"):
        fr.resize(X, scale={2})


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("fill", (0.0, -0.0, 0, Fraction(0), Decimal(0), 0j, np.float32(-0.0))),
        ("fill", (0.5, Fraction(1, 2), Decimal("0.5"), np.longdouble(0.5))),
        ("nodata", (0.5, Fraction(1, 2), Decimal("0.5"))),
    ],
)
def test_equal_numbers_give_the_same_bytes_whichever_came_first(name, values):
    results = set()
    for value in values:
        cache.forget_calls()
        options = {"box": (-2, 2), "border": "constant", name: value}
        results.add(fr.resize(np.array([0.5, 3]), 4, "nearest", **options).tobytes())
    assert len(results) == 1
