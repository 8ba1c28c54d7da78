"""Lists the kernels of the two passes, and finds the cheapest one for a pass."""

from ..kernel cimport better

from .fixed_ratio import FixedRatio
from .gather import Gather
from .opaque_blocks import OpaqueBlocks
from .per_pixel import PerPixel
from .pixel_blocks import PixelBlocks
from .running_sums import RunningSums
from .shuffle import Shuffle
from .streaming import Streaming
from .transposed import Transposed
from .transposed_pairs import TransposedPairs

HORIZONTAL_KERNELS = PerPixel, PixelBlocks, Transposed, TransposedPairs, Gather, FixedRatio, Shuffle
VERTICAL_KERNELS = Vertical, Streaming, RunningSums, OpaqueBlocks


cdef Horizontal best_horizontal(Horizontal best, const HorizontalPass *step, double preparing):
    cdef Horizontal kernel
    cdef type cls
    for cls in <tuple>HORIZONTAL_KERNELS:
        kernel = cls.__new__(cls)
        kernel.step, kernel.strip, kernel.prefetch_spacing = step[0], 1, 1
        best = <Horizontal>better(best, kernel, preparing)
    return best


cdef Vertical best_vertical(const VerticalPass *step):
    cdef Vertical kernel, best = None
    cdef type cls
    for cls in <tuple>VERTICAL_KERNELS if step.is_direct else (Vertical,):
        kernel = cls.__new__(cls)
        kernel.step = step[0]
        best = <Vertical>better(best, kernel, 0)
    return best
