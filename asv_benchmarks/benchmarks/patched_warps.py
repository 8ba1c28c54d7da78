"""Unedited Pillow, torchvision and OpenCV calls, with and without `patch`."""

from contextlib import ExitStack
from importlib import import_module

import numpy as np

import fastresample as fr
from fastresample.compat import patch

from .workloads import IMAGENET


class UneditedWarps:
    params = ((False, True),)
    param_names = ("patched",)

    def setup(self, patched):
        try:
            self.cv2, self.transforms = map(import_module, ("cv2", "torchvision.transforms.v2.functional"))
        except ImportError as error:
            raise NotImplementedError from error
        for library in (fr, import_module("torch")):
            library.set_num_threads(1)
        self.photo, self.stack = np.ones((*IMAGENET, 3), np.uint8), ExitStack()
        self.tensor, self.image = self.transforms.to_image(self.photo), self.transforms.to_pil_image(self.photo)
        if patched:
            self.stack.enter_context(patch("pillow", "opencv", "torchvision"))

    def teardown(self, patched):
        self.stack.close()

    def time_rotate_tensor(self, patched):
        self.transforms.rotate(self.tensor, 17, self.transforms.InterpolationMode.BILINEAR)

    def time_rotate_pillow(self, patched):
        self.transforms.rotate(self.image, 17, self.transforms.InterpolationMode.BILINEAR)

    def time_small_crops(self, patched):
        for width in range(60, 400):
            self.cv2.resize(self.photo[:24, :width], (128, 32))
