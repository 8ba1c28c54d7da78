"""The transformers image and video processors that can be reproduced, each as a row of data over shared rules."""

from typing import Any

from ..recipe import CLIP, HALVES, IMAGENET
from . import keywords, resizes, settings, sizes, tiling
from .inputs import Arrangement
from .model import Processor

_LANCZOS, _LINEAR, _CUBIC = 1, 2, 3


def _defaults(size: dict[str, int] | None, resample: int, levels: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {
        "do_resize": True,
        "size": size,
        "default_to_square": size is None or "shortest_edge" not in size,
        "resample": resample,
        "do_center_crop": "crop_size" in more,
        "crop_size": None,
        "do_rescale": True,
        "rescale_factor": 1 / 255,
        "do_normalize": True,
        "image_mean": levels["mean"],
        "image_std": levels["std"],
        "do_pad": False,
        "pad_size": None,
        "do_convert_rgb": False,
    } | more


def _rgb(size: dict[str, int] | None, resample: int, levels: dict[str, Any], **more: Any) -> dict[str, Any]:
    return _defaults(size, resample, levels, do_convert_rgb=True, **more)


def _square(side: int) -> dict[str, int]:
    return {"height": side, "width": side}


def _short(side: int, long: int | None = None) -> dict[str, int]:
    return {"shortest_edge": side} | ({"longest_edge": long} if long else {})


def _with(spec: Processor, **defaults: Any) -> Processor:
    return spec._replace(defaults={**spec.defaults, **defaults})


_NO_CROP, _NO_PAD = {"do_center_crop": False}, {"do_pad": False}
_NEITHER = _NO_CROP | _NO_PAD
_TO_BATCH = {"pad_size": None}
_MASKED = {"pixel_mask": Arrangement.pixel_mask}
_OCR = "OCR is not resampling"
_LABELS = {"do_reduce_labels": False}

_CLIP = Processor(_rgb(_short(224), _CUBIC, CLIP, crop_size=224))
_MOBILENET = Processor(_defaults(_short(256), _LINEAR, HALVES, crop_size=224))
_DETR = Processor(
    _defaults(_short(800, 1333), _LINEAR, IMAGENET, do_pad=True, max_size=1333),
    _NO_CROP | {"default_to_square": False},
    migrate=settings.old_padding_flag,
    extra_inputs=_MASKED,
)
_MASKFORMER = _DETR._replace(
    defaults=_defaults(_short(800, 1333), _LINEAR, IMAGENET, max_size=None, size_divisor=32, ignore_index=None)
    | _LABELS,
    fixed={**_DETR.fixed, "do_pad": True, "_max_size": None, "size_divisibility": None},
    migrate=None,
    size=sizes.divisible_up,
)
_DPT = Processor(
    _defaults(_square(384), _CUBIC, HALVES, keep_aspect_ratio=False, ensure_multiple_of=1, size_divisor=None),
    _NO_CROP,
    size_rule=keywords.stretched,
    keywords=keywords.centred_on_multiples,
    size=sizes.min_change,
)
_JANUS = Processor(
    _defaults(_square(384), _CUBIC, CLIP, do_pad=True, min_size=14),
    _NO_CROP | {"background_color": None},
    size_rule=keywords.fit_square,
    size=sizes.fit_with_min_size,
    after=sizes.padded_with_mean,
)
_QWEN = Processor(
    _rgb(_short(56 * 56, 28 * 28 * 1280), _CUBIC, CLIP, patch_size=14, merge_size=2, temporal_patch_size=2)
    | {"min_pixels": None, "max_pixels": None, "stack_patches": None},
    _NEITHER,
    size_rule=keywords.pixel_budget,
    patch_order="YXVUctyx",
    extra_inputs={"image_grid_thw": Arrangement.frames_and_grids},
)
# These processors read their pixel bounds only from `size`.
_QWEN_BY_SIZE = _QWEN._replace(fixed=_NEITHER | {"min_pixels": None, "max_pixels": None})
_GLM = _with(_QWEN_BY_SIZE, size=_short(112 * 112, 28 * 28 * 15000))._replace(size=sizes.area_of_all_frames)
_HUNYUAN = _with(_QWEN, size=_short(512 * 512, 2048 * 2048), patch_size=16, temporal_patch_size=1)._replace(
    fixed=_NEITHER | {"resample": _CUBIC, "spatial_patch_size": None}, patch_order="YXctyx"
)
_SMALL_PATCHES = {"image_mean": HALVES["mean"], "image_std": HALVES["std"], "patch_size": 16, "temporal_patch_size": 1}
_LLAVA_NEXT = Processor(
    _rgb(_short(224), _CUBIC, CLIP, crop_size=224, do_pad=True)
    | {"image_grid_pinpoints": [[336, 672], [672, 336], [672, 672], [1008, 336], [336, 1008]]},
    {"aspect_ratio_setting": None},
    keywords=keywords.tiles_of_any_resolution,
    tiles=tiling.any_resolution,
    nesting="image, tile",
    extra_inputs={"image_sizes": Arrangement.original_sizes},
)
_IDEFICS3 = Processor(
    _rgb({"longest_edge": 1456}, _LANCZOS, HALVES, do_pad=True, do_image_splitting=True, return_row_col_info=False)
    | {"max_image_size": {"longest_edge": 364}},
    _NO_CROP | _TO_BATCH,
    size_rule=keywords.no_size,
    keywords=keywords.tiles_of_max_size,
    tiles=tiling.whole_tiles,
    nesting="sample, tile",
    extra_inputs={
        "pixel_attention_mask": Arrangement.pixel_mask,
        "rows": Arrangement.tile_rows,
        "cols": Arrangement.tile_columns,
    },
)
_OTHER_CROP = {"do_center_crop": "torchvision's crop is not reproduced for it"}

#: The keys are class names without "ImageProcessor". Pickles store these names.
PROCESSORS: dict[str, Processor] = {
    "Beit": Processor(_defaults(_square(224), _CUBIC, HALVES, crop_size=224, do_center_crop=False) | _LABELS, _NO_PAD),
    "Bit": _CLIP,
    "Blip": Processor(_rgb(_square(384), _CUBIC, CLIP), {"size_divisor": None}),
    "BridgeTower": Processor(
        _defaults(_short(288), _CUBIC, CLIP, crop_size=_short(288), do_pad=True, size_divisor=32),
        _TO_BATCH,
        size_rule=keywords.short_side,
        keywords=keywords.cropped_to_short_side,
        size=sizes.short_side_as_coco,
        extra_inputs=_MASKED,
    ),
    "Chameleon": Processor(_rgb(_short(512), _LANCZOS, {"mean": 1, "std": 1}, crop_size=512, rescale_factor=0.0078)),
    "ChineseCLIP": _CLIP,
    "CLIP": _CLIP._replace(migrate=settings.old_square_flag),
    "CohereCompass": _QWEN,
    "ConditionalDetr": _DETR,
    "ConvNext": Processor(
        _defaults(_short(384), _CUBIC, HALVES, crop_pct=224 / 256), _NO_PAD, size_rule=keywords.cropped_fraction
    ),
    "Cosmos3Edge": _with(_GLM, size=_short(256 * 256, 4096 * 4096), **_SMALL_PATCHES)._replace(patch_order="YXVUyxct"),
    "DeepseekVL": _JANUS,
    "DeformableDetr": _DETR,
    "DeiT": Processor(_defaults(_square(256), _CUBIC, HALVES, crop_size=224)),
    "Detr": _DETR,
    "DINOv3ViT": Processor(
        _defaults(_square(224), _LINEAR, IMAGENET),
        _NO_PAD,
        _OTHER_CROP,
        keywords=keywords.on_torchvision,
        float_resize=resizes.as_floats,
    ),
    "DPT": _with(_DPT, **_LABELS),
    "EfficientNet": Processor(
        _defaults(_square(346), _CUBIC, HALVES, crop_size=289, do_center_crop=False)
        | {"rescale_offset": False, "include_top": True},
        _NO_PAD,
        keywords=keywords.offset_and_scaled,
    ),
    "Ernie4_5_VLMoe": _with(_QWEN_BY_SIZE, size=_short(56 * 56, 28 * 28 * 6177), temporal_patch_size=1),
    "Gemma3": Processor(
        _rgb(_square(224), _LINEAR, HALVES, do_pan_and_scan=False, pan_and_scan_min_crop_size=None)
        | {"pan_and_scan_max_num_crops": None, "pan_and_scan_min_ratio_to_activate": None},
        _NEITHER,
        keywords=keywords.panned,
        tiles=tiling.pan_and_scan,
        tiles_if="do_pan_and_scan",
        extra_inputs={"num_crops": Arrangement.crop_counts},
    ),
    "Gemma4": Processor(
        _rgb(None, _CUBIC, {"mean": 0, "std": 1}, do_normalize=False)
        | {"patch_size": 16, "max_soft_tokens": 280, "pooling_kernel_size": 3},
        _NEITHER,
        size_rule=keywords.no_size,
        size=sizes.max_tokens,
        patch_order="YXyxct",
        extra_inputs={
            "image_position_ids": Arrangement.patch_positions,
            "num_soft_tokens_per_image": Arrangement.token_counts,
        },
    ),
    "Glm46V": _GLM,
    "Glm4v": _GLM,
    "Glmga": _GLM._replace(fixed={**_GLM.fixed, "patch_expand_factor": 1}),
    "GLPN": Processor(
        _defaults(None, _LINEAR, {"mean": None, "std": None}, do_normalize=False, size_divisor=32),
        _NEITHER,
        size_rule=keywords.divisible,
        size=sizes.divisible_down,
    ),
    "GotOcr2": Processor(
        _rgb(_square(384), _CUBIC, CLIP, crop_to_patches=False, min_patches=1, max_patches=12),
        _NEITHER,
        keywords=keywords.tiles_of_size,
        tiles=tiling.nearest_shape,
        tiles_if="crop_to_patches",
        extra_inputs={"num_patches": Arrangement.view_counts},
    ),
    "GroundingDino": _DETR,
    "HunYuanVL": _HUNYUAN,
    "HYV4VL": _HUNYUAN,
    "Idefics2": Processor(
        _rgb(_short(378, 980), _LINEAR, HALVES, do_pad=True, do_image_splitting=False),
        _NO_CROP | _TO_BATCH,
        size=sizes.between_sides,
        tiles=tiling.quarters,
        tiles_if="do_image_splitting",
        nesting="sample, tile",
        extra_inputs={"pixel_attention_mask": Arrangement.pixel_mask},
    ),
    "Idefics3": _IDEFICS3,
    "Janus": _JANUS,
    "LayoutLMv3": Processor(_defaults(_square(224), _LINEAR, HALVES, apply_ocr=True), _NEITHER, {"apply_ocr": _OCR}),
    "Levit": Processor(_defaults(_short(224), _CUBIC, IMAGENET, crop_size=224), size_rule=keywords.larger_as_imagenet),
    "Llava": _CLIP._replace(before=sizes.padded_with_mean),
    "LlavaNext": _LLAVA_NEXT,
    "LlavaOnevision": _LLAVA_NEXT._replace(
        defaults=_rgb(_square(384), _CUBIC, CLIP, default_to_square=False, do_pad=True)
        | {"image_grid_pinpoints": [[384 * rows, 384 * columns] for rows in range(1, 7) for columns in range(1, 7)]},
        tiles_only_alone=True,
        extra_inputs={"image_sizes": Arrangement.original_sizes, "batch_num_images": Arrangement.image_counts},
    ),
    "Mask2Former": _MASKFORMER,
    "MaskFormer": _MASKFORMER,
    "Mllama": Processor(
        _rgb(_square(224), _LINEAR, HALVES, max_image_tiles=4),
        _NO_CROP | {"do_pad": True},
        keywords=keywords.tiles_of_size,
        tiles=tiling.min_scaling,
        nesting="sample, image, tile",
        extra_inputs={
            "aspect_ratio_ids": Arrangement.grid_numbers,
            "aspect_ratio_mask": Arrangement.tile_mask,
            "num_tiles": Arrangement.tile_counts,
        },
    ),
    "MobileNetV1": _MOBILENET,
    "MobileNetV2": _with(_MOBILENET, **_LABELS)._replace(fixed=_NO_PAD),
    "MobileViT": Processor(
        _defaults(_short(224), _CUBIC, HALVES, crop_size=256, do_flip_channel_order=True) | _LABELS,
        _NO_PAD | {"do_normalize": False, "do_flip_channels": None},
    ),
    "Ovis2_5": _with(_QWEN_BY_SIZE, size=_short(448 * 448, 1344 * 1792), resample=_LINEAR, **_SMALL_PATCHES)._replace(
        size=sizes.area_of_bounded_shape
    ),
    "Owlv2": Processor(
        _rgb(_square(960), _LINEAR, CLIP, do_pad=True),
        _NO_CROP,
        size_rule=keywords.stretched,
        migrate=settings.old_rescale_flag,
        before=sizes.padded_with_black,
        float_resize=resizes.smoothed_and_zoomed,
    ),
    "OwlViT": Processor(
        _rgb(_square(768), _CUBIC, CLIP, crop_size=768, do_center_crop=False), migrate=settings.old_rescale_flag
    ),
    "PaddleOCRVL": _with(_QWEN, size=_short(384 * 384, 1536 * 1536), temporal_patch_size=1)._replace(
        size=sizes.area_of_a_patch_or_more, patch_order="YXctyx", keeps_patch_axes=True
    ),
    "Perceiver": Processor(
        _defaults(_square(224), _CUBIC, IMAGENET, crop_size=256),
        size_rule=keywords.stretched,
        keywords=keywords.cropped_first,
        before=sizes.fraction_of_centre,
    ),
    "Pixtral": Processor(
        _rgb({"longest_edge": 1024}, _CUBIC, CLIP, do_pad=True, patch_size=_square(16)),
        _TO_BATCH,
        size_rule=keywords.long_side,
        size=sizes.shrink_to_patches,
        extra_inputs={"image_sizes": Arrangement.unpadded_sizes},
    ),
    "PoolFormer": Processor(
        _defaults(_short(224), _CUBIC, IMAGENET, crop_size=224, crop_pct=0.9), size_rule=keywords.larger_by_fraction
    ),
    "PPChart2Table": Processor(_defaults(_square(1024), _CUBIC, CLIP)),
    "PromptDepthAnything": _DPT._replace(fixed=_NO_CROP | {"do_convert_rgb": False, "prompt_scale_to_meter": None}),
    "Pvt": Processor(_defaults(_square(224), _CUBIC, IMAGENET)),
    "Qwen2VL": _QWEN,
    "RfDetr": _DETR._replace(keywords=keywords.without_antialiasing, float_resize=resizes.as_floats),
    "RTDetr": Processor(
        _defaults(_square(640), _LINEAR, IMAGENET, do_normalize=False, default_to_square=False),
        _NO_CROP,
        extra_inputs=_MASKED,
    ),
    "Sam": Processor(
        _rgb({"longest_edge": 1024}, _LINEAR, IMAGENET, do_pad=True, pad_size=_square(1024)),
        size_rule=keywords.long_side,
        size=sizes.fit_half_up,
        extra_inputs={"original_sizes": Arrangement.original_sizes, "reshaped_input_sizes": Arrangement.resized_sizes},
    ),
    "Sam2": Processor(
        _rgb(_square(1024), _LINEAR, IMAGENET),
        refused=_OTHER_CROP,
        keywords=keywords.on_torchvision,
        extra_inputs={"original_sizes": Arrangement.original_sizes},
    ),
    "Segformer": Processor(_defaults(_square(512), _LINEAR, IMAGENET) | _LABELS, _NEITHER),
    "SegGpt": Processor(_defaults(_square(448), _CUBIC, IMAGENET), _NEITHER | {"do_convert_rgb": False}),
    "Siglip": Processor(_rgb(_square(224), _CUBIC, HALVES, default_to_square=False)),
    "Siglip2": Processor(
        _defaults(None, _LINEAR, HALVES, patch_size=16, max_num_patches=256),
        _NEITHER,
        size_rule=keywords.no_size,
        size=sizes.max_patches,
        patch_order="YXyxct",
        extra_inputs={"pixel_attention_mask": Arrangement.patch_mask, "spatial_shapes": Arrangement.patch_grids},
    ),
    "SmolVLM": _IDEFICS3,
    "SuperPoint": Processor(
        _defaults({"height": 480, "width": 640}, _LINEAR, HALVES, default_to_square=False, do_grayscale=False),
        _NEITHER | {"do_normalize": False},
        {"do_grayscale": "mixing colours after the resize is not resampling"},
    ),
    "TextNet": Processor(
        _rgb(_short(640), _LINEAR, IMAGENET, crop_size=224, do_center_crop=False, size_divisor=32),
        _NO_PAD,
        size_rule=keywords.short_side,
        size=sizes.divisible_up,
    ),
    "VideoLlama3": _with(_QWEN, **_SMALL_PATCHES | {"patch_size": 14}, merge_size=1)._replace(
        extra_inputs={**_QWEN.extra_inputs, "image_merge_sizes": Arrangement.merge_sizes}
    ),
    "Vilt": Processor(
        _defaults(_short(384), _CUBIC, HALVES, do_pad=True, size_divisor=32),
        _NO_CROP | _TO_BATCH,
        size_rule=keywords.short_side,
        size=sizes.short_side_as_coco,
        extra_inputs=_MASKED,
    ),
    "ViT": Processor(_defaults(_square(224), _LINEAR, HALVES)),
    "Yolos": _DETR._replace(size=sizes.whole_patches_down),
}


def _video(spec: Processor, key: str = "pixel_values_videos", **defaults: Any) -> Processor:
    return _with(spec, **defaults)._replace(fixed={**spec.fixed, **_NO_PAD}, video_key=key)


_VIDEO_GRIDS = {"video_grid_thw": Arrangement.frames_and_grids}
_GLM_VIDEO = _video(_GLM, size=_short(112 * 112, 28 * 28 * 60000))._replace(extra_inputs=_VIDEO_GRIDS)
_QWEN3_VIDEO = _with(
    _GLM_VIDEO,
    **_SMALL_PATCHES | {"temporal_patch_size": 2, "size": _short(32 * 32 * 128, 32 * 32 * 768)},
    cap_pixels_per_frame=False,
    max_video_tokens=768,
)
_CLIP_384 = Processor(_rgb(_square(384), _CUBIC, CLIP))
_VIDEOMAE = _video(Processor(_rgb(_short(224), _LINEAR, HALVES, crop_size=224)), "pixel_values")

#: The keys are class names without "Processor". Pickles store these names too.
VIDEO_PROCESSORS: dict[str, Processor] = {
    "CohereCompassVideo": _QWEN3_VIDEO,
    "Cosmos3EdgeVideo": _with(_GLM_VIDEO, size=_short(64 * 64, 24 * 1024 * 1024), **_SMALL_PATCHES)._replace(
        patch_order="YXVUyxct"
    ),
    "Glm46VVideo": _GLM_VIDEO,
    "Glm4vVideo": _GLM_VIDEO,
    "GlmgaVideo": _with(_GLM_VIDEO, size=_short(112 * 112, 28 * 28 * 111580), patch_expand_factor=1),
    "InstructBlipVideoVideo": _video(_CLIP_384, "pixel_values"),
    "InternVLVideo": _video(_CLIP_384),
    "LlavaNextVideoVideo": _video(_CLIP),
    "LlavaOnevisionVideo": _video(_CLIP_384, default_to_square=False),
    "PerceptionLMVideo": _video(Processor(_rgb(_square(448), _CUBIC, HALVES))),
    "Qwen2VLVideo": _video(
        _QWEN, size=_short(28 * 28 * 128, 28 * 28 * 768), cap_pixels_per_frame=False, max_video_tokens=128000
    )._replace(size=sizes.area_of_each_frame, extra_inputs=_VIDEO_GRIDS),
    "Qwen3VLVideo": _QWEN3_VIDEO,
    "Sam2VideoVideo": _video(Processor(_rgb(_square(1024), _LINEAR, IMAGENET)))._replace(
        size_rule=keywords.stretched,
        extra_inputs={"original_sizes": Arrangement.original_sizes, "reshaped_input_sizes": Arrangement.asked_sizes},
    ),
    "TimesformerVideo": _with(_VIDEOMAE, image_mean=IMAGENET["mean"], image_std=IMAGENET["std"]),
    "VideoLlavaVideo": _video(_CLIP),
    "VideoMAEVideo": _VIDEOMAE,
    "VideomtVideo": _video(Processor(_rgb(_square(640), _LINEAR, IMAGENET))),
    "VivitVideo": _with(_VIDEOMAE, size=_short(256), rescale_factor=1 / 127.5)._replace(
        keywords=keywords.offset_by_one
    ),
    "VJEPA2Video": _video(
        Processor(_defaults(_square(292), _LINEAR, IMAGENET, crop_size=256), migrate=settings.size_from_crop)
    ),
}

ROWS = PROCESSORS | VIDEO_PROCESSORS

UNSUPPORTED = "it is not among the processors in docs/preprocessing.md, so give its steps as Preprocessor's keywords"

#: These processors are refused because of what they do, and each has its reason.
REFUSED = {"ImageGPT": "clustering colours is not resampling", "LayoutLMv2": _OCR}

#: transformers reads these names in published configs as other classes.
ALIASES = {"Qwen2_5_VL": "Qwen2VL", "Ernie4_5_VL_Moe": "Ernie4_5_VLMoe"}

#: The processor for a `model_type` in config.json, where the two are not named alike.
BY_MODEL_TYPE = {
    model_type: name
    for name, model_types in {
        "Beit": "data2vec-vision",
        "Bit": "dinov2 focalnet hiera pixio",
        "Blip": "blip-2 instructblip",
        "CLIP": "aimv2 aimv2_vision_model altclip florence2 git groupvit kosmos-2 metaclip_2 mlcd vipllava xclip",
        "ConvNext": "convnextv2 cvt regnet resnet",
        "DeformableDetr": "lw_detr",
        "Detr": "omdet-turbo table-transformer",
        "DPT": "depth_anything",
        "EfficientNet": "align",
        "Gemma3": "shieldgemma2 t5gemma2 t5gemma2_encoder",
        "Gemma4": "embedding_gemma2",
        "GotOcr2": "aya_vision internvl qianfan_ocr",
        "GroundingDino": "mm-grounding-dino",
        "LayoutLMv3": "udop",
        "LlavaNext": "granite4_vision llava_next_video",
        "MobileViT": "mobilevitv2",
        "Pixtral": "lighton_ocr mistral3 mistral_large4",
        "Pvt": "pvt_v2",
        "Qwen2VL": "colqwen2 cosmos3_omni dots3_note exaone4_5 hyperclovax_vision_v2 lfm3_vl llava_onevision1_5 "
        "qwen2_5_omni qwen2_5_vl qwen3_5 qwen3_5_moe qwen3_omni_moe qwen3_vl qwen4 qwen4_exp qwen4_moe",
        "RTDetr": "deimv2",
        "Sam": "sam_hq",
        "Sam2": "edgetam sam2_video",
        "Segformer": "upernet",
        "Siglip": "colpali gemma3n paligemma",
        "ViT": "clipseg dinat ijepa mgp-str swiftformer swin swinv2 trocr vit_mae vit_msn",
    }.items()
    for model_type in model_types.split()
}
