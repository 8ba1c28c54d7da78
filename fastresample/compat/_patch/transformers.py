"""Patches transformers' image and video processors, where each calls its base class's `preprocess`."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ..._arrays import is_instance
from ..._cpu.threads import limit
from ..._preprocess.huggingface import config, objects
from ..._preprocess.images import is_pillow
from ..._preprocess.preprocessor import Preprocessor
from .attributes import intercept

# These options choose a video's frames, and leave their pixels alone.
_SAMPLING = {"do_sample_frames", "video_metadata", "return_metadata", "fps", "num_frames"}
_NOT_FOR_SAMPLER = {"do_sample_frames", "video_metadata", "input_data_format", "do_convert_rgb", "device"}
# A program may give other lengths for these with each call, so new lengths need no new probe.
_SIZES = {"size", "crop_size", "pad_size", "min_pixels", "max_pixels"}
_MAX_CACHED = 256
# Past this, versions of Pillow differ, and some processors raise an error.
_MAX_ASPECT = 100
_TOLERANCE = 1e-5
# Where nothing is resized, torchvision was measured to be quicker on frames, and on lone images, up to these areas.
_SMALL_FRAME, _SMALL_IMAGE = 200**2, 320**2


@contextmanager
def installed() -> Iterator[None]:
    with ExitStack() as stack:
        for medium in ("image", "video"):
            # Older versions have no video processors.
            with suppress(ImportError):
                bases = getattr(
                    import_module(f"transformers.{medium}_processing_utils"), f"Base{medium.title()}Processor"
                ).__mro__
                owner = next(base for base in bases if "preprocess" in vars(base))
                stack.enter_context(intercept(owner, "preprocess", getattr(_Server(owner.preprocess), f"{medium}s")))
        yield


class _Server:
    """Serves one `preprocess` method. A probe decides whether we match it, and shows which types it returns."""

    def __init__(self, original: Callable[..., Any]) -> None:
        self.original = original
        self.recipes: dict[Any, Preprocessor] = {}
        #: For each kind of call, this has a `_converter` to its probe's result, or None if the values were not ours.
        self.probes: dict[Any, Callable[[Any], Any] | None] = {}

    def images(self, processor: Any, /, images: Any, *labels: Any, **options: Any) -> Any:
        count, short, long = _count_and_sides(images)
        if count * short * long <= _SMALL_IMAGE and getattr(processor, "backend", None) == "torchvision":
            size = options.get("size", getattr(processor, "size", None))
            if short in (getattr(size, "height", size), getattr(size, "shortest_edge", None)):
                return None
        has_labels = any(map(_is_label, (*labels, *(options.get("image_like_kwargs") or {}).values())))
        if has_labels or not _are_rgb(images, options, processor):
            return None
        served = self._serving(processor, options, labels)
        return served and served[0](images)

    def videos(self, processor: Any, /, videos: Any, **options: Any) -> Any:
        _, short, long = _count_and_sides(videos)
        if 0 < short * long <= _SMALL_FRAME or not (served := self._serving(processor, options, ())):
            return None
        serve, merged = served
        sample = partial(processor.sample_frames, **{key: merged[key] for key in merged.keys() - _NOT_FOR_SAMPLER})
        videos, metadata = processor._decode_and_sample_videos(
            videos,
            video_metadata=merged["video_metadata"],
            do_sample_frames=merged["do_sample_frames"],
            sample_indices_fn=sample if merged["do_sample_frames"] else None,
        )
        with suppress(ValueError):
            if _are_rgb(videos, options, processor, 4):
                result = serve(videos)
                result.update({"video_metadata": metadata} if merged["return_metadata"] else {})
                return result
        # The frames must not be decoded or sampled a second time.
        return self.original(
            processor, list(videos), **options | {"do_sample_frames": False, "video_metadata": metadata}
        )

    def _serving(self, processor: Any, options: dict[str, Any], labels: tuple[Any, ...]) -> Any:
        """Returns a function that stands in for the call, and the call's settings. Returns None if there is none."""
        # Another version may lack these private names, or fail on the probe in any way.
        with suppress(Exception):
            objects.row_name(processor)
            if options.keys() - processor.valid_kwargs.__annotations__.keys() - {"image_like_kwargs"}:
                return None
            merged = processor._merge_and_standardize_kwargs(**options)
            if str(merged.get("device") or "cpu") != "cpu" or not (merged["do_rescale"] or merged["do_normalize"]):
                return None
            settings = {
                key: value for key, value in (vars(processor) | options | merged).items() if key not in _SAMPLING
            }
            torch = sys.modules["torch"] if processor.backend == "torchvision" else None
            sizes = [settings.pop(key, None) for key in _SIZES]
            kind = type(processor), repr(settings), torch and torch.get_default_dtype(), *map(_without_lengths, sizes)
            if not self.probes.get(kind, len(self.probes) < _MAX_CACHED):
                return None
            threads = torch and min(torch.get_num_threads(), limit())
            if (recipe := self.recipes.get(key := (kind, repr(sizes), threads))) is None:
                if len(self.recipes) >= _MAX_CACHED:
                    self.recipes.clear()
                reading = config.of_object(processor, options | merged, {})
                recipe = self.recipes[key] = Preprocessor._from_reading(*reading, {"threads": threads})
            if kind not in self.probes:
                self.probes[kind] = None
                self.probes[kind] = self._probe(processor, recipe, options, labels)
            if convert := self.probes[kind]:
                return lambda batch: convert(_model_inputs(recipe, batch)), merged
        return None

    def _probe(self, processor: Any, recipe: Preprocessor, options: dict[str, Any], labels: tuple[Any, ...]) -> Any:
        """Compares results on noise of two sizes: in one batch, or one by one if they cannot be stacked."""
        options = {key: options[key] for key in options.keys() - _SAMPLING} | {"input_data_format": "channels_last"}
        frames = (3,) if recipe._recipe.model.spec.video_key else ()
        options |= {"do_sample_frames": False, "return_metadata": False} if frames else {}
        rng = np.random.default_rng(0)
        noise = [rng.integers(0, 256, (*frames, *size, 3), np.uint8) for size in ((59, 94), (411, 302))]
        is_ragged = isinstance(_model_inputs(recipe, noise)["pixel_values_videos"], list)
        for batch in [noise[:1], noise[1:]] if is_ragged else [noise]:
            expected = self.original(processor, batch, *[each and [1] * len(batch) for each in labels], **options)
            convert = _converter(expected)
            if not _is_close(list(convert(_model_inputs(recipe, batch)).values()), list(expected.values())):
                return None
        return convert


def _count_and_sides(images: Any) -> tuple[int, int, int]:
    """Returns about how many images there are, and the first one's sides, or zeros if it is not in memory yet."""
    count = 1
    while isinstance(images, (list, tuple)) and images:
        count, images = count * len(images), images[0]
    shape = images.size if is_pillow(images) else getattr(images, "shape", ())
    short, long = sorted((0, 0, *shape[-3:]))[-2:]
    return count * math.prod(shape[:-3]), short, long


def _is_label(argument: Any) -> bool:
    """LLaVA-OneVision passes the number of images in each sample where other processors pass labels."""
    return argument is not None and not (type(argument) is list and set(map(type, argument)) == {int})


def _without_lengths(size: Any) -> Any:
    return type(size) if size is None or isinstance(size, int) else tuple(dict(size))


def _are_rgb(images: Any, options: Mapping[str, Any], processor: Any, rank: int = 3, depth: int = 0) -> bool:
    """Whether these are 8-bit RGB images on the CPU, whose channels transformers finds on the axis that we do."""
    if isinstance(images, (list, tuple)):
        is_even = len({isinstance(item, (list, tuple)) for item in images}) == 1
        return is_even and depth < 2 and all(_are_rgb(item, options, processor, rank, depth + 1) for item in images)
    layout = options.get("input_data_format", getattr(processor, "input_data_format", None))
    if is_pillow(images):
        images.load()
        if images.mode != "RGB" or "transparency" in images.info:
            return False
        shape = images.height, images.width, 3
    elif type(images) is np.ndarray or (is_instance(images, "torch", "Tensor") and images.is_cpu):
        is_batch = images.ndim == 4 and not depth and not hasattr(processor, "image_grid_pinpoints")
        if not str(images.dtype).endswith("uint8") or not (images.ndim == rank or is_batch):
            return False
        shape = images.shape[-3:]
    else:
        return False
    channels, short, long = sorted(shape)
    found = "channels_first" if shape[0] == 3 else "channels_last"
    return channels == 3 != shape[1] and short > 4 and long <= _MAX_ASPECT * short and layout in (None, found)


def _model_inputs(recipe: Preprocessor, batch: Any) -> dict[str, Any]:
    inputs = recipe.model_inputs(videos=batch) if recipe._recipe.model.spec.video_key else recipe.model_inputs(batch)
    # Some video processors rename this key after their base class returns.
    return {"pixel_values_videos": inputs.get("pixel_values")} | inputs


def _converter(example: Any) -> Callable[[Any], Any]:
    """Returns a function that gives our value the containers and the element type that `example` has."""
    kind = type(example)
    if isinstance(example, Mapping):
        converters = {key: _converter(item) for key, item in example.items()}
        return lambda value: kind({key: convert(value[key]) for key, convert in converters.items()})
    if isinstance(example, (list, tuple)):
        convert = _converter(example[0])
        return lambda value: kind(map(convert, value))
    if isinstance(example, np.ndarray):
        return partial(np.asarray, dtype=example.dtype)
    if is_instance(example, "torch", "Tensor"):
        dtype = example.dtype
        return lambda value: sys.modules["torch"].from_numpy(np.asarray(value)).to(dtype)
    return kind


def _is_close(ours: Any, theirs: Any) -> bool:
    if isinstance(theirs, (list, tuple)):
        return len(ours) == len(theirs) and all(map(_is_close, ours, theirs))
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, _TOLERANCE, _TOLERANCE)
