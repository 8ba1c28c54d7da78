"""What a model's own processor does beyond a `Preprocessor`'s keywords."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..views import Size, View

#: A config's keys, checked and with its sizes as dicts.
Settings = Mapping[str, Any]

_NOTHING: Mapping[str, Any] = MappingProxyType({})
_IGNORED = 255


class Processor(NamedTuple):
    """A row of `processors.PROCESSORS`. The first argument of a rule that takes four or three is the recipe."""

    #: What it assumes where a config is silent. A config may hold these keys.
    defaults: Settings
    #: Settings that it takes and then passes over, with the value that it acts on.
    fixed: Settings = _NOTHING
    #: Flags that cannot be honoured, and why.
    refused: Mapping[str, str] = _NOTHING
    #: Rewrites the keys of its older configs.
    migrate: Callable[[Settings], Settings] | None = None
    #: Gives the keywords of its size rule, if they are not the usual ones.
    keywords: Callable[[Settings], dict[str, Any]] | None = None
    #: Its own reading of those keywords.
    size: Callable[[Any, Settings, int, int], Size] | None = None
    before: Callable[[Any, Settings, View], View] | None = None
    after: Callable[[Any, Settings, View], View] | None = None
    #: A resize of uint8 to float32, if the resized image is not rounded to 8 bits.
    float_resize: Callable[..., Any] | None = None
    #: A rule of `tiling`, and the flag that turns it on, if there is one.
    tiles: Callable[[Settings, View], Any] | None = None
    tiles_if: str | None = None
    #: Whether images that share a sample are padded to squares in place of being tiled.
    tiles_only_alone: bool = False
    #: The axes of `pixel_values` before an image's own.
    nesting: str = "tile"
    #: As `Patches.order`, if images are cut into patches.
    patch_order: str = ""
    keeps_patch_axes: bool = False
    #: The other inputs, each by a method of `inputs.Arrangement`.
    extra_inputs: Mapping[str, Callable[[Any], Any]] = _NOTHING

    @property
    def is_plain(self) -> bool:
        """Whether keywords say all that it does."""
        return not any((self.size, self.before, self.after, self.float_resize, self.tiles, self.extra_inputs))


class Model(NamedTuple):
    name: str
    spec: Processor
    settings: Settings
    #: False once a size rule of another kind has replaced the config's.
    has_own_size: bool

    @property
    def is_tiled(self) -> bool:
        return self.spec.tiles is not None and (self.spec.tiles_if is None or bool(self.settings[self.spec.tiles_if]))

    def reduced(self, labels: NDArray[Any]) -> NDArray[Any]:
        """`do_reduce_labels`: label 0 becomes the one to ignore, and the others go down by one."""
        ignored = self.settings.get("ignore_index", _IGNORED)
        if ignored is None:
            raise ValueError("the config's do_reduce_labels needs ignore_index: add it, such as 255")
        if np.array(ignored).astype(labels.dtype).item() != ignored:
            raise ValueError(
                f"do_reduce_labels gives the label {ignored}, which {labels.dtype} cannot hold: give int64 maps"
            )
        # MaskFormer, which alone has ignore_index, takes 255 for an ordinary label.
        is_ignored = labels == 0 if "ignore_index" in self.settings else (labels == 0) | (labels == _IGNORED)
        return np.asarray(np.where(is_ignored, ignored, labels - 1), labels.dtype)
