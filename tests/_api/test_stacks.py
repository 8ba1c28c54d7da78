"""A stack of boxes gives what a loop of single calls gives."""

import sys
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from samples import METHODS, ROUNDS, assert_same_bytes, noise, relaid

import fastresample as fr


def random_boxes(rng, count, lengths, spare=0):
    edges = np.sort(rng.uniform(-spare, 1 + spare, (count, len(lengths), 2)), 2)
    return edges * np.reshape(lengths, (-1, 1))


def looped(function, boxes, sources):
    return np.stack([function(x, box=box) for x, box in zip(sources, boxes, strict=True)])


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_stack_of_boxes_equals_a_loop(seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        count, rank = int(rng.integers(1, 5)), int(rng.integers(1, 4))
        lengths, size = rng.integers(1, 30, rank), tuple(rng.integers(1, 20, rank))
        dtype = str(rng.choice(["uint8", "float32", "int16"]))
        function = fr.resize_labels if dtype == "int16" else fr.resize
        options = {"method": str(rng.choice(["nearest", "linear", "area"] if dtype == "int16" else METHODS))}
        options |= [{}, {}, {"border": "constant", "fill": 3}, {"border": "reflect"}][rng.integers(4)]
        options |= {"window": (slice(1, None),) * rank} if rng.random() < 0.2 else {}
        boxes = random_boxes(rng, count, lengths, 0.3 * ("border" in options))
        x = relaid(rng, noise(rng, (count, *lengths, 2), dtype))
        axes, inner = tuple(range(1, rank + 1)), tuple(range(rank))

        loop = partial(looped, partial(function, size=size, axes=inner, **options), boxes)

        assert_same_bytes(function(x, size, axes=axes, box=boxes, threads=2, **options), loop(x))
        assert_same_bytes(function(x[:1], size, axes=axes, box=boxes.tolist(), **options), loop([x[0]] * count))
        assert_same_bytes(function(x[0], size, axes=inner, box=boxes, **options), loop([x[0]] * count))


@pytest.mark.parametrize(
    ("shape", "count", "expected"),
    [
        ((30, 40), 7, (7, 5, 6)),
        ((30, 40, 3), 7, (7, 5, 6, 3)),
        ((30, 40, 3), 30, (30, 5, 6, 3)),
        ((30, 40, 3), 0, (0, 5, 6, 3)),
        ((7, 30, 40), 7, (7, 5, 6)),
        ((1, 30, 40), 7, (7, 5, 6)),
        ((7, 30, 40, 3), 7, (7, 5, 6, 3)),
        ((0, 30, 40, 3), 0, (0, 5, 6, 3)),
    ],
)
def test_the_default_axes_of_a_stack(shape, count, expected):
    x = np.zeros(shape, np.uint8)
    assert fr.resize(x, (5, 6), box=[[(0, 2), (1, 3)]] * count).shape == expected


def test_a_bad_box_is_named_before_anything_is_written():
    boxes, out = np.array([[(0, 2), (1, 3)]] * 400), np.zeros((400, 5, 6), np.uint8)
    boxes[-1, 1, 1] = 41
    with pytest.raises(ValueError, match="entry 399 of the stack"):
        fr.resize(np.ones((30, 40), np.uint8), (5, 6), box=boxes, out=out)
    assert not out.any()
    with pytest.raises(ValueError, match=r"x\[None\]"):
        fr.resize(np.ones((3, 30, 40)), (5, 6), axes="CHW", box=boxes)
    with pytest.raises(ValueError, match="box requires a gradient"):
        fr.resize(torch.ones(30, 40), (5, 6), box=torch.ones(1, 2, 2, requires_grad=True))


def test_no_boxes_give_the_type_asked_for_and_a_gradient_of_zero():
    x = torch.ones(30, 40, requires_grad=True)
    result = fr.resize(x, (5, 6), box=np.empty((0, 2, 2)), dtype=torch.float64)
    assert (result.shape, result.dtype) == ((0, 5, 6), torch.float64)
    result.sum().backward()
    assert torch.equal(x.grad, torch.zeros(30, 40))


def python_calls(function):
    calls = []
    function()
    sys.setprofile(lambda frame, event, argument: calls.append(event == "call"))
    try:
        function()
    finally:
        sys.setprofile(None)
    return sum(calls)


def test_entries_are_planned_without_the_interpreter():
    x, rng, preprocess = np.zeros((90, 120, 3), np.uint8), np.random.default_rng(0), fr.Preprocessor(size=8)
    boxes = random_boxes(rng, 500, (90, 120))
    corners = np.c_[rng.integers(0, 40, (500, 2)), rng.integers(50, 90, (500, 2))]
    assert python_calls(lambda: fr.resize(x, (8, 8), box=boxes, threads=1)) < 150
    assert python_calls(lambda: preprocess(x, boxes=corners)) < 250


BOXES = np.array([[3.2, 4.6, 50.4, 33], [-9, 20, 30, 500], [60, 0, 61, 1], [10, 10, 34, 26]])
CROPS = [(5, 3, 28, 47), (20, 0, 50, 30), (0, 60, 1, 1), (10, 10, 16, 24)]


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P"])
@pytest.mark.parametrize(
    "keywords",
    [
        {"size": (16, 24)},
        {"size": (16, 24), "like": "opencv", "dtype": "uint8", "layout": "NHWC", "channels": "BGR"},
        {"size": 9, "method": "nearest", "channels": "L", "background": 200},
        {"fit": 20, "pad": 20, "like": None, "mean": 0.5},
        {"short_side": 12, "crop": 10, "method": "cubic"},
    ],
)
def test_one_image_serves_any_number_of_boxes(keywords, mode, tmp_path):
    image = Image.fromarray(noise(np.random.default_rng(0), (70, 100, 4), "uint8")).convert(mode)
    image.save(tmp_path / "a.png")
    preprocess, flips = fr.Preprocessor(**keywords), [False, True, False, True]
    parts = [image.crop((left, top, left + width, top + height)) for top, left, height, width in CROPS]
    expected = preprocess(parts, flips=flips)
    for given in (image, tmp_path / "a.png", *[np.asarray(image)] * (mode != "P")):
        assert_same_bytes(preprocess(given, boxes=BOXES, flips=flips), expected)
        assert_same_bytes(preprocess(given, crops=CROPS, flips=flips), expected)
        assert_same_bytes(preprocess([given] * 4, boxes=torch.tensor(BOXES), flips=flips), expected)
        assert_same_bytes(preprocess([given] * 3, boxes=[BOXES[:3], [], BOXES[3:]], flips=flips), expected)
        many = preprocess(given, boxes=np.tile(BOXES, (5, 1)), flips=flips * 5)
        assert_same_bytes(many[-4:], expected)
        assert preprocess(given, boxes=np.empty((0, 4))).shape == (0, *expected.shape[1:])


def test_labels_and_geometry_take_boxes():
    labels, preprocess = np.arange(7000).reshape(70, 100), fr.Preprocessor(size=(16, 24))
    assert_same_bytes(preprocess.labels(labels, boxes=BOXES), preprocess.labels([labels] * 4, crops=CROPS))
    geometry = preprocess.geometry(np.zeros((70, 100), np.uint8), boxes=BOXES)
    assert (geometry.scale[3].tolist(), geometry.offset[3].tolist()) == ([1, 1], [-10, -10])


def test_a_file_is_decoded_once(monkeypatch, tmp_path):
    import simplejpeg

    Image.new("RGB", (100, 70)).save(tmp_path / "a.jpg")
    calls, decode = [], simplejpeg.decode_jpeg
    monkeypatch.setattr(simplejpeg, "decode_jpeg", lambda *given: calls.append(1) or decode(*given))
    for keywords in ({"size": 8}, {"fit": 8, "pad": 8}):
        fr.Preprocessor(**keywords)(tmp_path / "a.jpg", boxes=BOXES)
    assert len(calls) == 2


@pytest.mark.parametrize(
    ("boxes", "words"),
    [
        ([[0, 0, 5, 5], [200, 0, 300, 5]], "box 1, "),
        ([[0, 0, 5, np.nan]], "box 0, "),
        (np.ones((3, 6)), "without scores"),
    ],
)
def test_bad_boxes(boxes, words):
    with pytest.raises(ValueError, match=words):
        fr.Preprocessor(size=8)(np.zeros((70, 100, 3), np.uint8), boxes=boxes)


def test_a_frame_with_no_detections_gives_an_empty_batch():
    faces = fr.warp(np.zeros((90, 120, 3), np.uint8), np.zeros((0, 2, 3)), (112, 96))
    batch = fr.Preprocessor(mean=0.5, std=0.5, dtype=torch.float16)(faces)
    assert (batch.shape, batch.dtype) == ((0, 3, 112, 96), torch.float16)
