"""Other libraries' calls for a workload. Each gets its container, plan and output ready made, where it takes them."""

import contextlib
import importlib.util
import os
import sys
from functools import cache, partial
from pathlib import Path

# Importing OpenVINO's model converter would start its telemetry.
sys.modules["openvino.tools.ovc"] = None

import cv2  # noqa: E402
import cykooz_resizer as rust  # noqa: E402
import kornia_rs  # noqa: E402
import numpy as np  # noqa: E402
import openvino  # noqa: E402
import openvino.opset11 as operators  # noqa: E402
import pic_scale  # noqa: E402
import torch  # noqa: E402
from PIL import Image  # noqa: E402
from torch.nn import functional  # noqa: E402

import fastresample as fr  # noqa: E402

_PREFIXED = {"linear": "bilinear", "cubic": "bicubic", "lanczos3": "lanczos"}


def use_threads(count):
    os.environ["RAYON_NUM_THREADS"] = str(count)
    for setter in (fr.set_num_threads, torch.set_num_threads, cv2.setNumThreads):
        setter(count)


def calls_for(x, options):
    """Each peer's call, and the result that ours must come close to."""
    if "f" in options:
        return _convolutions(x, **options)
    family = {"opencv": _fixed_taps, "torch": _feature_maps}.get(options.get("like"), _antialiased)
    calls, expected = family(x, **{name: value for name, value in options.items() if name not in ("like", "alpha")})
    if "alpha" in options and "like" not in options:
        expected = _weighed_in_floats(x, options["size"], options["method"])
    return calls, expected


def plain_calls(x, size, method, antialias):
    """The quickest peers' calls that plan for themselves, as they must on a new shape. The reference comes first."""
    if not antialias:
        return {"OpenCV": partial(cv2.resize, x, size[::-1], interpolation=getattr(cv2, f"INTER_{method.upper()}"))}
    name, pillows = _PREFIXED[method], {"Pillow": Image, "Pillow-SIMD": _pillow_simd()}
    calls = {
        library: partial(module.fromarray(x).resize, size[::-1], getattr(module, name.upper()))
        for library, module in pillows.items()
        if module
    }
    return calls | {"torch": partial(functional.interpolate, _channels_last(x), size, mode=name, antialias=True)}


def _weighed_in_floats(x, size, method):
    """Pillow's float result. On bytes it rounds and clips colours times opacity, and can be 12 levels out."""
    weighed = np.float32(x)
    weighed[..., :-1] *= weighed[..., -1:]
    kind = Image.Resampling[_PREFIXED[method].upper()]
    result = np.dstack([Image.fromarray(plane).resize(size[::-1], kind) for plane in np.moveaxis(weighed, -1, 0)])
    result[..., :-1] /= result[..., -1:].clip(1e-6)
    return result.clip(0, 255)


@cache
def _pillow_simd():
    """Its Image module under another name, or None if `make compare` could not build it."""
    init = Path(sys.prefix, "pillow-simd", "PIL", "__init__.py")
    if not init.exists():
        print("Pillow-SIMD is not installed, and is left out", file=sys.stderr)
        return None
    spec = importlib.util.spec_from_file_location("pillow_simd", init)
    spec.loader.exec_module(sys.modules.setdefault("pillow_simd", importlib.util.module_from_spec(spec)))
    return importlib.import_module("pillow_simd.Image")


def _channels_last(x):
    return torch.from_numpy(np.atleast_3d(x)).unsqueeze(0).movedim(3, 1)


def _antialiased(x, size, method):
    image, across_down, name = Image.fromarray(x), size[::-1], _PREFIXED[method].upper()
    channels, threads = np.atleast_3d(x).shape[2], fr.get_num_threads()
    pixel = getattr(rust.PixelType, f"{x.dtype.kind.upper()}{8 * x.itemsize}x{channels}".removesuffix("x1"))
    shape = getattr(rust.FilterType, {"linear": "bilinear", "cubic": "catmull_rom"}.get(method, method))
    pool = rust.ResizerThreadPool(threads) if threads > 1 else None
    plan = pic_scale.Plan(image.size, across_down, getattr(pic_scale.Resampling, name), image.mode, workers=threads)
    calls = {
        "Pillow": partial(image.resize, across_down, Image.Resampling[name]),
        "pic-scale": partial(plan.resize, image),
        "fast_image_resize": partial(
            rust.Resizer().resize,
            rust.ImageData(*image.size, pixel, x.tobytes()),
            rust.ImageData(*across_down, pixel),
            rust.ResizeOptions(rust.ResizeAlg.convolution(shape), thread_pool=pool),
        ),
    }
    if x.dtype != np.uint16 and (simd := _pillow_simd()):
        calls["Pillow-SIMD"] = partial(simd.fromarray(x).resize, across_down, getattr(simd, name))
    if x.dtype != np.uint16 and channels in (1, 3):
        calls["torch"] = partial(functional.interpolate, _channels_last(x), size, mode=name.lower(), antialias=True)
    return calls, np.asarray(calls["Pillow"]())


def _fixed_taps(x, size, method):
    resize = partial(cv2.resize, x, size[::-1], interpolation=getattr(cv2, f"INTER_{method.upper()}"))
    calls, mode = {"OpenCV": partial(resize, resize())}, _PREFIXED.get(method, method)
    if method in ("nearest", "linear", "cubic") and x.dtype != np.uint16:
        calls["torch"] = partial(functional.interpolate, _channels_last(x), size, mode=mode)
        if x.dtype == np.uint8 and x.shape[2:] == (3,):
            calls["kornia-rs"] = partial(kornia_rs.imgproc.resize, x, size, mode, antialias=False)
    return calls, resize()


def _feature_maps(x, size, method, axes, **options):
    channel_axis = axes.index("C")
    tensor = torch.from_numpy(x).movedim(channel_axis, 1)
    mode = "trilinear" if (method, len(size)) == ("linear", 3) else _PREFIXED.get(method, method)
    interpolate = partial(functional.interpolate, size=size, mode=mode, **options)
    calls = {"torch": partial(interpolate, tensor)}
    if x.dtype == np.uint8 and "nearest" in method:
        calls["torch, quantized"] = partial(interpolate, torch.quantize_per_tensor(tensor.float(), 1, 0, torch.quint8))
    if x.dtype == np.float32 and method in ("nearest", "linear", "cubic") and not options.get("antialias"):
        # It refuses some layouts.
        with contextlib.suppress(RuntimeError):
            calls["OpenVINO"] = _openvino(x, size, method, axes, options.get("align_corners"))
    return calls, interpolate(tensor).movedim(1, channel_axis).numpy()


def _openvino(x, size, method, axes, align_corners):
    coordinates = "align_corners" if align_corners else "asymmetric" if method == "nearest" else "half_pixel"
    given = operators.parameter(x.shape, x.dtype)
    resized = operators.interpolate(
        given,
        np.array(size),
        method.replace("linear", "linear_onnx"),
        "sizes",
        coordinate_transformation_mode=coordinates,
        nearest_mode="floor",
        axes=np.array([axis for axis, letter in enumerate(axes) if letter in "DHW"]),
    )
    settings = {
        "ENABLE_CPU_PINNING": False,
        "INFERENCE_NUM_THREADS": fr.get_num_threads(),
        "INFERENCE_PRECISION_HINT": "f32",
    }
    model = openvino.Core().compile_model(openvino.Model([resized], [given]), "CPU", settings)
    return partial(model.create_infer_request().infer, [x], share_inputs=True, share_outputs=True)


def _convolutions(x, f, padding, axes, up=1, down=1):
    """upfirdn2d as it is written with torch: by stuffing zeros in, or by a transposed convolution."""
    tensor, (before, after), planes = torch.from_numpy(x), padding[0], x.shape[1]
    filters = [
        torch.from_numpy(part).repeat(planes, 1, 1, 1) for part in ([f] if f.ndim == 2 else [f[None], f[:, None]])
    ]
    mirrored = [part.flip(-2, -1) for part in filters]

    def through(y, convolve, parts, factor):
        for part in parts:
            y = convolve(y, part, stride=[factor if taps > 1 else 1 for taps in part.shape[2:]], groups=planes)
        return y

    def stuffing():
        y = tensor
        if up > 1:
            y = functional.pad(y[:, :, :, None, :, None], (0, up - 1, 0, 0, 0, up - 1)).flatten(4).flatten(2, 3)
        return through(functional.pad(y, (before, after) * 2), functional.conv2d, mirrored, down)

    def transposing():
        y = through(tensor, functional.conv_transpose2d, filters, up)
        return functional.pad(y, (before + 1 - len(f), after + up - len(f)) * 2)

    calls = {"torch conv2d": stuffing}
    if up > 1 and down == 1:
        calls["torch conv_transpose2d"] = transposing
    return calls, stuffing().numpy()
