"""The options of `resize`."""

from typing import Any, NamedTuple

from ..._core.operation import public_operation
from ..._core.source import Source
from . import resolving
from .boxes import WithBoxes
from .gradient import ResizeDerivative, check_linear
from .request import Request


@public_operation("resize")
class Resize(NamedTuple):
    """`resize`'s options, which are not yet checked."""

    size: Any
    method: Any = "linear"
    scale: Any = None
    axes: Any = None
    like: Any = None
    antialias: Any = None
    align_corners: Any = False
    box: Any = None
    window: Any = None
    alpha: Any = None
    linear_light: Any = False
    nodata: Any = None
    dtype: Any = None
    border: Any = None
    fill: Any = 0
    min_valid: Any = 0.5
    #: This private field has, for each axis, the standard deviation of a Gaussian prefilter. It needs a border.
    blur: Any = None

    def resolve(self, source: Source) -> Request:
        return resolving.resolve(self, source)

    def transposed(self, source: Source, dtype: str) -> ResizeDerivative:
        """The adjoint of this resize on `source`. `dtype` is the type of the resize's result."""
        check_linear(self, source.dtype, dtype)
        return ResizeDerivative(self, source, True, source.dtype)


@public_operation("resize_boxes")
class ResizeBoxes(WithBoxes, Resize):  # type: ignore[misc]
    single = Resize
