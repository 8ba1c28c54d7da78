"""Describes what a model's own processor does beyond a `Preprocessor`'s keywords."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..views import Size, View

#: A config's settings after checking, with every size as a dict.
Settings = Mapping[str, Any]

_NOTHING: Mapping[str, Any] = MappingProxyType({})
_IGNORED = 255


class Processor(NamedTuple):
    """One entry of `processors.PROCESSORS`. `size`, `before` and `after` take the recipe as their first argument."""

    #: The keys that a config may hold, and their defaults.
    defaults: Settings
    #: Settings that the processor accepts but ignores, with the value that it uses instead.
    fixed: Settings = _NOTHING
    #: Flags that cannot be honoured, and why.
    refused: Mapping[str, str] = _NOTHING
    #: Converts an older config to the current keys.
    migrate: Callable[[Settings], Settings] | None = None
    #: Returns the keywords of the size rule, if they are not the usual ones. It is called only under `do_resize`.
    size_rule: Callable[[Settings], dict[str, Any]] | None = None
    #: Returns any other keywords that are not the usual ones.
    keywords: Callable[[Settings], dict[str, Any]] | None = None
    #: Computes the resized height and width, if the processor reads those keywords in its own way.
    size: Callable[[Any, Settings, int, int], Size] | None = None
    before: Callable[[Any, Settings, View], View] | None = None
    after: Callable[[Any, Settings, View], View] | None = None
    #: A resize of uint8 to float32, if the resized image is not rounded to 8 bits.
    float_resize: Callable[..., Any] | None = None
    #: A function from `tiling`, and the flag that turns it on, if there is one.
    tiles: Callable[[Settings, View], Any] | None = None
    tiles_if: str | None = None
    #: Whether the images of a sample that has several are padded to squares instead of being tiled.
    tiles_only_alone: bool = False
    #: The leading axes of `pixel_values`, which come before the channels, height and width.
    nesting: str = "tile"
    #: The `Patches.order` of a processor that cuts images into patches.
    patch_order: str = ""
    keeps_patch_axes: bool = False
    #: The model's other inputs, and the method of `inputs.Arrangement` that computes each.
    extra_inputs: Mapping[str, Callable[[Any], Any]] = _NOTHING
    #: The key under which a video processor returns its frames. An image processor has none.
    video_key: str = ""

    @property
    def is_plain(self) -> bool:
        """Whether a `Preprocessor`'s keywords can express everything that the processor does."""
        steps = self.size, self.before, self.after, self.float_resize, self.tiles
        return not any((*steps, self.extra_inputs, self.video_key))


class Model(NamedTuple):
    """A processor with one config's settings. The default, which has no name, adds nothing to the keywords."""

    name: str = ""
    spec: Processor = Processor(_NOTHING)
    settings: Settings = _NOTHING
    #: This is False once the caller has replaced the config's size rule with another kind.
    has_own_size: bool = False

    @property
    def is_tiled(self) -> bool:
        return self.spec.tiles is not None and (self.spec.tiles_if is None or bool(self.settings[self.spec.tiles_if]))

    def reduced(self, labels: NDArray[Any]) -> NDArray[Any]:
        """Applies `do_reduce_labels`: label 0 becomes the ignored label, and the others go down by one."""
        ignored = self.settings.get("ignore_index", _IGNORED)
        if ignored is None:
            raise ValueError("the config's do_reduce_labels needs ignore_index: add it, such as 255")
        if np.array(ignored).astype(labels.dtype).item() != ignored:
            raise ValueError(
                f"do_reduce_labels gives the label {ignored}, which {labels.dtype} cannot hold: give int64 maps"
            )
        # MaskFormer, the only processor with ignore_index, treats 255 as an ordinary label.
        is_ignored = labels == 0 if "ignore_index" in self.settings else (labels == 0) | (labels == _IGNORED)
        return np.asarray(np.where(is_ignored, ignored, labels - 1), labels.dtype)
