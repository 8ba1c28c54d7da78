"""Records what timm and transformers' torchvision-only processors give, in `tests/data/torchvision.npz`.

torchvision does not import beside the tests' torch, so this runs in an environment of its own:

    pip install torch==2.14.1 torchvision==0.29.1 timm "transformers==5.27.*" "pillow==13.0.*"
"""

from pathlib import Path

import numpy as np
from PIL import Image

RECORDS = Path(__file__).parents[1] / "data" / "torchvision.npz"
_SIZE = {"size": {"height": 20, "width": 27}}
PROCESSORS = [
    ("DINOv3ViT", _SIZE),
    ("DINOv3ViT", _SIZE | {"resample": 3, "do_convert_rgb": True}),
    ("Sam2", _SIZE),
    ("RfDetr", _SIZE | {"do_pad": False}),
    ("RfDetr", {"size": {"shortest_edge": 20, "longest_edge": 30}}),
]
_LEVELS = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
TIMM = [
    {"input_size": [3, 22, 22], "interpolation": "bicubic", "crop_pct": 0.95, "crop_mode": "center", **_LEVELS},
    {"input_size": [3, 21, 21], "interpolation": "bilinear", "crop_pct": 0.875, "test_input_size": [3, 28, 28]},
    {"input_size": [3, 16, 24], "interpolation": "lanczos", "crop_pct": 0.9, "crop_mode": "squash", **_LEVELS},
]


def images():
    shapes = (97, 130, 3), (75, 41, 3), (11, 13, 3)
    return [Image.fromarray((np.arange(np.prod(shape)) ** 2 % 251).astype(np.uint8).reshape(shape)) for shape in shapes]


def main():
    import timm.data
    import transformers

    records = {}
    for number, (name, settings) in enumerate(PROCESSORS):
        inputs = getattr(transformers, f"{name}ImageProcessor")(**settings)(images(), return_tensors="pt")
        records |= {f"{number}/{key}": value.numpy() for key, value in inputs.items()}
    for number, config in enumerate(TIMM):
        transform = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=config))
        records[f"timm{number}"] = np.stack([transform(image).numpy() for image in images()])
    np.savez_compressed(RECORDS, **records)


if __name__ == "__main__":
    main()
