"""SciPy's zoom on real arrays, which scikit-image's resize is built on too."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arrays.ndarray import NumpyArray
from .._core.dtypes import name_of
from .._ops.resize.conventions.scipy import CONVENTION, NEAREST, zoom_step
from .._ops.resize.options import Resize
from .._run.executor import run
from ._ndimage import BEYOND, BORDERS, Interpolation


class Zoom(NamedTuple):
    how: Interpolation
    grid_mode: bool
    #: For each axis, the standard deviation of a Gaussian that comes first.
    blur: tuple[float, ...] | None = None

    def fill(self, x: NDArray[Any], out: NDArray[Any]) -> NDArray[Any]:
        """`out` has the result's shape and type, and does not overlap `x`."""
        order, mode, cval, prefilter = self.how
        if (order > 1 and not prefilter) or (self.grid_mode and mode in BEYOND):
            # No table says these, and they are rare.
            steps = np.array([zoom_step(self.grid_mode, n, m) for n, m in zip(x.shape, out.shape, strict=True)])
            if not self.grid_mode:
                # Every position is inside, even the last one, which rounding may put outside.
                how = self.how._replace(mode="mirror") if mode in BEYOND else self.how
                return how.by_matrix(x, np.diag(steps), np.zeros(x.ndim), out)
            if not self.how.jumps:
                return self.how.by_matrix(x, np.diag(steps), (steps - 1) / 2, out)
            return self.how.by_rule(x, lambda grid: [(i + 0.5) * steps[k] - 0.5 for k, i in enumerate(grid)], out)
        options = Resize(out.shape, axes=tuple(range(x.ndim)), like=CONVENTION, dtype=name_of(out.dtype))
        if order == 0:
            options = options._replace(method="nearest", like=NEAREST[self.grid_mode])
        else:
            options = options._replace(method=f"spline{order}" if order > 1 else "linear", border=BORDERS[mode])
            options = options._replace(fill=cval if mode == "grid-constant" else 0)
            options = options._replace(align_corners=not self.grid_mode, blur=self.blur)
        run(options, NumpyArray(x), NumpyArray(out), None, None)
        return out
