"""Videos and processor objects, against transformers' own processors."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from processor_samples import assert_identical, pixels
from samples import ROUNDS

import fastresample as fr
from fastresample._preprocess.huggingface.processors import VIDEO_PROCESSORS

CHOICES = {
    "resample": [0, 1, 2, 3],
    "rescale_factor": [1 / 255, 0.003],
    "image_mean": [[0.4, 0.5, 0.6]],
    "do_rescale": [True, True, False],
    "do_normalize": [True, False],
    "do_center_crop": [True, False],
    "crop_size": [{"height": 21, "width": 34}, {"height": 60, "width": 47}],
    "patch_size": [2, 5],
    "merge_size": [1, 2, 3],
    "temporal_patch_size": [1, 2, 3],
    "patch_expand_factor": [1, 2],
    "cap_pixels_per_frame": [True, False],
    "max_video_tokens": [20, 300],
}


def their_class(name):
    return getattr(transformers, f"{name}Processor")


def assert_as_processor(inputs, processor, videos, case=""):
    expected = processor(videos, do_sample_frames=False)
    assert inputs.keys() == expected.keys(), case
    for key, wanted in expected.items():
        if isinstance(inputs[key], list):
            assert_identical(inputs[key], [video.numpy() for video in wanted], case)
        else:
            assert_identical(inputs[key], np.array([np.asarray(item) for item in wanted]), case)


@pytest.mark.parametrize("name", VIDEO_PROCESSORS)
def test_a_video_processor_is_reproduced_from_its_name_its_folder_and_itself(name, tmp_path):
    processor, videos = their_class(name)(), [pixels(3, 90, 150)]
    processor.save_pretrained(tmp_path)
    for config in ({"video_processor_type": f"{name}Processor"}, tmp_path, processor):
        preprocess = pickle.loads(pickle.dumps(fr.Preprocessor.from_config(config)))
        assert_as_processor(preprocess.model_inputs(videos=videos), processor, videos)


@pytest.mark.parametrize("name", VIDEO_PROCESSORS)
def test_random_video_settings_mean_what_they_do_to_transformers(name):
    rng, known = np.random.default_rng(list(name.encode())), VIDEO_PROCESSORS[name].defaults
    for _ in range(10 * ROUNDS):
        settings = {key: values[rng.integers(len(values))] for key, values in CHOICES.items() if key in known}
        settings["do_normalize"] |= not settings["do_rescale"]
        low, high = sorted(rng.integers(20, 70, 2).tolist())
        settings["size"] = {"height": low, "width": high} if name[0] == "S" or low % 2 else {"shortest_edge": low}
        if "merge_size" in known:
            settings["size"] = {"shortest_edge": 30 * low, "longest_edge": 200 * high}
        if name == "Cosmos3EdgeVideo":
            settings["temporal_patch_size"] = 1
        videos = [pixels(rng.integers(3, 8), *rng.integers(8, 120, 2), seed=k) for k in range(rng.integers(1, 4))]
        config = {"video_processor_type": f"{name}Processor", **settings}
        inputs = fr.Preprocessor.from_config(config).model_inputs(videos=videos)
        assert_as_processor(inputs, their_class(name)(**settings), videos, f"{settings} {[v.shape for v in videos]}")


@pytest.mark.parametrize("name", ["Qwen2VLVideo", "VideoMAEVideo"])
def test_every_form_of_a_video_gives_the_same_inputs(name):
    preprocess, video = fr.Preprocessor.from_config(their_class(name)()), pixels(3, 40, 60)
    expected, planar = preprocess.model_inputs(videos=[video]), torch.from_numpy(video).permute(0, 3, 1, 2).contiguous()
    for same in (video, video[None], [planar], [list(video)], [list(map(Image.fromarray, video))]):
        assert_identical(preprocess.model_inputs(videos=same), expected)
    reversed_channels = fr.Preprocessor.from_config(their_class(name)(), array_channels="BGR", dtype=torch.float32)
    inputs = reversed_channels.model_inputs(videos=[video[..., ::-1].copy()])
    assert_identical(inputs, {key: torch.from_numpy(value) for key, value in expected.items()})


def test_keywords_alone_treat_each_frame_as_an_image():
    preprocess, videos = fr.Preprocessor(short_side=20, pad="batch"), [pixels(2, 40, 60), pixels(2, 50, 30)]
    expected = preprocess([*videos[0], *videos[1]]).reshape(2, 2, 3, 33, 30)
    assert_identical(preprocess.model_inputs(videos=videos), {"pixel_values_videos": expected})


@pytest.mark.parametrize("has_video_config", [True, False])
def test_a_folder_serves_images_and_videos(tmp_path, has_video_config):
    for_images, image, videos = (
        transformers.Qwen2VLImageProcessorPil(max_pixels=5000),
        pixels(90, 70),
        [pixels(3, 99, 80)],
    )
    for_images.save_pretrained(tmp_path)
    if has_video_config:
        transformers.Qwen3VLVideoProcessor().save_pretrained(tmp_path)
    inputs = pickle.loads(pickle.dumps(fr.Preprocessor.from_config(tmp_path))).model_inputs(image, videos=videos)
    for_videos = transformers.AutoVideoProcessor.from_pretrained(tmp_path)
    expected = {
        **for_images(image, return_tensors="np"),
        **for_videos(videos, do_sample_frames=False, return_tensors="np"),
    }
    assert_identical(inputs, expected)


def test_an_unsupported_video_config_fails_only_for_videos(tmp_path):
    transformers.ViTImageProcessorPil().save_pretrained(tmp_path)
    (tmp_path / "video_preprocessor_config.json").write_text(
        json.dumps({"video_processor_type": "OtherVideoProcessor"})
    )
    preprocess = fr.Preprocessor.from_config(tmp_path)
    assert preprocess(pixels(9, 9)).shape == (1, 3, 224, 224)
    with pytest.raises(ValueError, match="OtherVideoProcessor"):
        preprocess.model_inputs(videos=[pixels(2, 9, 9)])


def test_bad_videos_are_refused():
    preprocess = fr.Preprocessor.from_config({"video_processor_type": "Qwen2VLVideoProcessor"})
    for videos, message in [
        ([], "videos is empty"),
        ([[]], "video 0 must be"),
        ([pixels(9, 9)], "video 0 must be"),
        ([[pixels(9, 9), pixels(9, 8)]], "frames of one size"),
    ]:
        with pytest.raises(ValueError, match=message):
            preprocess.model_inputs(videos=videos)
    with pytest.raises(ValueError, match="only videos"):
        preprocess.model_inputs(pixels(9, 9))
    with pytest.raises(ValueError, match="is for images"):
        fr.Preprocessor.from_config({"image_processor_type": "SamImageProcessor"}).model_inputs(videos=pixels(2, 9, 9))


@pytest.mark.parametrize("name", ["CLIPImageProcessor", "CLIPImageProcessorPil"])
def test_an_object_gives_its_own_backends_numbers(name):
    processor, image = getattr(transformers, name)(size=40, crop_size=45), pixels(100, 170)
    processor.image_mean = (0.1, 0.2, 0.3)
    expected = dict(processor(image, return_tensors="np"))
    assert_identical(fr.Preprocessor.from_config(processor).model_inputs(image), expected)
    processor.resize = lambda image, **options: image
    with pytest.raises(ValueError, match="its own resize"):
        fr.Preprocessor.from_config(processor)


def test_the_manual_lists_the_video_processors():
    manual = (Path(__file__).parents[2] / "docs" / "preprocessing.md").read_text()
    listed = manual.partition("<!-- video processors -->")[2].partition("<!-- end -->")[0]
    assert [f"{name}Video" for name in re.findall(r"\w+", listed)] == list(VIDEO_PROCESSORS)
