"""torch's rule for memory formats. It is not compiled, so that Dynamo can trace it."""

from collections.abc import Sequence


def is_channels_last(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether torch's own functions would give this tensor a channels-last result.

    `Tensor.is_contiguous` cannot say: with one channel or one pixel, it is true of both formats.
    """
    if len(shape) not in (4, 5) or strides[1] == 0:
        return False
    extent = 0
    for axis in (1, *range(len(shape) - 1, 1, -1)):
        if shape[axis] == 0 or strides[axis] < extent:
            return False
        extent = strides[axis] * shape[axis]
    return shape[0] != 0 and strides[0] >= extent and extent != strides[1]
