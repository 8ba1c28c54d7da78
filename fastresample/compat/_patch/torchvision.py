"""Patches torchvision's bilinear `affine`, `rotate` and `perspective` of CPU tensors, in both sets of transforms."""

# mypy: disable-error-code="import-untyped"

import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch
from torchvision import tv_tensors
from torchvision.transforms import _functional_tensor as v1
from torchvision.transforms.v2.functional import _geometry as v2
from torchvision.transforms.v2.functional._utils import _KERNEL_REGISTRY, _kernel_tv_tensor_wrapper

from ..._api.warp import warp
from ..._core.dynamo import untraced
from ..._cpu import threads
from ..cv2 import _stays_within
from .pillow import _index_matrix

# torchvision's positions are float32, so their error grows with the image, and with how far outside it they reach.
_MAX_LENGTH, _MAX_REACH = 4096, 4
# torchvision is as quick on fewer pixels than this, and on more planes of float32.
_MIN_PIXELS, _MAX_FLOAT_PLANES = 144 * 144, 4


def _is_ours(x: Any) -> bool:
    if type(x) is not torch.Tensor or torch._C._is_tracing() or (pixels := x.shape[-2] * x.shape[-1]) < _MIN_PIXELS:
        return False
    # Modes, `vmap`, autocast and gradients all need to see torch's own operators.
    is_watched = torch._C._len_torch_function_stack() or torch._C._len_torch_dispatch_stack()
    if is_watched or torch._C._are_functorch_transforms_active() or torch.is_autocast_enabled("cpu") or x.requires_grad:
        return False
    is_quicker = x.dtype is torch.uint8 or (x.dtype is torch.float32 and x.numel() <= _MAX_FLOAT_PLANES * pixels)
    return (
        is_quicker and x.is_cpu and x.ndim in (3, 4) and x.numel() > 0 and torch.autograd.forward_ad._current_level < 0
    )


def _perspective(
    img: Any, perspective_coeffs: Any, interpolation: Any = "bilinear", fill: Any = None, *, size: Any = None
) -> Any:
    size, matrix = size or tuple(img.shape[-2:]), _index_matrix(*perspective_coeffs)
    longest = max(*size, *img.shape[-2:])
    if interpolation != "bilinear" or longest > _MAX_LENGTH or not _stays_within(_MAX_REACH * longest, matrix, size):
        return None
    count = min(torch.get_num_threads(), threads.limit())

    def sampled(x: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        out = x.new_empty((*x.shape[:-2], *size), dtype=dtype)
        warp(x.numpy(), matrix, size, axes=(-2, -1), antialias=False, out=out.numpy(), threads=count)
        return out

    if fill is None:
        return sampled(img, img.dtype)
    levels = torch.tensor(fill, dtype=torch.float32).view(-1, 1, 1).expand(img.shape[-3], 1, 1)
    if not isinstance(fill, (int, float, list, tuple)) or levels.min() < 0 or levels.max() > 255:
        return None
    # torchvision pads with zeros and then blends with the fill by coverage, which darkens the edge twice.
    coverage = sampled(img.new_ones(img.shape[-2:], dtype=torch.float32), torch.float32)
    result = sampled(img, torch.float32).sub_(levels).mul_(coverage).add_(levels)
    return result if img.dtype is torch.float32 else result.round_().to(img.dtype)


def _rotate(
    img: Any, matrix: Any, interpolation: Any = "nearest", expand: Any = False, fill: Any = None, *, version: Any = v1
) -> Any:
    """`matrix` has its origins at the centres of the two images."""
    (a, b, c, d, e, f), (height, width) = matrix, img.shape[-2:]
    w, h = version._compute_affine_output_size(matrix, width, height) if expand else (width, height)
    coefficients = a, b, c + (width - a * w - b * h) / 2, d, e, f + (height - d * w - e * h) / 2, 0, 0
    return _perspective(img, coefficients, interpolation, fill, size=(h, w))


def _affine(img: Any, matrix: Any, interpolation: Any = "nearest", fill: Any = None) -> Any:
    return _rotate(img, matrix, interpolation, False, fill)


def _inverse_matrix(image: Any, center: Any, *rest: Any) -> Any:
    offsets = [0, 0] if center is None else [center[0] - image.shape[-1] / 2, center[1] - image.shape[-2] / 2]
    return v2._get_inverse_affine_matrix(offsets, *rest)


def _affine_image(
    image: Any,
    angle: Any,
    translate: Any,
    scale: Any,
    shear: Any,
    interpolation: Any = 0,
    fill: Any = None,
    center: Any = None,
) -> Any:
    mode = v2._check_interpolation(interpolation)
    angle, translate, shear, center = v2._affine_parse_args(angle, translate, scale, shear, mode, center)
    return _affine(
        image, _inverse_matrix(image, center, angle, list(map(float, translate)), scale, shear), mode.value, fill
    )


def _rotate_image(
    image: Any, angle: Any, interpolation: Any = 0, expand: Any = False, center: Any = None, fill: Any = None
) -> Any:
    matrix, mode = (
        _inverse_matrix(image, center, -(angle % 360), [0, 0], 1, [0, 0]),
        v2._check_interpolation(interpolation),
    )
    # torchvision only copies for most right angles.
    return _rotate(image, matrix, mode.value, expand, fill, version=v2) if angle % 90 else None


def _perspective_image(
    image: Any, startpoints: Any, endpoints: Any, interpolation: Any = 2, fill: Any = None, coefficients: Any = None
) -> Any:
    coefficients = v2._perspective_coefficients(startpoints, endpoints, coefficients)
    return _perspective(image, coefficients, v2._check_interpolation(interpolation).value, fill)


# Each function that is replaced, ours, and the arguments of a trial.
_FUNCTIONS: tuple[tuple[Any, str, Callable[..., Any], tuple[Any, ...]], ...] = (
    (v1, "affine", _affine, ([0.9, 0.3, 2, -0.2, 1.1, 1], "bilinear", 99)),
    (v1, "rotate", _rotate, ([0.8, 0.6, 2, -0.6, 0.8, 1], "bilinear", True, 99)),
    (v1, "perspective", _perspective, ([0.9, 0.3, 2, -0.2, 1.1, 1, 0.01, 0], "bilinear", 99)),
    (v2, "affine_image", _affine_image, (17, [1, 2], 0.9, [5, 9], 2, 99, [3, 4])),
    (v2, "rotate_image", _rotate_image, (17, 2, True, [3, 4], 99)),
    (v2, "perspective_image", _perspective_image, (None, None, 2, 99, [0.9, 0.3, 2, -0.2, 1.1, 1, 0.01, 0])),
)
_is_serving = False


@untraced
def _attempt(ours: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    # The original raises any error, in its own words.
    with suppress(Exception):
        return ours(*arguments, **options) if _is_serving and _is_ours(arguments[0]) else None


def _wrapper(original: Callable[..., Any], ours: Callable[..., Any]) -> Callable[..., Any]:
    """Unlike `intercept`'s wrapper, this one lets `torch.compile` and `torch.jit.script` reach the original."""

    @functools.wraps(original)
    def serve(*arguments: Any, **options: Any) -> Any:
        result = None if torch.compiler.is_compiling() else _attempt(ours, *arguments, **options)
        return original(*arguments, **options) if result is None else result

    serve.__prepare_scriptable__ = lambda: original  # type: ignore[attr-defined]
    return serve


@contextmanager
def installed() -> Iterator[None]:
    global _is_serving
    x = (torch.arange(960, device="cpu") ** 2 % 251).byte().view(3, 16, 20)
    with ExitStack() as stack:
        for module, name, ours, trial in _FUNCTIONS:
            original, replacements = getattr(module, name), list[tuple[Any, Any, Any]]()
            with suppress(Exception), torch.autocast("cpu", enabled=False):
                if (original(x, *trial).int() - ours(x, *trial)).abs().max() <= 1:
                    replacements = [(vars(module), name, wrapper := _wrapper(original, ours))]
            if replacements and module is v2:
                kernels = _KERNEL_REGISTRY[getattr(v2, name.removesuffix("_image"))]
                replacements += [
                    (kernels, torch.Tensor, wrapper),
                    (kernels, tv_tensors.Image, _kernel_tv_tensor_wrapper(wrapper)),
                ]
            for table, key, replacement in replacements:
                stack.callback(table.__setitem__, key, table[key])
                table[key] = replacement
        _is_serving = True
        try:
            yield
        finally:
            _is_serving = False
