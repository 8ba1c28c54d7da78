"""`Preprocessor.model_inputs` against transformers' own processors, key by key."""

import io
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import torch
import transformers
from PIL import Image
from samples import ROUNDS
from torchvision import transforms

import fastresample as fr
from fastresample._preprocess.huggingface.processors import PROCESSORS, REFUSED

SIZE = {"size": {"height": 20, "width": 27}}
ON_TORCHVISION = [
    ("DINOv3ViT", SIZE),
    ("DINOv3ViT", SIZE | {"resample": 3, "do_convert_rgb": True}),
    ("Sam2", SIZE),
    ("RfDetr", SIZE | {"do_pad": False}),
    ("RfDetr", {"size": {"shortest_edge": 20, "longest_edge": 30}}),
]
ON_PILLOW = [name for name in PROCESSORS if name not in dict(ON_TORCHVISION)]
SHAPES = (97, 130), (75, 41), (11, 13)
LEVELS = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
NESTED = ["Idefics2", "Idefics3", "SmolVLM", "Mllama", "LlavaOnevision"]
NEEDED = {"LayoutLMv3": {"apply_ocr": False}}
# Small values for each setting, of which a processor is given those that it has.
CHOICES = {
    "resample": range(6),
    "rescale_factor": [1 / 255, 0.003],
    "image_mean": [[0.4, 0.5, 0.6]],
    "image_std": [[0.5, 0.7, 0.6]],
    "crop_pct": [0.875, 0.95],
    "size_divisor": [4, 7],
    "ensure_multiple_of": [1, 14],
    "min_size": [3, 14],
    "patch_size": [2, 5],
    "merge_size": [1, 2, 3],
    "temporal_patch_size": [1, 2, 3],
    "min_pixels": [None, 900],
    "max_pixels": [None, 5000],
    "max_num_patches": [30, 256],
    "max_soft_tokens": [70, 140],
    "pooling_kernel_size": [1, 3],
    "min_patches": [1, 2],
    "max_patches": [1, 6, 12],
    "max_image_tiles": [1, 4, 6],
    "max_image_size": [{"longest_edge": 16}, {"longest_edge": 50}],
    "image_grid_pinpoints": [[[32, 64], [64, 32], [64, 64], [96, 32], [32, 96]], [[48, 80], [80, 48]]],
    "pan_and_scan_min_crop_size": [10, 40],
    "pan_and_scan_max_num_crops": [2, 5],
    "pan_and_scan_min_ratio_to_activate": [1.2, 2],
    "pad_size": [None, {"height": 400, "width": 410}],
}


def ours(name, settings, **overrides):
    return fr.Preprocessor.from_config({"image_processor_type": f"{name}ImageProcessor", **settings}, **overrides)


def their_class(name):
    return getattr(transformers, f"{name}ImageProcessorPil")


def photo(height, width, seed=0):
    picture = Image.fromarray(skimage.data.chelsea()).resize((width, height))
    grain = np.random.default_rng(seed).integers(0, 32, (height, width, 3), np.uint8)
    return Image.fromarray(np.asarray(picture) ^ grain)


def theirs_of(processor, images):
    """As arrays, where the images come out in one size."""
    try:
        return dict(processor(images, return_tensors="np"))
    except ValueError as error:
        if "Unable to convert" not in str(error):
            raise
        inputs = processor(images)
        return {key: value if key == "pixel_values" else np.array(value) for key, value in inputs.items()}


def assert_same(inputs, expected, case=""):
    assert inputs.keys() == expected.keys(), case
    for key, wanted in expected.items():
        assert type(inputs[key]) is type(wanted), (key, case)
        if isinstance(wanted, list) and key != "pixel_values":
            assert inputs[key] == wanted, (key, case)
            continue
        pairs = zip(inputs[key], wanted, strict=True) if isinstance(wanted, list) else [(inputs[key], wanted)]
        for got, one in pairs:
            assert (got.shape, got.dtype) == (one.shape, one.dtype), (key, case)
            assert np.abs(got - one).max() <= 1e-5, (key, case)


def random_settings(name, rng):
    defaults = their_class(name)().to_dict()
    known = PROCESSORS[name].defaults | defaults
    settings = {key: values[rng.integers(len(values))] for key, values in CHOICES.items() if key in known}
    flags = {key for key, value in known.items() if isinstance(value, bool) or key.startswith("do_")}
    for flag in sorted(flags - {"do_rescale", "default_to_square", "do_reduce_labels", *PROCESSORS[name].refused}):
        settings[flag] = bool(rng.random() < (0.9 if flag == "do_resize" else 0.6))
    sides = sorted(rng.integers(20, 70, 2).tolist())
    if "merge_size" in known:
        settings["size"] = {"shortest_edge": 30 * sides[0], "longest_edge": 90 * sides[1]}
    elif "size" in defaults:
        is_square = name in ("Janus", "DeepseekVL", "Mllama") or rng.random() < 0.5
        keys = sorted(defaults["size"], key=lambda key: key == "longest_edge")
        settings["size"] = dict(zip(keys, sides[:1] * 2 if is_square and "height" in keys else sides, strict=False))
    settings["crop_size"] = dict.fromkeys(defaults.get("crop_size") or ("height", "width"), int(rng.integers(20, 50)))
    if name.startswith("Llava") and name != "Llava":
        # Otherwise its own tiles differ in size.
        settings |= {"do_resize": True, "do_center_crop": True, "do_pad": True}
    if name in ("Perceiver", "Pixtral"):
        settings["crop_size"] = 80
    return {key: value for key, value in settings.items() if value is not None} | NEEDED.get(name, {})


def test_sixty_or_more_run_on_pillow():
    assert len(ON_PILLOW) >= 60


@pytest.mark.parametrize("name", ON_PILLOW)
def test_a_processor_is_reproduced_from_its_defaults_and_from_what_it_saves(name, tmp_path):
    processor = their_class(name)(**NEEDED.get(name, {}))
    processor.save_pretrained(tmp_path)
    images = [photo(150, 410)]
    expected = theirs_of(processor, images)
    assert_same(ours(name, NEEDED.get(name, {})).model_inputs(images), expected)
    assert_same(pickle.loads(pickle.dumps(fr.Preprocessor.from_config(tmp_path))).model_inputs(images), expected)


@pytest.mark.parametrize("name", ON_PILLOW)
def test_random_settings_mean_what_they_do_to_transformers(name):
    rng, compared = np.random.default_rng(list(name.encode())), 0
    for _ in range(10 * ROUNDS):
        settings = random_settings(name, rng)
        images = [photo(*np.exp(rng.uniform(2, 5, 2)).astype(int), seed) for seed in range(rng.integers(1, 4))]
        if name in NESTED and rng.random() < 0.5:
            images = [images, images[:1]]
        try:
            expected = theirs_of(their_class(name).from_dict(settings), images)
        except (ValueError, TypeError, ZeroDivisionError):
            continue
        try:
            inputs = ours(name, settings).model_inputs(images)
        except ValueError as error:
            is_ragged = isinstance(expected["pixel_values"], list) or expected["pixel_values"].dtype == object
            assert ("set do_pad" if is_ragged else "crop_pct makes") in str(error), settings
            continue
        assert_same(inputs, expected, f"{settings} {images}")
        compared += 1
    assert compared >= ROUNDS


@pytest.mark.parametrize(("name", "settings"), ON_TORCHVISION)
def test_processors_that_need_torchvision_are_reproduced(name, settings):
    images = [photo(*shape) for shape in SHAPES]
    expected = theirs_of(getattr(transformers, f"{name}ImageProcessor")(**settings), images)
    assert_same(ours(name, settings).model_inputs(images), expected)


@pytest.mark.parametrize(
    ("config", "resized"),
    [
        ({"input_size": [3, 22, 22], "interpolation": "bicubic", "crop_pct": 0.95, "crop_mode": "center"} | LEVELS, 23),
        (
            {"input_size": [3, 21, 21], "interpolation": "bilinear", "crop_pct": 0.875, "test_input_size": [3, 28, 28]},
            24,
        ),
        ({"input_size": [3, 16, 24], "interpolation": "lanczos", "crop_pct": 0.9, "crop_mode": "squash"}, (17, 26)),
    ],
)
def test_timm_configs_match_the_torchvision_transforms_that_they_stand_for(config, resized):
    images = [photo(*shape) for shape in SHAPES]
    transform = transforms.Compose(
        [
            transforms.Resize(resized, transforms.InterpolationMode(config["interpolation"])),
            transforms.CenterCrop(config["input_size"][1:]),
            transforms.ToTensor(),
            transforms.Normalize(**LEVELS),
        ]
    )
    inputs = fr.Preprocessor.from_config({"architecture": "resnet18", "pretrained_cfg": config}).model_inputs(images)
    assert_same(inputs, {"pixel_values": np.stack([transform(image) for image in images])})


@pytest.mark.parametrize("name", ON_PILLOW)
def test_each_key_that_transformers_takes_is_read_or_leaves_pixels_alone(name):
    about_annotations = {"do_convert_annotations", "format", "num_labels", "mask_size", "mask_pad_size"}
    about_running = {"device", "disable_grouping", "return_tensors", "input_data_format", "image_seq_length"}
    others = {"data_format", "ocr_lang", "tesseract_config", *about_annotations, *about_running}
    row = PROCESSORS[name]
    assert their_class(name).valid_kwargs.__annotations__.keys() - {*row.defaults, *row.fixed, *others} == set()


def test_every_other_processor_is_refused_by_name():
    names = {name.removesuffix("ImageProcessorPil") for name in dir(transformers) if name.endswith("ImageProcessorPil")}
    others = names - PROCESSORS.keys() - {"Ernie4_5_VL_Moe"}
    assert others >= REFUSED.keys()
    for name in others:
        with pytest.raises(ValueError, match=f"{name}ImageProcessor.*{REFUSED.get(name, '')}"):
            ours(name, {})
    with pytest.raises(ValueError, match="apply_ocr"):
        ours("LayoutLMv3", {})


def test_the_manual_lists_the_table():
    manual = (Path(__file__).parents[2] / "docs" / "preprocessing.md").read_text()
    listed = manual.partition("<!-- processors -->")[2].partition("<!-- end -->")[0]
    assert re.findall(r"\w+", listed) == list(PROCESSORS)


@pytest.mark.parametrize("name", ["Qwen2VL", "Cosmos3Edge", "Siglip2", "LlavaNext", "Idefics3", "Owlv2", "Llava"])
def test_layout_channel_order_and_files_change_no_value(name):
    image, settings = photo(90, 140), {"do_pad": True}
    expected = ours(name, settings).model_inputs(image)
    pixels, file, exif = np.asarray(image), io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(file, "PNG", exif=exif)
    for same in (np.asfortranarray(pixels), pixels.transpose(2, 0, 1).copy(), file.getvalue()):
        assert_same(ours(name, settings).model_inputs(same), expected)
    assert_same(ours(name, settings, array_channels="BGR").model_inputs(pixels[..., ::-1].copy()), expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.uint8])
@pytest.mark.parametrize("size", [(56, 84), (56, 90), (60, 3000)])
def test_patches_come_in_any_type(dtype, size):
    image, plain = photo(*size), {"do_rescale": False, "do_normalize": False} if dtype == torch.uint8 else {}
    inputs, expected = ours("Qwen2VL", {}, dtype=dtype).model_inputs(image), their_class("Qwen2VL")(**plain)([image])
    assert torch.equal(inputs["pixel_values"], torch.from_numpy(expected["pixel_values"]).to(dtype))
    assert torch.equal(inputs["image_grid_thw"], torch.from_numpy(expected["image_grid_thw"]))


def test_keywords_change_a_processors_own_rule_or_replace_it():
    image = photo(100, 150)
    depth = {"keep_aspect_ratio": True, "ensure_multiple_of": 14}
    assert ours("DPT", depth, size=70)(image).shape == (1, 3, 70, 112)
    assert ours("DPT", depth, short_side=70)(image).shape == (1, 3, 70, 105)
    assert ours("Glm4v", {}, min_pixels=1, max_pixels=6000)(image).shape == (1, 3, 28, 56)
    assert fr.Preprocessor(size=8).model_inputs(image).keys() == {"pixel_values"}
    with pytest.raises(ValueError, match="model_inputs"):
        ours("LlavaNext", {})(image)
    with pytest.raises(ValueError, match="multiples of 28"):
        ours("Qwen2VL", {}, size=30).model_inputs(image)
    with pytest.raises(ValueError, match="enlarge"):
        ours("Sam", {}, enlarge=False)
