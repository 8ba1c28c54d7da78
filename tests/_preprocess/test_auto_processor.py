"""`Preprocessor.from_config` against what `AutoProcessor` makes of the same folder."""

import json

import numpy as np
import pytest
import tokenizers
import transformers
from PIL import Image
from transformers.models.auto.image_processing_auto import IMAGE_PROCESSOR_MAPPING_NAMES
from transformers.models.auto.processing_auto import PROCESSOR_MAPPING_NAMES

import fastresample as fr
from fastresample._preprocess.huggingface.processors import PROCESSORS
from fastresample._preprocess.huggingface.wrappers import WRAPPER_BY_MODEL_TYPE, WRAPPERS

SIZE = {"height": 28, "width": 28}
TOKENS = {f"{name}_token": f"<{name}>" for name in ("image", "boi", "eoi", "image_break", "image_end", "pad")}
TOKENS |= {"image_boundary_token": "<boundary>"}
TILED = {"image_processor_type": "GotOcr2ImageProcessorFast", "size": SIZE, "crop_to_patches": False}
PIXTRAL = {"image_processor_type": "PixtralImageProcessor", "patch_size": 14, "size": {"longest_edge": 1540}}
QWEN = {"image_processor_type": "Qwen2VLImageProcessor", "max_pixels": 9000}
OWN = {"LlavaNext": {"patch_size": 14}, "ColQwen2": {"visual_prompt_prefix": "<image>"}}


def noise(*shape):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, shape, np.uint8))


def write(folder, **files):
    for name, config in files.items():
        (folder / f"{name}.json").write_text(json.dumps(config))


def write_tokenizer(folder, **settings):
    model = tokenizers.models.WordLevel({"<unk>": 0}, unk_token="<unk>")
    tokenizer = transformers.TokenizersBackend(
        tokenizer_object=tokenizers.Tokenizer(model), extra_special_tokens=TOKENS
    )
    tokenizer.save_pretrained(folder)
    write(folder, tokenizer_config=json.loads((folder / "tokenizer_config.json").read_text()) | settings)


def assert_as_auto_processor(folder, images, text=None):
    processor = transformers.AutoProcessor.from_pretrained(folder, backend="pil")
    expected = processor(images=images, text=text, return_tensors="pt", padding=True)
    inputs = fr.Preprocessor.from_config(folder).model_inputs(images)
    assert inputs["pixel_values"].shape == expected["pixel_values"].shape
    for key in inputs.keys() & expected.keys():
        np.testing.assert_allclose(inputs[key], expected[key], atol=1e-5, rtol=0, err_msg=key)


def test_the_table_has_what_every_processor_class_passes():
    unrelated = {"return_tensors", "data_format", "return_row_col_info"}
    for model_type, name in PROCESSOR_MAPPING_NAMES.items():
        classes = IMAGE_PROCESSOR_MAPPING_NAMES.get(model_type, {}).values()
        if not {str(one).partition("ImageProcessor")[0] for one in classes} & PROCESSORS.keys():
            continue
        assert WRAPPER_BY_MODEL_TYPE.get(model_type) == (name if name in WRAPPERS else None)
        theirs = getattr(transformers, name)
        if getattr(theirs, "is_dummy", False) or not issubclass(theirs, transformers.ProcessorMixin):
            continue
        passed = getattr(theirs, "images_kwargs", {}) | getattr(theirs.valid_processor_kwargs, "_defaults", {}).get(
            "images_kwargs", {}
        )
        # The sizes of pan and scan mean nothing, since it is turned off.
        passed = {key: value for key, value in passed.items() if key not in unrelated and not key.startswith("pan_")}
        _, listed = WRAPPERS.get(name, ("", {}))
        # These two do in their own code what their rows say, and are run below.
        assert passed == ({} if name in ("ColQwen2Processor", "Idefics2Processor") else listed), name


@pytest.mark.parametrize(
    ("name", "config", "text"),
    [
        ("GotOcr2", TILED | {"crop_to_patches": True}, None),
        ("Siglip2", {"max_num_patches": 9, "patch_size": 4}, None),
        (
            "BridgeTower",
            {"size": {"shortest_edge": 64}, "crop_size": {"shortest_edge": 32}, "do_normalize": False},
            "a",
        ),
        ("LlavaNext", {"do_pad": False}, ["<image>", "<image>"]),
        ("Gemma3", {"size": SIZE, "do_pan_and_scan": True, "do_convert_rgb": None}, "<boi><boi>"),
        ("ColQwen2", QWEN, None),
        ("Idefics2", {"size": {"shortest_edge": 20, "longest_edge": 40}}, None),
        ("LightOnOcr", PIXTRAL | {"do_pad": False}, "<image><image>"),
    ],
)
def test_the_models_processor_overrides_the_image_config(name, config, text, tmp_path):
    config = {"image_processor_type": f"{name}ImageProcessor", "processor_class": f"{name}Processor"} | config
    write(tmp_path, preprocessor_config=config)
    write(tmp_path, processor_config=OWN.get(name, {}))
    write_tokenizer(tmp_path)
    channels = 4 if name in ("Gemma3", "Idefics2") else 3
    assert_as_auto_processor(tmp_path, [noise(60, 200, channels), noise(90, 70, channels)], text)


@pytest.mark.parametrize("file", ["processor_config", "preprocessor_config", "tokenizer_config", "config", None])
def test_any_file_may_name_the_class_that_tiles(file, tmp_path):
    files = {"preprocessor_config": dict(TILED), "config": {"model_type": "llava" if file else "aya_vision"}}
    if file:
        files.setdefault(file, {})["processor_class"] = "AyaVisionProcessor"
    write_tokenizer(tmp_path, **files.pop("tokenizer_config", {}))
    write(tmp_path, **files)
    assert len(fr.Preprocessor.from_config(tmp_path).model_inputs(noise(48, 64, 3))["pixel_values"]) == 13
    processor = transformers.AutoProcessor.from_pretrained(tmp_path, backend="pil")
    assert type(processor).__name__ == "AyaVisionProcessor"


def test_internvl_tiles_though_its_image_config_says_not_to():
    config = TILED | {"size": {"height": 448, "width": 448}, "processor_class": "InternVLProcessor"}
    assert fr.Preprocessor.from_config(config).model_inputs(noise(480, 640, 3))["pixel_values"].shape[0] == 13


def test_mistral_3_rounds_to_merged_patches(tmp_path):
    image, own = noise(480, 640, 3), {"processor_class": "PixtralProcessor", "patch_size": 14, "spatial_merge_size": 2}
    alone = PIXTRAL | {"processor_class": "PixtralProcessor"}
    write(tmp_path, preprocessor_config=alone)
    for config in (alone, tmp_path):
        with pytest.raises(ValueError, match="spatial_merge_size"):
            fr.Preprocessor.from_config(config)
    write(tmp_path, processor_config=own)
    write_tokenizer(tmp_path)
    processor = transformers.AutoProcessor.from_pretrained(tmp_path, backend="pil")
    expected = processor(images=[image], text="[IMG]", return_tensors="pt")
    assert expected["pixel_values"].shape == (1, 3, 504, 644)
    files = [tmp_path / "preprocessor_config.json", tmp_path / "processor_config.json"]
    for config in (tmp_path, *files, own | {"image_processor": PIXTRAL}, alone | {"spatial_merge_size": 2}):
        np.testing.assert_allclose(fr.Preprocessor.from_config(config)(image), expected["pixel_values"], atol=1e-5)


def test_the_nested_section_wins_in_a_folder_but_not_over_a_named_file(tmp_path):
    old, new = ({"image_processor_type": "SiglipImageProcessor", "size": [side, side]} for side in (8, 12))
    write(
        tmp_path,
        preprocessor_config=old,
        processor_config={"processor_class": "SiglipProcessor", "image_processor": new},
    )
    write_tokenizer(tmp_path)
    assert_as_auto_processor(tmp_path, [noise(20, 30, 3)])
    assert fr.Preprocessor.from_config(tmp_path / "preprocessor_config.json")(noise(20, 30, 3)).shape[2] == 8


def test_a_setting_that_was_saved_with_the_tokenizer_wins(tmp_path):
    write(tmp_path, preprocessor_config=QWEN | {"processor_class": "ColQwen2Processor"})
    write(tmp_path, processor_config=OWN["ColQwen2"])
    write_tokenizer(tmp_path, min_pixels=800, max_pixels=4000)
    with pytest.warns(FutureWarning, match="max_pixels"):
        assert_as_auto_processor(tmp_path, [noise(200, 300, 3)])
