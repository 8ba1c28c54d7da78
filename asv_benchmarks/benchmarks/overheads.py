"""What is not the kernels: importing, planning and sharing work among threads."""

import itertools

import numpy as np

import fastresample as fr

from .workloads import IMAGENET, WORKLOADS

_CROPS = itertools.count()


def timeraw_import():
    return "import fastresample", "import numpy"


class NewGeometry:
    """No shape comes twice, in a run or from one to the next, so each call is planned."""

    params = ((None, "pillow", "opencv", "torch"),)
    param_names = ("like",)

    def setup(self, like):
        fr.set_num_threads(1)
        self.photo = np.ones((*IMAGENET, 3), np.uint8)

    def time_500_crops(self, like):
        for k in itertools.islice(_CROPS, 500):
            fr.resize(self.photo[: 200 + k % 151, : 300 + k % 157], (210 + k % 29, 224), like=like)


class Threads:
    params = (("photo/16mp-lanczos3", "frame/enlarge-lanczos4", "fir/down2-radial"), (1, 2, 4))
    param_names = ("workload", "threads")

    def setup(self, name, threads):
        fr.set_num_threads(threads)
        self.call = WORKLOADS[name].call(WORKLOADS[name].source())

    def time_call(self, name, threads):
        self.call()
