"""Label maps into a batch's geometry, a model's output back out of it, and the letterbox."""

import pickle

import dask.array
import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from samples import ROUNDS

import fastresample as fr


def blank(height, width):
    return np.zeros((height, width, 3), np.uint8)


def random_recipe(rng):
    rules = [{"size": (30, 41)}, {"short_side": 33}, {"fit": 50}, {"multiple": 8}]
    position = str(rng.choice(["top-left", "center"]))
    return rules[rng.integers(4)] | {"crop": [None, 28, (20, 60)][rng.integers(3)], "pad_position": position}


def random_call(rng):
    sizes = rng.integers(24, 90, (3, 2)).tolist()
    crops = [(2, 5, height - 3, width - 9) if rng.random() < 0.5 else None for height, width in sizes]
    return sizes, {"crops": crops, "flips": (rng.random(3) < 0.5).tolist()}


@pytest.mark.parametrize("seed", range(12 * ROUNDS))
def test_labels_land_where_a_nearest_resize_puts_the_same_pixels(seed):
    rng = np.random.default_rng(seed)
    recipe, (sizes, call) = random_recipe(rng) | {"pad": "batch"}, random_call(rng)
    maps = [rng.integers(0, 200, size, np.uint8) for size in sizes]
    preprocess = fr.Preprocessor(**recipe)
    pixels = fr.Preprocessor(**recipe, method="nearest", channels="L", dtype="uint8")(maps, **call)[:, 0]
    labels = preprocess.labels([one.astype(np.int64) + 1000 for one in maps], fill=-100, **call)
    assert labels.dtype == np.int64
    np.testing.assert_array_equal(
        labels, np.where(preprocess.geometry(maps, **call).mask, pixels + np.int64(1000), -100)
    )


def test_label_maps_come_as_palettes_files_and_tensors(tmp_path):
    ids = np.random.default_rng(0).integers(0, 21, (30, 45), np.uint8)
    palette = Image.fromarray(ids)
    palette.putpalette(list(range(255, 192, -1)))
    palette.save(tmp_path / "ids.png")
    preprocess = fr.Preprocessor(fit=18, pad=18)
    expected = np.pad(Image.fromarray(ids).resize((18, 12), Image.NEAREST), ((0, 6), (0, 0)), constant_values=255)
    np.testing.assert_array_equal(preprocess.labels([palette, tmp_path / "ids.png"]), [expected] * 2, strict=True)
    assert torch.equal(preprocess.labels(torch.from_numpy(ids)[None]), torch.from_numpy(expected)[None])
    np.testing.assert_array_equal(preprocess.labels(ids > 9, fill=True)[0], expected > 9, strict=True)
    for bad, message in ((blank(30, 45), "channels"), ([blank(30, 45)], "colour"), (ids.view(np.int8), "fill=255")):
        with pytest.raises(ValueError, match=message):
            preprocess.labels(bad)


@pytest.mark.parametrize("seed", range(12 * ROUNDS))
def test_restoring_the_batchs_own_positions_gives_each_pixels_position(seed):
    rng = np.random.default_rng(seed)
    sizes, call = random_call(rng)
    geometry = fr.Preprocessor(**random_recipe(rng), pad="batch").geometry([blank(*size) for size in sizes], **call)
    canvas, stride = geometry.mask.shape[1:], rng.choice([0.5, 1, 2])
    axes = [(np.arange(m) + 0.5) * n / m for n in canvas for m in [round(n / stride)]]
    restored = geometry.restore(np.array([np.meshgrid(*axes, indexing="ij")] * 3), fill=np.nan)
    for k, (size, positions) in enumerate(zip(sizes, restored, strict=True)):
        expected = (np.indices(size) + 0.5) * geometry.scale[k, :, None, None] + geometry.offset[k, :, None, None]
        seen = np.pad(geometry.mask[k], 1)[
            tuple(np.clip(np.floor(p) + 1, 0, n + 1).astype(int) for p, n in zip(expected, canvas, strict=True))
        ]
        is_tied = np.isclose(expected, expected.round()).any(0)
        np.testing.assert_array_equal(~np.isnan(positions[0]) | is_tied, seen | is_tied)
        errors = np.abs(positions - expected)[:, seen & ~is_tied]
        assert np.median(errors) < 0.05
        assert errors.max() < 1.1


def test_a_restored_output_is_torchs_resize_of_the_part_that_is_not_padding():
    images = [blank(90, 180), blank(200, 100)]
    geometry = fr.Preprocessor(fit=64, pad=64, pad_position="center").geometry(images)
    scores = torch.randn(2, 5, 16, 16, generator=torch.Generator().manual_seed(0), requires_grad=True)
    parts = scores[:1, :, 4:12], scores[1:, :, :, 4:12]
    for k, (image, part) in enumerate(zip(images, parts, strict=True)):
        expected = torch.nn.functional.interpolate(part, image.shape[:2], mode="bilinear")[0].detach()
        torch.testing.assert_close(geometry.restore(scores)[k], expected)
        assert (geometry.restore(scores, argmax=True)[k] != expected.argmax(0)).float().mean() < 1e-3
    with pytest.raises(ValueError, match="N = 2"):
        geometry.restore(scores[0])


def test_geometry_follows_a_processor_that_pads_first():
    geometry = fr.Preprocessor.from_config({"image_processor_type": "Owlv2ImageProcessor", "size": 40}).geometry(
        blank(50, 100)
    )
    assert (geometry.scale.tolist(), geometry.offset.tolist()) == ([[0.4, 0.4]], [[0, 0]])
    np.testing.assert_array_equal(geometry.mask[0], np.indices((40, 40))[0] < 20)


def test_the_rectangular_letterbox_pads_to_a_multiple():
    image = np.full((1080, 1920, 3), 7, np.uint8)
    batch = fr.Preprocessor.preset("yolo", pad_multiple=32, dtype="uint8")(image)
    np.testing.assert_array_equal(batch[0, 0], np.pad(np.full((360, 640), 7), ((12, 12), (0, 0)), constant_values=114))
    assert fr.Preprocessor(pad="batch", pad_multiple=16)([blank(17, 5), blank(3, 33)]).shape == (2, 3, 32, 48)
    assert fr.Preprocessor(pad_multiple=4, pad_value=9, dtype="uint8")(blank(3, 4))[0, 0, :, 0].tolist() == [0, 0, 0, 9]


@pytest.mark.parametrize(
    ("rule", "small", "large"),
    [
        ({"size": (25, 60)}, (25, 50), (25, 60)),
        ({"short_side": 60}, (30, 50), (60, 100)),
        ({"fit": 100}, (30, 50), (60, 100)),
        ({"multiple": 28, "min_pixels": 10_000}, (28, 28), (280, 476)),
    ],
    ids=str,
)
def test_a_size_rule_can_be_kept_from_enlarging(rule, small, large):
    preprocess = fr.Preprocessor(enlarge=False, **rule)
    assert (preprocess(blank(30, 50)).shape[2:], preprocess(blank(300, 500)).shape[2:]) == (small, large)


@pytest.mark.parametrize("name", ["Beit", "DPT", "MobileNetV2", "MobileViT", "Segformer"])
def test_labels_are_reduced_as_transformers_reduces_them(name):
    settings = {"size": {"height": 4, "width": 6}, "do_center_crop": False, "do_reduce_labels": True}
    ids = np.random.default_rng(0).choice(np.uint8([0, 1, 2, 254, 255]), (4, 6))
    processor, kept = getattr(transformers, f"{name}ImageProcessorPil")(**settings), ids.copy()
    expected = processor([blank(8, 12)], [ids.copy()], return_tensors="np")["labels"]
    preprocess = fr.Preprocessor.from_config({"image_processor_type": f"{name}ImageProcessor", **settings})
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(preprocess)).labels(ids), expected)
    np.testing.assert_array_equal(ids, kept)
    with pytest.raises(ValueError, match="give int64"):
        preprocess.labels(ids.view(np.int8))


def test_maskformer_reduces_label_0_to_its_ignore_index_and_padding_keeps_the_fill():
    config = {"image_processor_type": "MaskFormerImageProcessor", "do_resize": False, "do_reduce_labels": True}
    maps = [np.array([[0, 1, 2]]), np.array([[3, 0]])]
    preprocess = fr.Preprocessor.from_config(config | {"ignore_index": -100})
    assert preprocess.labels(maps, fill=7).tolist() == [[[-100, 0, 1]], [[2, -100, 7]]]
    with pytest.raises(ValueError, match="needs ignore_index"):
        fr.Preprocessor.from_config(config).labels(maps)


@pytest.mark.parametrize("given", [lambda x: x, list, lambda x: [list(one) for one in x], dask.array.from_array])
def test_masked_scores_are_restored_with_their_mask(given):
    geometry = fr.Preprocessor(size=(4, 8), crop=4).geometry(blank(8, 16), flips=True)
    scores = np.ma.masked_array(np.ones((1, 2, 4, 4), np.float32) * np.float32([[[1]], [[2]]]), False)
    scores[0, 1, :2], scores[0, 0, :2, :2] = np.ma.masked, np.ma.masked
    scores.data[scores.mask] = 1e6
    expected = np.ma.masked_array(np.full((2, 8, 16), -1.0), False)
    expected[0, :, 4:12], expected[1, :, 4:12] = 1, 2
    expected[1, :4, 4:12], expected[0, :4, 8:12] = np.ma.masked, np.ma.masked
    (restored,) = geometry.restore(given(scores), fill=-1)
    np.testing.assert_array_equal(restored.mask, expected.mask)
    np.testing.assert_allclose(restored.filled(0), expected.filled(0), rtol=1e-6)
    (best,) = geometry.restore(given(scores), argmax=True, fill=9)
    assert best[0].tolist() == [9] * 4 + [0] * 4 + [None] * 4 + [9] * 4
    assert best[-1].tolist() == [9] * 4 + [1] * 8 + [9] * 4
