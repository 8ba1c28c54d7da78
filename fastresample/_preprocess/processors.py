"""The transformers image processors that can be reproduced, and what each assumes where a config is silent."""

from __future__ import annotations

from typing import Any

from .presets import CLIP, HALVES, IMAGENET


def _defaults(size: dict[str, int], resample: int, levels: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {
        "do_resize": True,
        "size": size,
        "default_to_square": "height" in size,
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


def _square(side: int) -> dict[str, int]:
    return {"height": side, "width": side}


_LINEAR, _CUBIC = 2, 3
_CLIP = _defaults({"shortest_edge": 224}, _CUBIC, CLIP, crop_size=224, do_convert_rgb=True)
_MOBILENET = _defaults({"shortest_edge": 256}, _LINEAR, HALVES, crop_size=224)
_DETR = _defaults({"shortest_edge": 800, "longest_edge": 1333}, _LINEAR, IMAGENET, do_pad=True, max_size=1333)

#: By class name, less "ImageProcessor". A config may hold the settings that are listed for its class.
DEFAULTS: dict[str, dict[str, Any]] = {
    "Beit": _defaults(_square(224), _CUBIC, HALVES, crop_size=224, do_center_crop=False),
    "Bit": _CLIP,
    "Blip": _defaults(_square(384), _CUBIC, CLIP, do_convert_rgb=True),
    "ChineseCLIP": _CLIP,
    "CLIP": _CLIP,
    "ConditionalDetr": _DETR,
    "ConvNext": _defaults({"shortest_edge": 384}, _CUBIC, HALVES, crop_pct=224 / 256),
    "DeformableDetr": _DETR,
    "DeiT": _defaults(_square(256), _CUBIC, HALVES, crop_size=224),
    "Detr": _DETR,
    "GroundingDino": _DETR,
    "MobileNetV1": _MOBILENET,
    "MobileNetV2": _MOBILENET,
    "OwlViT": _defaults(_square(768), _CUBIC, CLIP, crop_size=768, do_center_crop=False, do_convert_rgb=True),
    "Pvt": _defaults(_square(224), _CUBIC, IMAGENET),
    "Qwen2VL": _defaults(
        {"shortest_edge": 56 * 56, "longest_edge": 28 * 28 * 1280},
        _CUBIC,
        CLIP,
        do_convert_rgb=True,
        min_pixels=None,
        max_pixels=None,
        patch_size=14,
        merge_size=2,
        temporal_patch_size=2,
    ),
    "RTDetr": _defaults(_square(640), _LINEAR, IMAGENET, do_normalize=False, default_to_square=False),
    "Segformer": _defaults(_square(512), _LINEAR, IMAGENET),
    "Siglip": _defaults(_square(224), _CUBIC, HALVES, default_to_square=False, do_convert_rgb=True),
    "ViT": _defaults(_square(224), _LINEAR, HALVES),
}

#: Settings that these classes take and then pass over.
IGNORED = {
    **dict.fromkeys(("Beit", "ConvNext", "MobileNetV2"), ("do_pad",)),
    **dict.fromkeys(
        ("ConditionalDetr", "DeformableDetr", "Detr", "GroundingDino"), ("default_to_square", "do_center_crop")
    ),
    **dict.fromkeys(("Qwen2VL", "Segformer"), ("do_center_crop", "do_pad")),
    "RTDetr": ("do_center_crop",),
}

#: Names in published configs that transformers reads as another class's.
ALIASES = {"Qwen2_5_VL": "Qwen2VL"}

#: The processor for a `model_type` in config.json, where the two are not named alike.
BY_MODEL_TYPE = {
    "convnextv2": "ConvNext",
    "cvt": "ConvNext",
    "dinov2": "Bit",
    "regnet": "ConvNext",
    "resnet": "ConvNext",
    "swin": "ViT",
    "swinv2": "ViT",
    "vit_mae": "ViT",
    "vit_msn": "ViT",
}
