"""The classes that `AutoProcessor` puts around an image processor, where they replace some of its settings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .settings import positive

_TILED = {"crop_to_patches": True}
_PADDED = {"do_pad": True}
_WHOLE_RGB = {"do_convert_rgb": True, "do_pan_and_scan": False}

#: What each class passes to its image processor on every call. Those that are not listed pass nothing.
OVERRIDES: dict[str, dict[str, Any]] = {
    "AyaVisionProcessor": _TILED,
    "BridgeTowerProcessor": {"do_normalize": True, "do_center_crop": True},
    "ColPaliProcessor": {"do_convert_rgb": True},
    # It pads each image's patches to the longest sequence afterwards.
    "ColQwen2Processor": {"stack_patches": True},
    "Gemma3Processor": _WHOLE_RGB,
    "GotOcr2Processor": {"crop_to_patches": False, "min_patches": 1, "max_patches": 12},
    "Granite4VisionProcessor": _PADDED,
    # It discards alpha first, so nothing is left to put on white.
    "Idefics2Processor": {"do_convert_rgb": False},
    "InternVLProcessor": _TILED,
    "LightOnOcrProcessor": _PADDED,
    "LlavaNextProcessor": _PADDED,
    "QianfanOCRProcessor": _TILED,
    "ShieldGemma2Processor": _WHOLE_RGB,
    "Siglip2Processor": {"max_num_patches": 256, "patch_size": 16},
}

#: The class for a `model_type` in config.json, where no file names one.
WRAPPER_BY_MODEL_TYPE = {
    "aya_vision": "AyaVisionProcessor",
    "bridgetower": "BridgeTowerProcessor",
    "colpali": "ColPaliProcessor",
    "colqwen2": "ColQwen2Processor",
    "gemma3": "Gemma3Processor",
    "got_ocr2": "GotOcr2Processor",
    "granite4_vision": "Granite4VisionProcessor",
    "idefics2": "Idefics2Processor",
    "internvl": "InternVLProcessor",
    "lighton_ocr": "LightOnOcrProcessor",
    "llava_next": "LlavaNextProcessor",
    "mistral3": "PixtralProcessor",
    "mistral_large4": "PixtralProcessor",
    "pixtral": "PixtralProcessor",
    "qianfan_ocr": "QianfanOCRProcessor",
    "shieldgemma2": "ShieldGemma2Processor",
    "siglip2": "Siglip2Processor",
    "t5gemma2": "Gemma3Processor",
    "t5gemma2_encoder": "Gemma3Processor",
}

_PIXTRAL_PATCH = 16


def overrides(name: str, own: Mapping[str, Any] | None, image: Mapping[str, Any]) -> dict[str, Any]:
    """What the class `name` passes. `own` is its processor_config.json, or None if the caller did not give that."""
    if name != "PixtralProcessor":
        return OVERRIDES.get(name, {})
    if own is None:
        own = image if "spatial_merge_size" in image else {}
        if not own and _side(image.get("patch_size")) != _PIXTRAL_PATCH:
            raise ValueError(
                "the size that a PixtralProcessor gives depends on spatial_merge_size, which is in the model's "
                "processor_config.json: give a folder that has that file too, or a dict with that key added"
            )
    return {
        "patch_size": _side(own.get("patch_size")) * positive("spatial_merge_size", own.get("spatial_merge_size", 1))
    }


def _side(patch: Any) -> Any:
    return positive("patch_size", patch.get("height") if isinstance(patch, Mapping) else patch or _PIXTRAL_PATCH)
