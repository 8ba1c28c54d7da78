"""The SciPy and scikit-image drop-ins on signals and scans, on one thread."""

import numpy as np

import fastresample as fr
from fastresample.compat import scipy, skimage


class SciPy:
    def setup(self):
        fr.set_num_threads(1)
        rng = np.random.default_rng(0)
        self.audio, self.scan = rng.random(500_000, np.float32), rng.random((40, 128, 128))

    def time_resample_poly(self):
        scipy.resample_poly(self.audio, 160, 441)

    def time_decimate(self):
        scipy.resample_poly(self.audio[:200_000], 1, 50)

    def time_zoom_signal(self):
        scipy.zoom(self.audio, 1.37)

    def time_zoom_labels_in_fortran_order(self):
        scipy.zoom(self.scan.T, 1.2, order=0)

    def time_resize_scan(self):
        skimage.resize(self.scan, (52, 100, 100), 3, "edge", anti_aliasing=False)
