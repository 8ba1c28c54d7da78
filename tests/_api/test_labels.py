"""`resize_labels` against a channel for each id in float64, and `resize_argmax` against NumPy's argmax."""

import tracemalloc

import dask
import dask.array as da
import numpy as np
import plan_interpreter
import pytest
import reference
import torch
import zarr
from guarded import guarded
from installed_backends import in_place_of_the_cpu
from PIL import Image
from samples import (
    INTEGERS,
    METHODS,
    ROUNDS,
    TYPES,
    assert_same_bytes,
    noise,
    random_geometry,
    random_like_call,
    relaid,
)

import fastresample as fr
from fastresample import _cpu
from fastresample._run.cache import forget_calls


@pytest.fixture(params=_cpu.instruction_sets())
def isa(request):
    before = _cpu.instruction_set()
    _cpu.use_instruction_set(request.param), forget_calls()
    yield
    _cpu.use_instruction_set(before), forget_calls()


def random_ids(rng, shape):
    dtype = rng.choice([*INTEGERS, "uint8", "uint8", "bool"])
    ids = np.array([False, True]) if dtype == "bool" else noise(rng, rng.integers(1, 9), dtype)
    ids = ids // 2 ** (8 * ids.itemsize - 5) if dtype != "bool" and rng.random() < 0.5 else ids
    x = ids[rng.integers(len(ids), size=shape)]
    return np.sort(x, rng.integers(x.ndim)) if rng.random() < 0.3 else x


def by_one_hot(x, **options):
    ids = np.unique(x)
    weights = np.array([reference.resize(x == one, **options) for one in ids])
    return ids[(weights > weights.max(0) - 1e-9).argmax(0)], np.sort(weights, 0)


def random_window(rng, options):
    window = tuple(slice(*np.sort(rng.choice(m + 1, 2, replace=False)).tolist()) for m in options["size"])
    return window, dict(zip(options["axes"], window, strict=True))


def chunked(rng, x):
    return da.from_array(x, [max(n // int(rng.integers(1, 4)), 1) for n in x.shape])


@pytest.mark.parametrize("method", ["linear", "area", "box"])
def test_each_output_is_the_id_with_most_weight_and_the_smallest_on_a_tie(method, isa):
    rng = np.random.default_rng(len(method))
    for _ in range(40 * ROUNDS):
        shape, options = random_geometry(rng, method, 30, int(rng.choice([1, 1, 1, 3])))
        x = random_ids(rng, shape)
        expected, weights = by_one_hot(x, **options)
        given = relaid(rng, x) if rng.random() < 0.5 else guarded(x, rng.random() < 0.5)[0]
        given = given.astype(x.dtype.newbyteorder()) if rng.random() < 0.15 else given
        result = fr.resize_labels(given, out=relaid(rng, np.zeros_like(expected)), threads=2, **options)
        is_close = ((weights[-1] - weights > 1e-9) & (weights[-1] - weights < 2e-6)).any(0)
        assert ((result == expected) | is_close).all(), (shape, x.dtype, options)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32", "uint64"])
@pytest.mark.parametrize("factors", [(2, 2, 2), (1, 2, 2), (3, 3, 3), (2, 5, 4)])
def test_area_is_a_majority_vote(dtype, factors, isa):
    x = np.random.default_rng(0).integers(0, 5, np.multiply((3, 4, 300), factors)).astype(dtype)
    blocks = x.reshape(3, factors[0], 4, factors[1], 300, factors[2])
    expected = np.array([(blocks == one).sum((1, 3, 5)) for one in range(5)]).argmax(0)
    assert_same_bytes(fr.resize_labels(x, (3, 4, 300), "area"), expected.astype(dtype))


def test_one_vote_in_millions_decides():
    x = np.repeat(np.array([3, 9], np.uint8), [2001 * 1000 + 1000, 2001 * 1000 + 1001]).reshape(2001, 2001)
    assert fr.resize_labels(x, (1, 1), "area").item() == 9


@pytest.mark.parametrize("method", ["nearest", "linear", "area"])
def test_labels_take_borders_windows_and_chunks(method):
    rng = np.random.default_rng(len(method))
    for _ in range(10 * ROUNDS):
        shape, options = random_geometry(rng, method, 14, 1)
        x = random_ids(rng, shape)
        if "box" not in options and "align_corners" not in options:
            border = str(rng.choice(["edge", "reflect", "wrap", "constant"]))
            options |= {"border": border, "box": tuple((-2, shape[axis] + 1) for axis in options["axes"])}
            widths = [(20, 20) if axis in options["axes"] else (0, 0) for axis in range(x.ndim)]
            plain = options | {"border": None, "box": tuple((a + 20, b + 20) for a, b in options["box"])}
            assert_same_bytes(fr.resize_labels(x, **options), fr.resize_labels(np.pad(x, widths, border), **plain))
        whole, (window, by_axis) = fr.resize_labels(x, **options), random_window(rng, options)
        part = whole[tuple(by_axis.get(axis, slice(None)) for axis in range(x.ndim))]
        assert_same_bytes(fr.resize_labels(zarr.array(x), window=window, **options), part, options)
        assert_same_bytes(fr.resize_labels(chunked(rng, x), **options).compute(scheduler="synchronous"), whole, options)


def test_labels_come_as_tensors_palettes_and_masked_arrays():
    x = np.random.default_rng(0).integers(0, 4, (12, 16), np.uint8)
    expected, image = by_one_hot(x, size=(6, 8), method="area")[0], Image.fromarray(x)
    image.putpalette(range(12))
    assert torch.equal(fr.resize_labels(torch.from_numpy(x).long(), (6, 8), "area"), torch.from_numpy(expected).long())
    result = fr.resize_labels(image, (6, 8), "area")
    assert (result.mode, result.getpalette(), np.asarray(result).tolist()) == (
        "P",
        image.getpalette(),
        expected.tolist(),
    )
    masked = fr.resize_labels(np.ma.masked_equal(x, 3), (6, 8), "area")
    assert_same_bytes(masked.filled(3), expected)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.zeros((4, 4), np.float32), {}, "ids are integers"),
        (np.zeros((4, 4), np.float32), {"method": "nearest"}, "ids are integers"),
        (np.zeros((4, 4), int), {"method": "cubic"}, "negative weights"),
        (np.zeros((4, 4), int), {"out": np.zeros((2, 2), np.uint8)}, "out has type"),
        (Image.new("RGB", (4, 4)), {}, "one band"),
    ],
)
def test_what_cannot_be_voted_on_is_refused(x, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fr.resize_labels(x, (2, 2), **options)


@pytest.mark.parametrize("method", METHODS[1:5])
def test_argmax_is_that_of_the_resized_scores(method, isa):
    rng = np.random.default_rng(len(method))
    for _ in range(40 * ROUNDS):
        shape, options = random_geometry(rng, method, 50, int(rng.choice([1, 2, 5, 9])))
        x = noise(rng, shape, rng.choice([*TYPES, "float32", "float32"]))
        x = x // 100 if x.dtype == np.uint8 else x
        x[rng.random(shape) < 0.01 * (x.dtype.kind == "f")] = np.nan if x.dtype.kind == "f" else 0
        scores = fr.resize(x, **options)
        expected = (scores if scores.dtype.kind in "iu" else scores.astype(float)).argmax(-1)
        out = relaid(rng, np.zeros(expected.shape, rng.choice(["u1", "i2", ">i4", "i8"])))
        assert fr.resize_argmax(relaid(rng, x), class_axis=-1, out=out, threads=2, **options) is out
        np.testing.assert_array_equal(out, expected, str((shape, x.dtype, options)))


def test_argmax_follows_other_conventions_and_wide_rows(isa):
    rng = np.random.default_rng(0)
    for _ in range(40 * ROUNDS):
        x, options = random_like_call(rng)
        axis = 0 if options["axes"] == (1, 2) else 2
        assert_same_bytes(
            fr.resize_argmax(x, **options), fr.resize(x, **options).astype(float).argmax(axis).astype("u1")
        )
    x = noise(rng, (2, 300, 3, 40_000), "float32")[:, :, :, :90]
    assert_same_bytes(
        fr.resize_argmax(x, (70, 200), axes="NCHW"), fr.resize(x, (70, 200), axes="NCHW").argmax(1).astype("u2")
    )
    x = noise(rng, (3, 5, 40_000), "float32")
    assert_same_bytes(
        fr.resize_argmax(x, (9, 90_000), axes="CHW"), fr.resize(x, (9, 90_000), axes="CHW").argmax(0).astype("u1")
    )


def test_argmax_takes_windows_chunks_and_tensors():
    rng = np.random.default_rng(0)
    for _ in range(10 * ROUNDS):
        shape, options = random_geometry(rng, "linear", 24, 5)
        x, options["class_axis"] = noise(rng, shape, "float32"), -1
        whole, (window, by_axis) = fr.resize_argmax(x, **options), random_window(rng, options)
        part = whole[tuple(by_axis.get(axis, slice(None)) for axis in range(whole.ndim))]
        assert_same_bytes(fr.resize_argmax(zarr.array(x), window=window, **options), part, options)
        with dask.config.set({"array.chunk-size": int(rng.choice([2**12, 2**27]))}, scheduler="synchronous"):
            assert_same_bytes(fr.resize_argmax(chunked(rng, x), **options).compute(), whole, options)
        tensor = fr.resize_argmax(torch.from_numpy(x).requires_grad_(), dtype=torch.int64, **options)
        assert torch.equal(tensor, torch.from_numpy(whole).long())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": (2, 3)}, "class_axis="),
        ({"class_axis": 2}, "not resized"),
        ({"dtype": "uint8"}, "300 classes"),
        ({"dtype": float}, "integer"),
    ],
)
def test_argmax_names_what_is_wrong(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fr.resize_argmax(np.zeros((1, 300, 4, 4)), (2, 2), **{"axes": "NCHW"} | options)


def test_memory_does_not_grow_with_the_classes():
    scores, ids = np.zeros((200, 32, 32), np.float32), np.arange(512 * 512).reshape(512, 512)
    tracemalloc.start()
    fr.resize_argmax(scores, (512, 512), axes="CHW"), fr.resize_labels(ids, (100, 100))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1 << 20


def test_a_backend_gets_these_plans_only_if_it_asks(monkeypatch):
    x = np.random.default_rng(0).integers(0, 4, (3, 12, 16), np.uint8)
    for function, feature in ((fr.resize_labels, "vote"), (fr.resize_argmax, "argmax")):
        expected = function(x, (7, 30), axes="CHW")
        with in_place_of_the_cpu(plan_interpreter):
            monkeypatch.setattr(plan_interpreter, "features", set(), raising=False)
            with pytest.raises(ValueError, match=f"lacks {feature}"):
                function(x, (7, 30), axes="CHW")
            plan_interpreter.features.add(feature)
            assert_same_bytes(function(x, (7, 30), axes="CHW"), expected)
