"""The Preprocessor against the same recipes done step by step with Pillow, OpenCV and NumPy."""

import pickle
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import ml_dtypes
import numpy as np
import pytest
import samples
import torch
from command import chunk
from PIL import Image

import fastresample as fr

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CLIP_MEAN, CLIP_STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)


def noise(*shape, seed=0):
    return samples.noise(np.random.default_rng(seed), shape, "uint8")


def by_pillow(pixels, height, width, resample=Image.BILINEAR):
    return np.asarray(Image.fromarray(pixels).resize((width, height), resample))


def normalised(pixels, mean=0, std=1):
    return ((pixels.astype(np.float32) / 255 - np.float32(mean)) / np.float32(std)).transpose(2, 0, 1)


def plain(**keywords):
    return fr.Preprocessor(dtype="uint8", layout="NHWC", **keywords)


@pytest.mark.parametrize(
    ("name", "shape", "size", "corner", "resample", "mean", "std"),
    [
        # 119 spare columns: torchvision rounds 59.5 to 60, and the others take 59.
        ("imagenet", (300, 402), (256, 343), (16, 60), Image.BILINEAR, MEAN, STD),
        ("imagenet", (400, 300), (341, 256), (58, 16), Image.BILINEAR, MEAN, STD),
        ("dinov2", (300, 402), (256, 343), (16, 59), Image.BICUBIC, MEAN, STD),
        ("clip", (402, 300), (300, 224), (38, 0), Image.BICUBIC, CLIP_MEAN, CLIP_STD),
        ("vit", (300, 402), (224, 224), (0, 0), Image.BILINEAR, 0.5, 0.5),
    ],
)
def test_classifier_presets_equal_their_recipes(name, shape, size, corner, resample, mean, std):
    image = noise(*shape, 3)
    top, left = corner
    expected = normalised(by_pillow(image, *size, resample)[top : top + 224, left : left + 224], mean, std)
    batch = fr.Preprocessor.preset(name)(image)
    assert batch.dtype == np.float32
    assert batch.flags.c_contiguous
    np.testing.assert_array_equal(batch, expected[None])


def test_detr_pads_with_zeros_after_normalising():
    images = [noise(30, 100, 3), noise(60, 45, 3)]
    preprocess = fr.Preprocessor.preset("detr", short_side=80, max_long_side=133)
    expected = np.zeros((2, 3, 106, 133), np.float32)
    expected[0, :, :40] = normalised(by_pillow(images[0], 40, 133), MEAN, STD)
    expected[1, :, :, :80] = normalised(by_pillow(images[1], 106, 80), MEAN, STD)
    np.testing.assert_array_equal(preprocess(images), expected)
    np.testing.assert_array_equal(preprocess.geometry(images).mask, expected.any(axis=1))


def test_yolo_letterboxes_as_opencv_does():
    image = noise(375, 499, 3)
    resized = cv2.resize(image, (640, 481), interpolation=cv2.INTER_LINEAR)
    expected = cv2.copyMakeBorder(resized, 79, 80, 0, 0, cv2.BORDER_CONSTANT, value=(114, 114, 114))
    preprocess = fr.Preprocessor.preset("yolo")
    np.testing.assert_array_equal(preprocess(image)[0], normalised(expected))
    geometry = preprocess.geometry(image)
    np.testing.assert_allclose(geometry.scale, [[481 / 375, 640 / 499]])
    np.testing.assert_array_equal(geometry.offset, [[79, 0]])


@pytest.mark.parametrize("like", [None, "pillow", "opencv", "torch"])
@pytest.mark.parametrize("method", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("size", [(20, 31), (40, 31), (40, 50), (55, 64)])
def test_fusing_changes_no_value(like, method, size):
    image = noise(40, 50, 3)
    top, left = (size[0] - 16) // 2, (size[1] - 18) // 2
    antialias = True if like == "torch" and method != "nearest" else None
    expected = fr.resize(image, size, method, like=like, antialias=antialias)[top : top + 16, left : left + 18]
    preprocess = fr.Preprocessor(size=size, method=method, like=like, crop=(16, 18), mean=MEAN, std=STD)
    np.testing.assert_array_equal(preprocess(image)[0], normalised(expected, MEAN, STD))


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("channels", ["RGB", "BGR"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, torch.bfloat16, torch.float16])
def test_each_image_takes_its_own_crop_and_flip(layout, channels, dtype):
    images = [noise(40, 50, 3), noise(33, 21, 3), noise(9, 70, 3)]
    parts = [images[0][3:33, 5:25], images[1], images[2][:, 60:]]
    resized = [by_pillow(part, 12, 14)[..., :: 1 if channels == "RGB" else -1] for part in parts]
    expected = np.stack([normalised(x, MEAN, STD) for x in (resized[0][:, ::-1], resized[1][:, ::-1], resized[2])])
    expected = expected if layout == "NCHW" else expected.transpose(0, 2, 3, 1)
    preprocess = fr.Preprocessor(size=(12, 14), mean=MEAN, std=STD, layout=layout, channels=channels, dtype=dtype)
    batch = preprocess(images, crops=[(3, 5, 30, 20), None, (0, 60, 9, 10)], flips=np.array([True, True, False]))
    assert batch.dtype == dtype
    if isinstance(dtype, torch.dtype):
        assert torch.equal(batch, torch.from_numpy(expected).to(dtype))
    else:
        assert batch.tobytes() == expected.astype(dtype).tobytes()


def test_every_spelling_of_an_image_gives_the_same_batch():
    image = noise(30, 40, 3)
    planar = np.ascontiguousarray(image.transpose(2, 0, 1))
    spellings = [Image.fromarray(image), planar, torch.from_numpy(planar), np.asfortranarray(image)]
    spellings += [image[..., ::-1].copy()[..., ::-1], np.dstack([image, noise(30, 40)])]
    expected = normalised(by_pillow(image, 11, 13), MEAN, STD)
    keywords = {"size": (11, 13), "mean": MEAN, "std": STD}
    for images in (spellings, iter(spellings), np.stack([image] * 6), torch.from_numpy(np.stack([planar] * 6))):
        np.testing.assert_array_equal(fr.Preprocessor(**keywords)(images), [expected] * 6)
    from_opencv = fr.Preprocessor(**keywords, array_channels="BGR")
    np.testing.assert_array_equal(from_opencv([image[..., ::-1].copy(), Image.fromarray(image)]), [expected] * 2)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "CMYK", "YCbCr"])
@pytest.mark.parametrize("channels", ["RGB", "L"])
def test_pillow_modes_are_converted_as_pillow_does(mode, channels):
    image = Image.fromarray(noise(30, 40, 4)).convert("RGBA" if "A" in mode else "RGB").convert(mode)
    expected = np.asarray(image.convert("RGB").convert(channels).resize((13, 11), Image.BILINEAR))
    batch = fr.Preprocessor(size=(11, 13), channels=channels)(image)
    np.testing.assert_array_equal(batch[0], normalised(np.atleast_3d(expected)))


@pytest.mark.parametrize(("background", "level"), [(None, 200), (255, 244)])
@pytest.mark.parametrize(("mode", "colour"), [("La", (40, 51)), ("RGBa", (40, 40, 40, 51))])
def test_premultiplied_modes_are_divided_by_their_alpha(mode, colour, background, level):
    assert plain(background=background)(Image.new(mode, (1, 1), colour)).tolist() == [[[[level] * 3]]]


def test_arrays_become_grey_by_pillows_formula():
    image = noise(60, 70, 3)
    expected = Image.fromarray(image).convert("L")
    np.testing.assert_array_equal(plain(channels="L")(image)[0, ..., 0], expected)
    np.testing.assert_array_equal(plain(channels="L", array_channels="BGR")(image[..., ::-1])[0, ..., 0], expected)


@pytest.mark.parametrize("like", ["pillow", "opencv"])
def test_a_batch_is_its_images_one_by_one_on_any_thread_count(like):
    rng = np.random.default_rng(0)
    images = [noise(*rng.integers(1, 600, 2), rng.choice([1, 3, 4]), seed=seed) for seed in range(12)]
    recipe = {"short_side": 100, "max_long_side": 400, "crop": 90, "like": like, "mean": MEAN}
    expected = np.concatenate([fr.Preprocessor(**recipe, threads=1)(image) for image in images])
    for threads in (1, 2, 5):
        np.testing.assert_array_equal(fr.Preprocessor(**recipe, threads=threads)(images), expected)


def test_background_shows_through_as_in_pillow():
    colour, alpha = np.indices((256, 256), np.uint8)
    image = Image.fromarray(np.dstack([colour, colour, colour, alpha]))
    keyed = Image.fromarray(noise(256, 256, 3)).convert("P")
    keyed.info["transparency"] = keyed.getpixel((0, 0))
    for source in (image, image.convert("LA"), keyed, image.convert("RGB").convert("RGBA")):
        expected = Image.alpha_composite(Image.new("RGBA", (256, 256), (255, 0, 77)), source.convert("RGBA"))
        array = np.asarray(source.convert("RGBA") if source.mode == "P" else source)
        batch = plain(background=(255, 0, 77))([source, array])
        np.testing.assert_array_equal(batch, [expected.convert("RGB")] * 2)


@pytest.mark.parametrize("bits", [2, 4])
def test_background_shows_through_the_transparent_level_of_shallow_grey(bits):
    header = struct.pack(">IIBBBBB", 2, 1, bits, 0, 0, 0, 0)
    row = bytes([0, (1 << bits | 2**bits - 1) << 8 - 2 * bits])  # no filter, then level 1 and white
    chunks = (b"IHDR", header), (b"tRNS", b"\0\1"), (b"IDAT", zlib.compress(row)), (b"IEND", b"")
    content = b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*one) for one in chunks)
    assert plain(background=(255, 0, 77))(content).tolist() == [[[[255, 0, 77], [255, 255, 255]]]]


@pytest.mark.parametrize(("rounding", "top"), [("floor", 2), ("round", 1)])
def test_an_image_smaller_than_the_crop_gets_a_black_border(rounding, top):
    image = noise(5, 12, 3)
    expected = np.full((10, 9, 3), 7, np.uint8)
    expected[:8, :8] = 0
    expected[top : top + 5, :8] = image[:, 2:10]
    np.testing.assert_array_equal(plain(crop=8, crop_rounding=rounding, pad=(10, 9), pad_value=7)(image)[0], expected)


@pytest.mark.parametrize(
    "keywords",
    [
        {"size": (300, 200)},
        {"short_side": 200, "crop": 181},
        {"short_side": 150, "crop": 301},
        {"fit": 256, "pad": 300, "pad_position": "center"},
        {"multiple": 28, "min_pixels": 40000, "pad": "batch"},
    ],
    ids=str,
)
@pytest.mark.parametrize("flip", [False, True])
def test_geometry_says_where_a_spot_lands(keywords, flip):
    image = np.zeros((90, 120), np.uint8)
    image[40:48, 62:70] = 255
    preprocess = plain(channels="L", **keywords)
    arguments = {"crops": (10, 21, 70, 85), "flips": flip}
    spot = preprocess(image, **arguments)[0, ..., 0]
    centre = ((np.indices(spot.shape) + 0.5) * spot).sum(axis=(1, 2)) / spot.sum()
    geometry = preprocess.geometry(image, **arguments)
    np.testing.assert_allclose(centre, (44, 66) * geometry.scale[0] + geometry.offset[0], atol=0.05)
    np.testing.assert_array_equal(geometry.mask, preprocess(image | 1, **arguments)[..., 0] > 0)


def test_a_sliver_keeps_a_row():
    for keywords in ({"fit": 16}, {"short_side": 8, "max_long_side": 16}):
        assert fr.Preprocessor(**keywords)(noise(1, 500)).shape == (1, 3, 1, 16)


def test_out_is_filled_whatever_its_strides_and_nothing_else_is():
    images = [noise(20, 30, 3), noise(30, 20, 3)]
    preprocess = fr.Preprocessor(fit=16, pad=16)
    expected = preprocess(images)
    whole = np.full((2, 3, 18, 40), -9, np.float32)
    for out in (whole[:, :, 1:17, 2:34:2], torch.full((2, 3, 16, 16), -9.0).to(memory_format=torch.channels_last)):
        assert preprocess(images, out=out) is out
        np.testing.assert_array_equal(out, expected)
    assert (whole != -9).sum() == expected.size


def test_recipes_that_share_a_geometry_do_not_share_results():
    image = noise(20, 30, 3)
    for mean, method in [(0.1, "linear"), (0.2, "linear"), (0.2, "cubic")]:
        expected = by_pillow(image, 8, 8, Image.BILINEAR if method == "linear" else Image.BICUBIC)
        batch = fr.Preprocessor(size=8, mean=mean, method=method)(image)
        np.testing.assert_array_equal(batch[0], normalised(expected, mean))


def test_overrides_replace_the_size_rule_and_uint8_leaves_normalising_out():
    image = noise(20, 30, 3)
    batch = fr.Preprocessor.preset("detr", size=8, dtype=np.uint8, layout="NHWC")(image)
    np.testing.assert_array_equal(batch[0], by_pillow(image, 8, 8))


@pytest.mark.parametrize(
    "keywords", [{}, {"short_side": 9, "crop": 8, "like": None, "mean": MEAN}, {"size": 5, "dtype": torch.float16}]
)
def test_pickle_and_repr_give_the_same_recipe(keywords):
    preprocess, image = fr.Preprocessor(**keywords), noise(20, 30, 3)
    for copy in (pickle.loads(pickle.dumps(preprocess)), eval(f"fr.{preprocess!r}")):
        np.testing.assert_array_equal(copy(image), preprocess(image))


@pytest.mark.parametrize(
    "start",
    [pytest.param("fork", marks=pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")), "spawn"],
)
@pytest.mark.filterwarnings("ignore:.*(worker processes|use of fork)")
def test_it_works_in_dataloader_workers(start):
    images = [noise(300 + i, 400, 3, seed=i) for i in range(4)]
    preprocess = fr.Preprocessor.preset("imagenet", dtype=torch.float32)
    # This starts the parent's threads, which a forked child does not have.
    expected = preprocess(images)
    loader = torch.utils.data.DataLoader(
        images, batch_size=2, collate_fn=preprocess, num_workers=1, multiprocessing_context=start, timeout=120
    )
    assert torch.equal(torch.cat(list(loader)), expected)


def test_arrays_and_configs_need_numpy_alone():
    script = (
        "import sys, numpy, fastresample as fr;"
        "fr.Preprocessor.from_config({'size': 8})(numpy.zeros((9, 9, 4), 'uint8'));"
        "print(sorted({'torch', 'PIL', 'transformers', 'tqdm'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"size": 8, "fit": 8}, "each a size rule"),
        ({"size": 0}, "size=0"),
        ({"crop": (1, 2, 3)}, "crop="),
        ({"short_side": 2.5}, "short_side=2.5"),
        ({"max_long_side": 9}, "without short_side"),
        ({"multiple": 2, "min_pixels": 9, "max_pixels": 4}, "min_pixels=9"),
        ({"pad": "largest"}, '"batch"'),
        ({"pad": 8, "pad_value": 300}, "pad_value=300"),
        ({"pad_value": 3}, "without pad"),
        ({"mean": (1, 2)}, "2 values for 3 channels"),
        ({"std": 0}, "std=0"),
        ({"rescale": float("nan")}, "rescale=nan"),
        ({"layout": "CHW"}, "layout='CHW'"),
        ({"method": "sharp"}, "method='sharp'"),
        ({"like": "gimp"}, "like='gimp'"),
        ({"dtype": "int32"}, "dtype='int32'"),
        ({"dtype": "uint8", "mean": 0.5}, "mean="),
        ({"threads": 0}, "threads=0"),
    ],
)
def test_a_bad_recipe_is_refused_by_name(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fr.Preprocessor(**keywords)


@pytest.mark.parametrize(
    ("second", "arguments", "message"),
    [
        (np.zeros((8, 8, 3), np.float32), {}, "image 1 has type float32"),
        (noise(8, 8, 8), {}, "image 1 has shape"),
        (noise(0, 8), {}, "at least one pixel"),
        (None, {}, "image 1 is None"),
        ("https://example.org/cat.jpg", {}, "URL"),
        (Image.new("I;16", (8, 8)), {}, "over 8 bits"),
        (noise(9, 8, 3), {}, "different sizes"),
        (noise(8, 8, 3), {"crops": [None, (0, 0, 9, 8)]}, "inside the image"),
        (noise(8, 8, 3), {"crops": [None, (0, 0, 7.5, 8)]}, "four integers"),
        (noise(8, 8, 3), {"crops": [None]}, "each of 2 images"),
        (noise(8, 8, 3), {"flips": [True]}, "each of 2 images"),
        (noise(8, 8, 3), {"flips": 0.5}, "True or False"),
    ],
)
def test_a_bad_call_is_refused_with_nothing_written(second, arguments, message):
    out = np.full((2, 3, 8, 8), -9, np.float32)
    with pytest.raises((ValueError, TypeError), match=message):
        fr.Preprocessor()([noise(8, 8, 3), second], out=out, **arguments)
    assert (out == -9).all()


@pytest.mark.parametrize(
    "preprocess",
    [
        fr.Preprocessor(fit=8, pad=8),
        fr.Preprocessor(size=4, crop=8),
        fr.Preprocessor.from_config({"image_processor_type": "Owlv2ImageProcessor", "size": 8}),
        fr.Preprocessor.from_config({"image_processor_type": "DINOv3ViTImageProcessor", "size": 8}),
        fr.Preprocessor.from_config({"image_processor_type": "JanusImageProcessor", "size": 8, "min_size": 1}),
    ],
    ids=["pad", "crop", "Owlv2", "DINOv3ViT", "Janus"],
)
def test_an_image_that_is_refused_when_it_is_read_leaves_out_unwritten(preprocess):
    closed, out = Image.new("RGB", (9, 5)), np.full((2, 3, 8, 8), -9, np.float32)
    closed.close()
    for second in (Image.new("F", (9, 5)), closed):
        with pytest.raises((TypeError, ValueError), match=r"over 8 bits|closed"):
            preprocess([noise(5, 9, 3), second], out=out)
        assert (out == -9).all()


def test_a_resize_that_is_refused_leaves_out_unwritten():
    out, long = np.full((2, 3, 9, 9), -9, np.float32), np.broadcast_to(np.uint8(0), (1, 2**22, 3))
    with pytest.raises(ValueError, match="lengths are from 1"):
        fr.Preprocessor(short_side=1024, crop=8, pad=9)([noise(5, 9, 3), long], out=out)
    assert (out == -9).all()


@pytest.mark.parametrize("method", ["linear", "bicubic"])
def test_like_torch_antialiases_by_default(method):
    image, mode = noise(30, 40, 3), {"linear": "bilinear"}.get(method, method)
    x = torch.from_numpy(image).permute(2, 0, 1)[None]
    for keywords in ({}, {"antialias": False}):
        expected = torch.nn.functional.interpolate(x, (7, 7), mode=mode, antialias=not keywords)
        keywords |= {"size": 7, "method": method, "like": "torch", "dtype": "uint8"}
        for made in (fr.Preprocessor(**keywords), fr.Preprocessor.preset("vit", **keywords)):
            for preprocess in (made, pickle.loads(pickle.dumps(made)), eval(f"fr.{made!r}")):
                np.testing.assert_array_equal(preprocess(image), expected)
    columns = np.tile(np.uint8([255, 0, 0]), (9, 3))
    assert fr.Preprocessor(size=3, like="torch", dtype="uint8")(columns)[0, 0, 0].tolist() == [96, 85, 64]


def test_the_repr_of_a_pickle_that_does_not_antialias_says_so():
    stored = pickle.loads((Path(__file__).parents[1] / "data" / "format-2" / "torch.pickle").read_bytes())
    image = noise(200, 300, 3)
    np.testing.assert_array_equal(eval(f"fr.{stored!r}")(image), stored(image))


def test_a_bad_out_is_refused():
    images = noise(1, 8, 8, 3)
    for out, message in [(images, "overlaps"), (noise(8, 8, 3), "shape"), (np.zeros((1, 8, 8, 3)), "type")]:
        with pytest.raises((ValueError, TypeError), match=message):
            plain()(images, out=out)
    with pytest.raises(ValueError, match="too small"):
        plain(pad=7)(images)
    with pytest.raises(ValueError, match="empty"):
        plain()([])
