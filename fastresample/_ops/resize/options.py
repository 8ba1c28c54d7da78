"""The options of `resize`."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

from ..._core.frozen import as_options
from ..._core.operation import Source
from ..axes import refuse_ambiguous
from . import resolving
from .request import Convention, Request


class Resize(NamedTuple):
    """`resize`'s options, frozen but not yet checked."""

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
    #: Not public: for each axis, the standard deviation of a Gaussian that comes first. It needs a border.
    blur: Any = None

    def resolve(self, source: Source) -> Request:
        return resolving.resolve(self, source)

    def method_in(self, convention: Convention) -> str:
        """The method's own name, if `convention` has it."""
        return resolving.checked_method(self, convention, self.align_corners)

    def refuse_ambiguous(self, shape: tuple[int, ...]) -> None:
        refuse_ambiguous(shape, resolving.count_of(self.size, self.scale))

    def between(self, x: Any, out: Any) -> Resize:
        """For the arrays `x` and `out`, whose type the result takes unless another was asked for."""
        return self if out is None or self.dtype is not None or out.dtype == x.dtype else self._replace(dtype=out.dtype)


#: Takes the fields of `Resize` as a caller gave them, and gives them in a form that can be a cache key.
frozen = partial(as_options, Resize)
