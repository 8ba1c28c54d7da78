"""What is not the kernels: importing, planning and sharing work among threads."""

import itertools
from typing import ClassVar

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


class Extremes:
    """Kinds of work whose tables, or whose order of passes, matter more than their arithmetic."""

    calls: ClassVar = {
        "icon": ((2000, 3000, 3), "uint8", lambda x: fr.resize(x, (24, 36), "lanczos3")),
        "signal": ((1_000_000,), "float32", lambda x: fr.resize(x, 441_000, like="torch")),
        "long filter": ((1, 441_000), "float32", lambda x: fr.upfirdn2d(x, ([1], np.hamming(61)), down=(1, 3))),
        "growing stack": ((16, 512, 512), "float32", lambda x: fr.resize(x, (64, 64, 64), like="torch")),
    }
    params = (tuple(calls),)
    param_names = ("kind",)

    def setup(self, kind):
        fr.set_num_threads(1)
        shape, dtype, self.call = self.calls[kind]
        self.x = np.ones(shape, dtype)

    def time_call(self, kind):
        self.call(self.x)


class Threads:
    params = (("photo/16mp-lanczos3", "frame/enlarge-lanczos4", "fir/down2-radial"), (1, 2, 4))
    param_names = ("workload", "threads")

    def setup(self, name, threads):
        fr.set_num_threads(threads)
        self.call = WORKLOADS[name].call(WORKLOADS[name].source())

    def time_call(self, name, threads):
        self.call()
