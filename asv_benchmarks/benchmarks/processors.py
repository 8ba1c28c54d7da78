"""transformers' image and video processors, unedited, with and without `patch`."""

from contextlib import ExitStack
from typing import ClassVar

import numpy as np

import fastresample as fr
from fastresample.compat import patch


class Transformers:
    shapes: ClassVar = {
        "ViTImageProcessor": (1080, 1920, 3),
        "Qwen2VLImageProcessor": (1080, 1920, 3),
        "Qwen2VLVideoProcessor": (8, 720, 1280, 3),
    }
    params = (tuple(shapes), (False, True))
    param_names = ("processor", "patched")

    def setup(self, name, patched):
        try:
            import torch
            import transformers

            self.processor = getattr(transformers, name)()
        except ImportError:
            raise NotImplementedError from None
        fr.set_num_threads(1)
        torch.set_num_threads(1)
        self.pixels = np.random.default_rng(0).integers(0, 256, self.shapes[name], np.uint8)
        self.patches = ExitStack()
        if patched:
            self.patches.enter_context(patch("transformers"))
        # The first call runs the probe.
        self.time_call(name, patched)

    def teardown(self, name, patched):
        self.patches.close()

    def time_call(self, name, patched):
        self.processor([self.pixels], return_tensors="pt")
