"""`Preprocessor.from_config` against transformers' own Pillow processors."""

import json
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import skimage.data
import torch
import transformers
from PIL import Image
from transformers.image_transforms import get_size_with_aspect_ratio
from transformers.image_utils import get_image_size_for_max_height_width
from transformers.models.auto.image_processing_auto import IMAGE_PROCESSOR_MAPPING_NAMES
from transformers.models.auto.processing_auto import PROCESSOR_MAPPING_NAMES
from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import smart_resize

import fastresample as fr
from fastresample._preprocess.huggingface.processors import BY_MODEL_TYPE, PROCESSORS

# Classes whose published configs use the old spellings.
OLD = [
    "Beit",
    "Bit",
    "Blip",
    "ChineseCLIP",
    "CLIP",
    "ConditionalDetr",
    "ConvNext",
    "DeformableDetr",
    "DeiT",
    "Detr",
    "GroundingDino",
    "MobileNetV1",
    "MobileNetV2",
    "OwlViT",
    "Pvt",
    "RTDetr",
    "Segformer",
    "Siglip",
    "ViT",
]
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
# Each model's processor and its published settings, so that these tests need no network.
MODELS = {
    "google/vit-base-patch16-224": ("ViT", {"size": 224, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}),
    "facebook/dinov2-small": (
        "Bit",
        {
            "image_processor_type": "BitImageProcessor",
            "size": {"shortest_edge": 256},
            "resample": 3,
            "do_center_crop": True,
            "crop_size": {"height": 224, "width": 224},
            "do_convert_rgb": True,
            "do_rescale": True,
            "rescale_factor": 0.00392156862745098,
            **IMAGENET,
        },
    ),
    "microsoft/resnet-50": (
        "ConvNext",
        {"feature_extractor_type": "ConvNextFeatureExtractor", "size": 224, "crop_pct": 0.875, "resample": 3}
        | IMAGENET,
    ),
    "facebook/detr-resnet-50": (
        "Detr",
        {
            "image_processor_type": "DetrImageProcessor",
            "size": {"shortest_edge": 800, "longest_edge": 1333},
            "format": "coco_detection",
            **IMAGENET,
        },
    ),
}


@pytest.fixture(scope="module")
def photos():
    arrays = [skimage.data.chelsea(), skimage.data.astronaut(), np.rot90(skimage.data.rocket())]
    return [Image.fromarray(array) for array in (*arrays, skimage.data.coffee()[100:250])]


def their_class(name):
    return getattr(transformers, f"{name}ImageProcessorPil")


def assert_same_batch(preprocess, processor, images):
    expected = processor(images, return_tensors="np")
    batch = preprocess(images)
    if "image_grid_thw" in expected:
        batch, *_ = processor.patchify(batch[0], processor.patch_size, processor.merge_size, 2)
    assert batch.shape == expected["pixel_values"].shape
    assert np.abs(batch - expected["pixel_values"]).max() <= 1e-6
    if "pixel_mask" in expected:
        np.testing.assert_array_equal(preprocess.geometry(images).mask, expected["pixel_mask"])


@pytest.mark.parametrize("model", MODELS)
def test_published_models_get_the_input_that_transformers_gives(model, photos, tmp_path):
    name, settings = MODELS[model]
    path = tmp_path / "preprocessor_config.json"
    path.write_text(json.dumps({"do_resize": True, "do_normalize": True, **settings}))
    processor = their_class(name).from_pretrained(path.parent)
    preprocess = fr.Preprocessor.from_config(path)
    assert_same_batch(preprocess, processor, photos)
    for spelling in (str(path.parent), json.loads(path.read_text())):
        assert repr(fr.Preprocessor.from_config(spelling)) == repr(preprocess)


@pytest.mark.parametrize(
    "name", sorted({*OLD, "DPT", "Levit", "MobileViT", "PoolFormer", "Vilt", "Yolos"} - {"RTDetr"})
)
def test_a_bare_number_as_size_means_what_it_does_to_each_processor(name, photos):
    preprocess = fr.Preprocessor.from_config({"feature_extractor_type": f"{name}FeatureExtractor", "size": 40})
    assert_same_batch(preprocess, their_class(name)(size=40), photos[:1])


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *[("ViT", {"size": [40, 50], "resample": resample}) for resample in range(6)],
        ("ViT", {"do_resize": False, "do_normalize": False, "do_pad": True}),
        ("ViT", {"size": 30, "do_rescale": False, "image_mean": 127.5, "image_std": 127.5}),
        ("ViT", {"size": {"max_height": 50, "max_width": 61}, "do_pad": True, "pad_size": {"height": 64, "width": 64}}),
        ("CLIP", {"size": 33, "crop_size": {"height": 40, "width": 44}, "rescale_factor": 0.0078}),
        ("ViT", {"size": 30, "do_normalize": None, "do_rescale": None}),
        ("ConvNext", {"size": 50, "crop_pct": 0.9}),
        ("Detr", {"size": 60, "max_size": 100, "pad_and_return_pixel_mask": True}),
        ("Detr", {"size": 60, "do_pad": True, "pad_and_return_pixel_mask": False}),
        ("Vilt", {"size": 64, "pad_and_return_pixel_mask": False}),
        ("Blip", {"size": 40, "size_divisor": 32, "do_pad": True}),
        ("CLIP", {"use_square_size": True, "patch_size": 14}),
        ("OwlViT", {"size": [40, 40], "rescale": False, "do_normalize": False}),
        ("Siglip", {"size": [8, 8], "feature_size": 128, "padding_side": "right", "input_scale_factor": 1.0}),
        ("Qwen2VL", {"min_pixels": 3136, "max_pixels": 20000}),
        ("Qwen2VL", {"size": {"min_pixels": 1, "max_pixels": 2}, "min_pixels": 200000, "max_pixels": 300000}),
        ("Qwen2VL", {"size": {"shortest_edge": 4096, "longest_edge": 30000}, "patch_size": 16}),
    ],
    ids=str,
)
def test_settings_are_honoured(name, settings, photos):
    preprocess = fr.Preprocessor.from_config({"image_processor_type": f"{name}ImageProcessor", **settings})
    assert_same_batch(preprocess, their_class(name)(**settings), photos[: 1 if name == "Qwen2VL" else 3])


@pytest.mark.parametrize("name", OLD)
@pytest.mark.parametrize(
    "settings",
    [
        {"do_resize": None, "do_center_crop": None},
        {"do_pad": True, "pad_size": {"height": 500, "width": 500}},
        {"do_center_crop": True, "crop_size": 30, "do_resize": False},
        {"size": 33, "default_to_square": True},
        {"auto_map": {"AutoProcessor": "a.B"}, "image_seq_length": 256, "do_thumbnail": False},
    ],
    ids=str,
)
def test_a_setting_means_what_it_does_to_each_processor(name, settings, photos):
    size = {side: 40 + 4 * k for k, side in enumerate(PROCESSORS[name].defaults["size"])}
    settings = {"size": size, "crop_size": 32} | settings
    if name == "ConvNext" and settings["size"] == 33:
        settings["default_to_square"] = False
    preprocess = fr.Preprocessor.from_config({"image_processor_type": f"{name}ImageProcessor", **settings})
    assert_same_batch(preprocess, their_class(name).from_dict(settings), photos[:1])


def test_like_torch_antialiases_as_a_fast_processor_does(photos):
    config = {"image_processor_type": "ViTImageProcessorFast", "size": 50, "do_normalize": False, "do_rescale": False}
    x = torch.from_numpy(np.array(photos[0])).permute(2, 0, 1)[None]
    for resample, options in ((0, {"mode": "nearest-exact"}), (3, {"mode": "bicubic", "antialias": True})):
        batch = fr.Preprocessor.from_config(config | {"resample": resample}, like="torch")(photos[0])
        np.testing.assert_array_equal(batch, torch.nn.functional.interpolate(x, (50, 50), **options))


def test_a_later_name_for_a_processor_is_known():
    named = [
        fr.Preprocessor.from_config({"image_processor_type": f"{n}ImageProcessor"}) for n in ("Qwen2VL", "Qwen2_5_VL")
    ]
    assert repr(named[0]) == repr(named[1])


def test_grey_palette_and_transparent_images_are_converted_as_transformers_does(photos):
    clear = photos[0].copy()
    clear.putalpha(photos[0].convert("L"))
    keyed = photos[0].convert("P")
    keyed.info["transparency"] = keyed.getpixel((200, 150))
    images = [photos[0].convert("L"), photos[0].convert("P"), clear, keyed, np.asarray(clear)]
    settings = {"size": 40, "crop_size": 32}
    preprocess = fr.Preprocessor.from_config({"image_processor_type": "CLIPImageProcessorFast", **settings})
    assert_same_batch(preprocess, their_class("CLIP")(**settings), images)


def test_a_config_for_grey_may_give_its_std_as_a_bare_number():
    preprocess = fr.Preprocessor.from_config({"size": 1, "image_mean": [0.5], "image_std": 0.25})
    assert preprocess(np.full((2, 2), 255, np.uint8)).tolist() == [[[[2.0]]]]


def test_size_rules_agree_with_transformers_on_any_shape():
    rules = {
        fr.Preprocessor.preset("detr"): lambda shape: get_size_with_aspect_ratio(shape, 800, 1333),
        fr.Preprocessor(fit=(300, 500), fit_rounding="floor"): lambda shape: get_image_size_for_max_height_width(
            shape, 300, 500
        ),
        fr.Preprocessor(multiple=28, min_pixels=90000, max_pixels=10**6): lambda shape: smart_resize(
            *shape, 28, 90000, 10**6
        ),
    }
    shapes = np.random.default_rng(0).integers(20, 2000, (500, 2)).tolist()
    for shape in [*shapes, (800, 1333), (800, 1334), (666, 1334), (800, 800), (42, 70)]:
        image = np.broadcast_to(np.uint8(0), shape)
        for preprocess, rule in rules.items():
            assert preprocess.geometry(image).mask.shape[1:] == rule(shape), (preprocess, shape)


def test_a_config_that_names_no_class_follows_the_model_type(tmp_path):
    (tmp_path / "preprocessor_config.json").write_text('{"apply_ocr": false, "spatial_merge_size": 1}')
    assert BY_MODEL_TYPE.keys() <= IMAGE_PROCESSOR_MAPPING_NAMES.keys()
    for model_type, classes in IMAGE_PROCESSOR_MAPPING_NAMES.items():
        (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
        name = (classes.get("pil") or classes["torchvision"]).partition("ImageProcessor")[0]
        if name not in PROCESSORS:
            with pytest.raises(ValueError, match=model_type):
                fr.Preprocessor.from_config(tmp_path)
            continue
        named = {"image_processor_type": f"{name}ImageProcessor", "apply_ocr": False, "spatial_merge_size": 1}
        named["processor_class"] = PROCESSOR_MAPPING_NAMES.get(model_type)
        assert repr(fr.Preprocessor.from_config(tmp_path)) == repr(fr.Preprocessor.from_config(named)), model_type


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_whole_processor_config_is_read_in_any_encoding(encoding, tmp_path):
    config = {"image_processor": {"image_processor_type": "SiglipImageProcessor", "size": [6, 8]}, "patch_size": 14}
    (tmp_path / "processor_config.json").write_text(json.dumps(config), encoding)
    assert fr.Preprocessor.from_config(tmp_path)(np.zeros((9, 9), np.uint8)).shape == (1, 3, 6, 8)


@pytest.mark.parametrize(
    "setting",
    [
        {"image_processor_type": "FuyuImageProcessor"},
        {"do_flip_channel_order": True},
        {"size_divisor": 32},
        {"crop_pct": 0.9},
        {"data_format": "channels_last"},
        {"size": {"longest_edge": 1024}},
        {"size": "224"},
        {"resample": 7},
        {"do_normalize": "false"},
        {"rescale_factor": "1/255"},
        {"rescale_factor": float("inf")},
        {"image_mean": [0.5, 0.5]},
        {"image_std": "0.5"},
    ],
    ids=str,
)
def test_a_setting_that_cannot_be_honoured_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        fr.Preprocessor.from_config({"image_processor_type": "ViTImageProcessor"} | setting)


def test_an_unknown_key_about_pixels_is_refused_where_other_code_may_read_it():
    custom = {"image_processor_type": "ViTImageProcessor", "auto_map": {"AutoImageProcessor": "mine.ViTImageProcessor"}}
    for config in ({"size": 8}, custom):
        with pytest.raises(ValueError, match="resize_mode"):
            fr.Preprocessor.from_config(config | {"resize_mode": "longest"})


def test_an_unsupported_video_config_is_refused_by_name(tmp_path):
    video = {"video_processor_type": "Molmo2VideoProcessor", "size": {"shortest_edge": 292}}
    (tmp_path / "video_preprocessor_config.json").write_text(json.dumps(video))
    for config in (video, {"video_processor": video}, tmp_path):
        with pytest.raises(ValueError, match=r"video_processor.*Molmo2.*not among"):
            fr.Preprocessor.from_config(config)


def test_an_unsupported_processor_gets_a_short_message():
    with pytest.raises(ValueError, match="FuyuImageProcessor") as error:
        fr.Preprocessor.from_config({"image_processor_type": "FuyuImageProcessor"})
    assert len(str(error.value)) < 240


def test_an_unusable_config_says_why(tmp_path):
    with pytest.raises(FileNotFoundError, match="preprocessor_config"):
        fr.Preprocessor.from_config(tmp_path)
    path = tmp_path / "preprocessor_config.json"
    for text, message in [("{", "not valid JSON"), ("[]", "JSON object"), ("{}", "image_processor_type")]:
        path.write_text(text)
        with pytest.raises(ValueError, match=message):
            fr.Preprocessor.from_config(path)
    with pytest.raises(ValueError, match="image_processor_type"):
        fr.Preprocessor.from_config({"size": 224, "do_center_crop": True, "crop_size": 224})


def test_the_example_recognises_a_cat(photos, tmp_path):
    try:
        for name in ("preprocessor_config.json", "config.json", "model.safetensors"):
            huggingface_hub.hf_hub_download("microsoft/resnet-50", name)
    except (OSError, RuntimeError) as error:
        pytest.skip(f"the model cannot be downloaded from Hugging Face: {type(error).__name__}")
    photos[0].save(tmp_path / "cat.jpg")
    example = Path(__file__).parents[2] / "examples" / "classify.py"
    best = subprocess.check_output([sys.executable, example, tmp_path / "cat.jpg"], text=True).splitlines()[1]
    assert "cat" in best
