"""`Preprocessor`, a model's whole input recipe."""

import dataclasses
import inspect
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np

from .._core.dtypes import name_of
from .._core.dynamo import outside_graphs
from . import mapping, recipe
from .geometry import place_images
from .huggingface.model import Model
from .images import as_list, as_videos, gather, size_of
from .labels import place_labels
from .parts import select
from .recipe import PRESETS
from .render import Renderer


class Preprocessor:
    """Resizes, crops, pads and normalises images into one batch, in a single pass over each.

    Give at most one size rule: `size`, `short_side`, `fit` or `multiple`. With none, images keep
    their size. Wherever ``(height, width)`` is asked for, one integer means a square.

    Parameters
    ----------
    size
        Stretch to ``(height, width)``.
    short_side, max_long_side
        Keep the proportions and give the shorter side this length, or less if the longer side
        would pass `max_long_side`.
    fit, fit_rounding
        Keep the proportions and fit inside ``(height, width)``. Round lengths by ``"round"`` or ``"floor"``.
    multiple, min_pixels, max_pixels
        Round both sides to multiples of this, scaling the image to an area within the bounds.
    enlarge
        False keeps the size rule from adding pixels.
    method, like, antialias
        As for `resize`, but `like` is ``"pillow"`` by default, which most models were trained with,
        and ``like="torch"`` antialiases by default, as torchvision does.
    crop, crop_rounding
        Keep the central ``(height, width)``; a smaller image gets a black border. Half of the spare
        pixels is rounded by ``"floor"``, as in transformers, or ``"round"``, as in torchvision.
    pad, pad_multiple, pad_position, pad_value
        Pad to ``(height, width)``, or with ``"batch"`` to the largest image; then up to multiples.
        The image lies at the ``"top-left"`` or ``"center"``. `pad_value` is a pixel value,
        normalised like any other; without it the padding is 0 in the result.
    channels
        The result's channels: ``"RGB"``, ``"BGR"``, or ``"L"`` for grey.
    array_channels
        The order in the arrays that are given: ``"RGB"``, or ``"BGR"`` as OpenCV decodes.
    background
        The RGB colour or grey level to put behind transparent images. None discards alpha.
    rescale, mean, std
        The result is ``(pixel * rescale - mean) / std``, by default with 1 / 255, 0 and 1. `mean`
        and `std` are one number, or one for each of `channels`.
    layout
        ``"NCHW"`` or ``"NHWC"``.
    dtype
        float32, float16, bfloat16, or uint8 for plain pixels. A torch type gives tensors.
    upright
        Whether files are rotated as their EXIF data says.
    decode
        ``"reduced"`` decodes a large JPEG at a smaller scale: faster, but not bit-identical to Pillow.
    threads
        Override the thread count.

    Examples
    --------
    >>> import numpy as np, fastresample as fr
    >>> preprocess = fr.Preprocessor(short_side=256, crop=224, mean=0.5, std=0.5)
    >>> preprocess([np.zeros((480, 640, 3), np.uint8), np.zeros((300, 200), np.uint8)]).shape
    (2, 3, 224, 224)
    """

    #: If a config has a second recipe for videos, this is its `Preprocessor`, or the reason why it was refused.
    _for_videos: "Preprocessor | str | None" = None

    def __init__(
        self,
        *,
        size: Sequence[int] | int | None = None,
        short_side: int | None = None,
        max_long_side: int | None = None,
        fit: Sequence[int] | int | None = None,
        fit_rounding: Literal["round", "floor"] = "round",
        multiple: int | None = None,
        min_pixels: int | None = None,
        max_pixels: int | None = None,
        enlarge: bool = True,
        method: str = "linear",
        like: str | None = "pillow",
        antialias: bool | None = None,
        crop: Sequence[int] | int | None = None,
        crop_rounding: Literal["floor", "round"] = "floor",
        pad: Sequence[int] | int | Literal["batch"] | None = None,
        pad_multiple: int | None = None,
        pad_position: Literal["top-left", "center"] = "top-left",
        pad_value: Sequence[int] | int | None = None,
        channels: Literal["RGB", "BGR", "L"] = "RGB",
        array_channels: Literal["RGB", "BGR"] = "RGB",
        background: Sequence[int] | int | None = None,
        rescale: float | None = None,
        mean: Sequence[float] | float | None = None,
        std: Sequence[float] | float | None = None,
        layout: Literal["NCHW", "NHWC"] = "NCHW",
        dtype: Any = "float32",
        upright: bool = True,
        decode: Literal["full", "reduced"] = "full",
        threads: int | None = None,
    ) -> None:
        self._recipe = recipe.check({name: value for name, value in locals().items() if name in _DEFAULTS})
        self._renderer = Renderer(self._recipe)

    @classmethod
    def preset(cls, name: str, **overrides: Any) -> Self:
        """The recipe ``imagenet``, ``clip``, ``dinov2``, ``vit``, ``detr`` or ``yolo``.

        Keywords replace the preset's. A size rule replaces its size rule, and ``dtype="uint8"``
        leaves its normalisation out. ``channels="BGR"`` reverses it.
        """
        if not isinstance(name, str) or name.lower() not in PRESETS:
            raise ValueError(f"name={name!r} is not a preset: use one of {', '.join(PRESETS)}")
        return cls(**_overridden(PRESETS[name.lower()], overrides))

    @classmethod
    def from_config(cls, config: str | os.PathLike[str] | Mapping[str, Any] | Any, **overrides: Any) -> Self:
        """The recipe that transformers' ``AutoProcessor`` finds in a model's folder, or that of a timm model.

        `config` is the folder, one of its config files, such a file's content as a dict, or a processor object.
        A setting that cannot be honoured raises a ValueError. Keywords act as for `preset`.
        """
        from .huggingface.config import read

        first, *others = read(config)
        preprocessor = cls._from_reading(*first(), overrides)
        for reader in others:
            try:
                preprocessor._for_videos = cls._from_reading(*reader(), overrides)
            except ValueError as error:
                # The recipe for images is of use without the one for videos.
                preprocessor._for_videos = str(error)
        return preprocessor

    @classmethod
    def _from_reading(cls, keywords: Mapping[str, Any], model: Model, overrides: Mapping[str, Any]) -> Self:
        merged = _overridden(keywords, overrides)
        if any((keywords.get(rule) is None) != (merged.get(rule) is None) for rule in recipe.SIZE_RULES):
            model = model._replace(has_own_size=False)
        preprocessor = cls(**merged)
        preprocessor._amend(model=model)
        return preprocessor

    def _amend(self, **changes: Any) -> None:
        self._recipe = dataclasses.replace(self._recipe, **changes)
        model = self._recipe.model
        if not self._recipe.enlarge and (model.is_tiled or (model.spec.size and model.has_own_size)):
            raise ValueError(f"enlarge=False cannot be honoured, since {model.name} has a size rule of its own")
        self._renderer = Renderer(self._recipe)

    @outside_graphs
    def __call__(self, images: Any, *, crops: Any = None, boxes: Any = None, flips: Any = None, out: Any = None) -> Any:
        """The batch for `images`. One image gives a batch of one.

        Parameters
        ----------
        images
            A path, a file's bytes, an open binary file, a Pillow image, a uint8 array or tensor (HW, HWC or
            CHW), a list of these in any sizes, or a 4-D array.
        crops
            For each image, the part to use in its place: ``(top, left, height, width)``, or None. A lone image serves
            any number of crops.
        boxes
            In place of `crops`: an ``(N, 4)`` array of x0, y0, x1, y1, or a list with such an array for each image.
            They are rounded to whole pixels, and clipped to the image.
        flips
            For each entry of the batch, whether to mirror it from left to right. Padding stays where it is.
        out
            A CPU array or tensor of the batch's shape and type, to fill and return.
        """
        if getattr(images, "ndim", None) == 4 and not len(images) and all(x is None for x in (crops, boxes, out)):
            # A frame with no detections gives an empty stack, whose shape still decides the batch's.
            return self(np.zeros(images.shape[1:], np.uint8))[:0]
        each = gather(images, self._recipe)
        sizes = list(map(size_of, each))
        return self._renderer.fill(each, sizes, select(sizes, crops, boxes, flips), out)

    @outside_graphs
    def model_inputs(self, images: Any = None, *, videos: Any = None) -> dict[str, Any]:
        """Everything that the config's own processor returns: pixels or patches, and their grids, sizes and masks.

        In a list of lists, each inner list holds the images of one sample. Each of `videos` is a
        ``(T, H, W, C)`` or ``(T, C, H, W)`` array or tensor, or a list of frames. Every frame is used.
        """
        from .huggingface.inputs import model_inputs

        if videos is not None:
            return ({} if images is None else self.model_inputs(images)) | self._video_inputs(videos)
        if images is None:
            raise TypeError("model_inputs was given None: give images, or videos=[...]")
        if (model := self._recipe.model).spec.video_key:
            raise ValueError(f"{model.name}Processor takes only videos: give videos=[frames]")
        each, samples = as_list(images), None
        if any(isinstance(item, (list, tuple)) for item in each):
            groups = list(map(as_list, each))
            each, samples = [image for group in groups for image in group], list(map(len, groups))
        return model_inputs(self._renderer, gather(each, self._recipe), samples)

    def _video_inputs(self, videos: Any) -> dict[str, Any]:
        from .huggingface.inputs import video_inputs

        if isinstance(self._for_videos, str):
            raise ValueError(self._for_videos)
        if self._for_videos:
            return self._for_videos._video_inputs(videos)
        if (model := self._recipe.model).name and not model.spec.video_key:
            raise ValueError(f"{model.name}'s config is for images: give the model's folder, or its video config")
        return video_inputs(self._renderer, [gather(video, self._recipe) for video in as_videos(videos)])

    @outside_graphs
    def labels(self, maps: Any, *, crops: Any = None, boxes: Any = None, flips: Any = None, fill: float = 255) -> Any:
        """Label maps, placed as their images are: ``(N, height, width)`` in their own type, with `fill` as padding."""
        result, are_tensors = place_labels(self._recipe, maps, crops, boxes, flips, fill)
        return sys.modules["torch"].from_numpy(result) if are_tensors or self._renderer.gives_tensors else result

    @outside_graphs
    def geometry(self, images: Any, *, crops: Any = None, boxes: Any = None, flips: Any = None) -> mapping.Geometry:
        """Where the same call puts each image: ``.scale``, ``.offset``, ``.mask`` and ``.restore``."""
        sizes = list(map(size_of, gather(images, self._recipe)))
        return mapping.describe(sizes, *place_images(self._recipe, sizes, select(sizes, crops, boxes, flips)))

    def _keywords(self) -> dict[str, Any]:
        """Returns the keywords that differ from their defaults, and always `method`: pickle skips an empty state."""
        values = {name: getattr(self._recipe, name) for name in _DEFAULTS}
        return {name: value for name, value in values.items() if value != _DEFAULTS[name]} | {
            "method": values["method"]
        }

    def __getstate__(self) -> dict[str, Any]:
        """The state has only plain values, so that a pickle outlives changes to private classes."""
        model, state = self._recipe.model, self._keywords()
        if self._for_videos:
            state["videos"] = self._for_videos
        return state | ({"model": (model.name, dict(model.settings), model.has_own_size)} if model.name else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        Preprocessor.__init__(self, **{name: value for name, value in state.items() if name not in ("model", "videos")})
        self._for_videos = state.get("videos")
        # A pickle stores antialias whenever it is on. Without it, like="torch" must keep torch's default of off.
        self._amend(antialias=state.get("antialias"))
        if "model" in state:
            from .huggingface.config import stored_model

            self._amend(model=stored_model(*state["model"]))

    def __repr__(self) -> str:
        keywords = self._keywords()
        if recipe.is_antialiased_by_torchvision(self._recipe.like, self._recipe.method):
            keywords.setdefault("antialias", False)
        text = f"Preprocessor({', '.join(f'{name}={value!r}' for name, value in keywords.items())})"
        return f"{text}  # and the rules of {self._recipe.model.name}" if self._recipe.model.name else text


_DEFAULTS = {name: parameter.default for name, parameter in inspect.signature(Preprocessor).parameters.items()}


def _overridden(keywords: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    dropped: set[str] = set()
    if overrides.keys() & recipe.SIZE_RULES.keys():
        for rule, companions in recipe.SIZE_RULES.items():
            if overrides.get(rule) is None:
                dropped |= {rule, *companions}
    if overrides.get("pad", True) is None and not overrides.get("pad_multiple"):
        dropped.add("pad_value")
    if name_of(overrides.get("dtype", "float32")) == "uint8":
        dropped |= {"rescale", "mean", "std"}
    kept = {name: value for name, value in keywords.items() if name not in dropped}
    if overrides.get("pad_multiple") and kept.get("pad"):
        kept["pad"] = "batch"
    if overrides.get("channels") == "BGR":
        kept |= {name: kept[name][::-1] for name in ("mean", "std") if isinstance(kept.get(name), tuple)}
    if "like" in overrides and (like := str(overrides["like"]).lower()) != kept.get("like", "pillow"):
        kept.pop("antialias", None)
        if like == "torch" and kept.get("method") == "nearest":
            # transformers uses this in place of Pillow's nearest.
            kept["method"] = "nearest-exact"
    return kept | dict(overrides)
