"""`patch("transformers")`: a processor returns what it did, and we serve every call that we can match."""

import pickle
from functools import partial

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from PIL import Image
from processor_samples import assert_identical, pixels
from samples import ROUNDS

import fastresample as fr
from fastresample._preprocess.huggingface.processors import PROCESSORS, VIDEO_PROCESSORS
from fastresample._preprocess.render import Renderer
from fastresample.compat import patch

CLASSES = [f"{name}ImageProcessor{backend}" for name in PROCESSORS for backend in ("", "Pil")]
CLASSES = [name for name in CLASSES if hasattr(transformers, name)]
NEEDED = {"LayoutLMv3": {"apply_ocr": False}}


@pytest.fixture
def compare(monkeypatch):
    """``compare(call)`` checks that the patch leaves the outcome as it is, and returns whether we served the call."""
    rendered, render = [], Renderer.render
    monkeypatch.setattr(Renderer, "render", lambda *arguments: (render(*arguments), rendered.append(True)))

    def compare(call, case=""):
        expected = call()
        with patch("transformers"):
            assert_identical(call(), expected, case)
            # The first call also ran the probe.
            rendered.clear()
            assert_identical(call(), expected, case)
        return bool(rendered)

    return compare


def as_tensor(image):
    return torch.from_numpy(image).movedim(-1, -3).contiguous()


def small_sizes(processor, rng):
    """Returns per-call options with small random lengths, in the form that the processor's own sizes have."""
    options, is_square = {}, any(name in type(processor).__name__ for name in ("Janus", "Deepseek", "Mllama"))
    for key in ("size", "crop_size"):
        if size := getattr(processor, key, None):
            names, lengths = sorted(dict(size), key="longest_edge".__eq__), sorted(rng.integers(20, 70, 2).tolist())
            lengths = [lengths[0] * 60, lengths[1] * 200] if hasattr(processor, "merge_size") else lengths
            options[key] = dict(zip(names, lengths[:1] * 2 if is_square else lengths, strict=False))
    if hasattr(processor, "image_grid_pinpoints"):
        return {"size": {"height": 32, "width": 32}, "crop_size": 32, "image_grid_pinpoints": [[32, 64], [96, 32]]}
    return options | ({"max_image_size": {"longest_edge": 24}} if "max_image_size" in vars(processor) else {})


@pytest.mark.parametrize("name", CLASSES)
def test_an_image_processor_is_served(name, compare):
    processor = getattr(transformers, name)(**NEEDED.get(name.partition("Image")[0], {}))
    assert compare(lambda: processor(Image.fromarray(pixels(90, 150)), return_tensors="pt"))


@pytest.mark.parametrize("name", CLASSES)
def test_random_calls_give_the_same_types_keys_and_values(name, compare):
    processor = getattr(transformers, name)(**NEEDED.get(name.partition("Image")[0], {}))
    rng, served = np.random.default_rng(list(name.encode())), 0
    for _ in range(12 * ROUNDS):
        options = small_sizes(processor, rng) | {"return_tensors": [None, None, "np", "pt"][rng.integers(4)]}
        flags = [key for key, value in vars(processor).items() if isinstance(value, bool) or key.startswith("do_")]
        options |= {flag: not getattr(processor, flag) for flag in flags if rng.random() < 0.1}
        options |= {"resample": int(rng.integers(4))} if rng.random() < 0.3 else {}
        kind = [Image.fromarray, np.asarray, as_tensor][rng.integers(3)]
        sizes = rng.integers(8, 160, (rng.integers(1, 4), 2))
        images = [kind(pixels(*size, seed=k)) for k, size in enumerate(sizes)]
        batch = [images, images, [images, images[:1]], images[0], np.stack([pixels(*sizes[0])] * 2)][rng.integers(5)]
        call = partial(processor, batch, **options)
        try:
            call()
        except Exception:
            # Some of these options do not go together.
            continue
        served += compare(call, f"{options} {sizes} {kind} {type(batch)}")
    assert served


@pytest.mark.parametrize("name", VIDEO_PROCESSORS)
def test_a_video_processor_is_served(name, compare):
    processor, rng = getattr(transformers, f"{name}Processor")(), np.random.default_rng(0)
    options = {key: value for key, value in small_sizes(processor, rng).items() if key != "max_image_size"}
    options["do_sample_frames"] = False
    assert compare(lambda: processor([pixels(3, 190, 270)] * 2, return_tensors="pt", **options))
    assert compare(lambda: processor([as_tensor(pixels(5, 250, 170)), as_tensor(pixels(2, 90, 40))], **options))
    assert compare(lambda: processor(list(map(Image.fromarray, pixels(4, 130, 370))), return_tensors="np", **options))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_transformers_samples_the_frames_once(compare, dtype):
    processor, video = transformers.Qwen3VLVideoProcessor(), pixels(40, 180, 270).astype(dtype)

    def call():
        metadata = [{"total_num_frames": 40, "fps": 10}]
        inputs = processor([video], video_metadata=metadata, fps=1.5, return_metadata=True, return_tensors="pt")
        assert inputs["video_grid_thw"][0, 0] == 3
        return {**inputs, "video_metadata": [vars(each) for each in inputs["video_metadata"]]}

    assert compare(call) == (dtype == np.uint8)


def test_what_we_cannot_match_goes_to_the_original(compare):
    vit, image = transformers.ViTImageProcessor(), pixels(50, 70)
    box = {"image_id": 0, "annotations": [{"bbox": [1, 2, 9, 9], "category_id": 1, "area": 81}]}
    for k, call in enumerate([
        lambda: vit(image.astype(np.float32)),
        lambda: vit(Image.fromarray(image).convert("RGBA"), do_convert_rgb=True),
        lambda: vit(pixels(3, 70)),
        lambda: vit(image, input_data_format="channels_first", do_normalize=False),
        lambda: transformers.DonutImageProcessor(size=64)(image),
        lambda: transformers.Owlv2ImageProcessor(size=20, do_rescale=False)(image),
        lambda: transformers.SegformerImageProcessor(size=32)(image, segmentation_maps=image[..., 0]),
        lambda: transformers.DetrImageProcessor(size={"height": 9, "width": 9})(image, annotations=box),
    ]):  # fmt: skip
        assert not compare(call, k), k
    with patch("transformers"):
        assert vit(as_tensor(image).to("meta"))["pixel_values"][0].is_meta
        assert vit(image, device="meta")["pixel_values"][0].is_meta
        with pytest.raises(TypeError, match="unknown"):
            vit(image, unknown=1)


def test_small_jobs_that_need_no_resize_go_to_the_original(compare):
    vit, videomae = transformers.ViTImageProcessor(), transformers.VideoMAEVideoProcessor(size=64, crop_size=64)
    assert not compare(lambda: vit(pixels(224, 224)))
    assert compare(lambda: vit(pixels(8, 224, 224)))
    assert not compare(lambda: videomae(pixels(8, 64, 64)))


def test_a_crop_that_is_larger_than_the_image_is_padded_as_each_backend_pads_it(compare):
    for name in ("CLIPImageProcessor", "PerceiverImageProcessor"):
        for processor in (getattr(transformers, name)(), getattr(transformers, f"{name}Pil")()):
            for size, crop in [(40, 45), (47, 40), (40, 30)]:
                assert compare(partial(processor, pixels(51, 70), size=(size, size), crop_size=crop))


def test_a_subclass_is_served_unless_it_overrides_a_step(compare):
    class Smaller(transformers.ViTImageProcessor):
        size = 30

    class Selective(Smaller):
        def resize(self, image, **options):
            # No probe can see this.
            return super().resize(image.flip(-1) if image.shape[-1] == 70 else image, **options)

    assert compare(lambda: Smaller()(pixels(50, 70)))
    assert not compare(lambda: Selective()(pixels(50, 70)))


def test_a_version_with_other_numbers_is_left_alone(compare, monkeypatch):
    backend, resize = transformers.image_processing_backends, transformers.image_processing_backends.tvF.resize
    monkeypatch.setattr(
        backend.tvF, "resize", lambda *given, **options: resize(*given, **options | {"antialias": False})
    )
    assert not compare(lambda: transformers.ViTImageProcessor()(pixels(500, 700)))


def test_settings_that_change_between_calls_are_followed():
    processor, image = transformers.ViTImageProcessor(), pixels(50, 70)
    with patch("transformers"):
        processor(image)
        processor.size, processor.image_std = {"height": 20, "width": 30}, (1, 2, 3)
        results = [processor(image), pickle.loads(pickle.dumps(processor))(image, size=40)]
    assert_identical(results, [processor(image), processor(image, size=40)])


def test_an_unedited_pipeline_gives_the_same_scores(compare):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**sizes))
    classify = transformers.pipeline("image-classification", model, image_processor=transformers.ViTImageProcessor())
    assert compare(lambda: np.array([best["score"] for best in classify(Image.fromarray(pixels(300, 400)))]))


def test_qwen2_vl_processor_gives_the_same_prompt_and_pixels(compare):
    words = ["<|image_pad|>", "<|video_pad|>", "and"]
    vocabulary = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: k for k, word in enumerate(words)}, "and"))
    processor = transformers.Qwen2VLProcessor(
        image_processor=transformers.Qwen2VLImageProcessor(),
        tokenizer=transformers.PreTrainedTokenizerFast(tokenizer_object=vocabulary, extra_special_tokens=words[:2]),
        video_processor=transformers.Qwen2VLVideoProcessor(),
    )
    images, videos = [Image.fromarray(pixels(90, 150))], [pixels(3, 160, 280)]
    assert compare(lambda: processor(images, words[0], return_tensors="pt", max_pixels=5000))
    assert compare(lambda: processor(text=words[1], videos=videos, return_tensors="pt"))
    inputs = fr.Preprocessor.from_config(processor).model_inputs(images, videos=videos)
    expected = processor(images, "and".join(words[:2]), videos, return_tensors="np")
    assert_identical(inputs, {key: expected[key] for key in expected if "pixel" in key or "grid" in key})
