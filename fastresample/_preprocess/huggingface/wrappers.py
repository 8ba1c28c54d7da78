"""The classes that `AutoProcessor` puts around an image processor, where they replace some of its settings."""

from collections.abc import Mapping
from typing import Any

from .settings import positive

_TILED = {"crop_to_patches": True}
_PADDED = {"do_pad": True}
_WHOLE_RGB = {"do_convert_rgb": True, "do_pan_and_scan": False}

#: Each class's model types, and what it passes to its image processor on every call. Other classes pass nothing.
WRAPPERS: dict[str, tuple[str, dict[str, Any]]] = {
    "AyaVisionProcessor": ("aya_vision", _TILED),
    "BridgeTowerProcessor": ("bridgetower", {"do_normalize": True, "do_center_crop": True}),
    "ColPaliProcessor": ("colpali", {"do_convert_rgb": True}),
    # It pads each image's patches to the longest sequence afterwards.
    "ColQwen2Processor": ("colqwen2", {"stack_patches": True}),
    "Gemma3Processor": ("gemma3 t5gemma2 t5gemma2_encoder", _WHOLE_RGB),
    "GotOcr2Processor": ("got_ocr2", {"crop_to_patches": False, "min_patches": 1, "max_patches": 12}),
    "Granite4VisionProcessor": ("granite4_vision", _PADDED),
    # It discards alpha first, so nothing is left to put on white.
    "Idefics2Processor": ("idefics2", {"do_convert_rgb": False}),
    "InternVLProcessor": ("internvl", _TILED),
    "LightOnOcrProcessor": ("lighton_ocr", _PADDED),
    "LlavaNextProcessor": ("llava_next", _PADDED),
    # Its patch size depends on the configs, so `overrides` computes it.
    "PixtralProcessor": ("mistral3 mistral_large4 pixtral", {}),
    "QianfanOCRProcessor": ("qianfan_ocr", _TILED),
    "ShieldGemma2Processor": ("shieldgemma2", _WHOLE_RGB),
    "Siglip2Processor": ("siglip2", {"max_num_patches": 256, "patch_size": 16}),
}

#: This gives the class for a `model_type` in config.json, when no file names one.
WRAPPER_BY_MODEL_TYPE = {model_type: name for name, (types, _) in WRAPPERS.items() for model_type in types.split()}

_PIXTRAL_PATCH = 16


def overrides(name: str, own: Mapping[str, Any] | None, image: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings that class `name` passes. `own` is its processor_config.json, or None if not given."""
    if name != "PixtralProcessor":
        return WRAPPERS[name][1] if name in WRAPPERS else {}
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
