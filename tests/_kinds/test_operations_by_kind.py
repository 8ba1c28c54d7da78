"""Every operation on every kind of array gives the plain array's result, or a refusal that is listed here."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import dask.array as da
import h5py
import numpy as np
import pytest
import torch
import xarray
import zarr
from PIL import Image
from samples import assert_same_bytes

import fastresample as fr
from fastresample._core.operation import AxisMap, Task, public_operation, region_of, whole_window
from fastresample._kinds.apply import apply
from fastresample.plan import Select

pytestmark = pytest.mark.filterwarnings("ignore:.*(deprecated|quantize_per_tensor)")

RNG = np.random.default_rng(0)
MATRIX = [[0.9, 0.3, -1.0], [-0.3, 0.9, 2.0]]
SHRINK = np.array([[1.9, 0.6, -3.0], [-0.6, 1.9, 2.0]])
BOXES = np.array([[(0, 12), (2.5, 9)], [(3, 8), (-2, 14)], [(4, 7), (5, 8)]])
POSITIONS = RNG.uniform(-1, 13, (7, 9, 2))


@public_operation("toy_reverse")
class Reverse(NamedTuple):
    """An operation that the library knows nothing of. It reverses the first axis."""

    axes: Any = None
    dtype: Any = None

    def resolve(self, source):
        return Reversal(self, source, source.shape, source.dtype)


@dataclass
class Reversal(Task):
    operation: Reverse
    source: Any
    shape: tuple
    dtype: str
    mixing = "copy"

    def part(self, window):
        (start, stop), *rest = window = window or whole_window(self.shape)
        shape, region = tuple(b - a for a, b in window), ((self.shape[0] - stop, self.shape[0] - start), *rest)
        return region_of(region), Select(
            shape, shape, self.source.item_size, {0: np.arange(shape[0], dtype="i4")[::-1].copy()}
        )

    def grid(self):
        return [AxisMap("warped"), *super().grid()[1:]]

    def adjoint(self):
        return self.operation


#: Each takes a 12 x 14 x 3 array of floats, but for `labels`, which takes integers.
OPERATIONS = {
    "resize": lambda x, **more: fr.resize(x, (7, 20), "cubic", axes=(0, 1), **more),
    "resize-wrap": lambda x, **more: fr.resize(x, (7, 20), axes=(0, 1), box=((-4, 9), (3, 19)), border="wrap", **more),
    "resize-nearest": lambda x, **more: fr.resize(x, (7, 20), "nearest", axes=(0, 1), **more),
    "boxes": lambda x, **more: fr.resize(x, (7, 20), axes=(0, 1), box=BOXES, border="edge", **more),
    "boxes-own": lambda x, **more: fr.resize(x, 5, axes=1, box=BOXES[:, 1:].repeat(4, 0), border="wrap", **more),
    "labels": lambda x, **more: fr.resize_labels(x, (7, 20), axes=(0, 1), **more),
    "argmax": lambda x, **more: fr.resize_argmax(x, (7, 20), axes=(0, 1), **more),
    "warp": lambda x, **more: fr.warp(x, MATRIX, (9, 11), axes=(0, 1), border="edge", **more),
    "warp-shrink": lambda x, **more: fr.warp(x, SHRINK, (5, 6), "spline3", axes=(0, 1), border="reflect", **more),
    "warp-stack": lambda x, **more: fr.warp(x, [MATRIX] * 12, (9, 2), axes=(1, 2), border="edge", **more),
    "warp-shared": lambda x, **more: fr.warp(x, [MATRIX, SHRINK], (9, 2), axes=(0, 1), border="wrap", **more),
    "remap": lambda x, **more: fr.remap(x, POSITIONS, "cubic", axes=(0, 1), border="wrap", **more),
    "upfirdn2d": lambda x, **more: fr.upfirdn2d(x, [1, 3, 2], (2, 1), (1, 2), 3, axes=(0, 1), **more),
    "toy": lambda x, out=None: apply(Reverse((0, 1)), x, (), out, None, None),
}
UNSKIPPING = ("warp-shrink", "upfirdn2d", "argmax")

#: The cells that are refused, the words of the error, and the reason.
REFUSED = {
    **{(name, "masked"): ("masked samples", "it cannot skip a sample") for name in UNSKIPPING},
    **{(name, "fill value"): ("its fill value", "it cannot skip a sample") for name in UNSKIPPING},
    ("warp-shrink", "gradient"): ("has none", "a spline's prefilter has no adjoint"),
    ("labels", "complex"): ("ids are integers", "complex numbers are no ids"),
    ("argmax", "complex"): ("real numbers", "complex numbers have no order"),
    ("labels", "quantized"): ("ids are integers", "real numbers are no ids"),
    ("argmax", "quantized"): ("integer values", "the result is no quantized array"),
    ("upfirdn2d", "quantized"): ("upfirdn2d takes", "its weights need not sum to one"),
    ("labels", "pillow"): ("one band", "colours are no ids"),
    ("upfirdn2d", "pillow"): ("upfirdn2d takes", "no mode has bands of floats"),
    ("warp-stack", "pillow"): ("rows of an image", "a row is no image"),
    ("boxes-own", "pillow"): ("rows of an image", "a row is no image"),
}


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def on_tensor(run):
    """`run(function, x, other)` may use `other` to record a program."""

    def check(function, x, tmp_path):
        tensor = torch.from_numpy(x)
        assert_same_bytes(run(function, tensor, tensor.flip(0, 1).clone()).numpy(), function(x))

    return check


def compiled(function, x, other, **options):
    torch.compiler.reset()
    program = torch.compile(function, fullgraph=True, backend="aot_eager", **options)
    program(other)
    return program(x)


def exported(function, x, other):
    return torch.export.export(Module(function), (other,)).module()(x)


def meta(function, x, tmp_path):
    result, expected = function(torch.from_numpy(x).to("meta")), function(torch.from_numpy(x))
    assert (result.shape, result.dtype, result.stride()) == (expected.shape, expected.dtype, expected.stride())


def gradient(function, x, tmp_path):
    if x.dtype.kind != "f":
        pytest.skip("integers cannot require a gradient")
    tensor = torch.from_numpy(x).double().requires_grad_()
    result = function(tensor)
    assert_same_bytes(result.detach().numpy(), function(tensor.detach().numpy()))
    if result.is_floating_point():
        assert torch.autograd.gradcheck(function, tensor, fast_mode=True, check_forward_ad=True)


def into_out(function, x, tmp_path):
    expected = function(x)
    for out in (np.zeros_like(expected), torch.zeros_like(torch.from_numpy(expected))):
        assert function(torch.from_numpy(x), out=out) is out
        assert_same_bytes(np.asarray(out), expected)


def stored(function, x, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for array in (zarr.array(x, chunks=(5, 5, 2)), file.create_dataset("x", data=x)):
            assert_same_bytes(function(array), function(x))


def lazy(function, x, tmp_path):
    result = function(da.from_array(x, (5, 4, 2)))
    assert isinstance(result, da.Array)
    assert_same_bytes(result.compute(scheduler="synchronous"), function(x))


def data_array(function, x, tmp_path):
    given = xarray.DataArray(x, {"time": 5}, ("y", "x", "band"), "name")
    for array in (given, given.chunk(y=5)):
        result = function(array)
        dims = ("entry", *given.dims) if result.ndim > given.ndim else given.dims[: result.ndim]
        assert (result.dims, result.name, result.time) == (dims, "name", 5)
        assert (result.chunks is None) == (array.chunks is None)
        assert_same_bytes(result.values, function(x))


def with_hole(x, value):
    """Two arrays that differ only in a sample, and where that lies."""
    hole = np.zeros(x.shape, bool)
    hole[5, 6] = True
    return np.where(hole, x.dtype.type(value), x), hole


def masked(function, x, tmp_path):
    assert_same_bytes(function(np.ma.masked_array(x)).filled(), function(x))
    results = [function(np.ma.masked_array(*with_hole(x, value))) for value in (0, 99)]
    results.append(function(da.from_array(np.ma.masked_array(*with_hole(x, 99)), 5)).compute())
    for result in results:
        assert isinstance(result, np.ma.MaskedArray)
        assert result.tolist() == results[0].tolist()


def fill_value(function, x, tmp_path):
    result = function(xarray.DataArray(with_hole(x, 99)[0], attrs={"_FillValue": 99})).values
    assert np.abs(result[result != 99]).max() < 6


def complex_items(function, x, tmp_path):
    z = x.astype(np.complex64) + 1j * x[::-1].astype(np.float32)
    for result in (function(z), function(torch.from_numpy(z)).numpy(), function(da.from_array(z, 5)).compute()):
        assert_same_bytes(result.real, function(z.real.copy()))
        assert_same_bytes(result.imag, function(z.imag.copy()))


def quantized(function, x, tmp_path):
    values = (x * 40).astype(np.int8)
    for given in (values, da.from_array(values, 5)):
        result = function(fr.Quantized(given, 0.5, 0))
        assert (type(result.values), result.scale) == (type(given), 0.5)
        assert_same_bytes(np.asarray(result.values), function(values))
    assert_same_bytes(
        function(torch.quantize_per_tensor(torch.from_numpy(values * 1.0).float(), 1, 0, torch.qint8))
        .int_repr()
        .numpy(),
        function(values),
    )


def pillow(function, x, tmp_path):
    pixels = (x * 40).astype(np.uint8)
    assert_same_bytes(np.asarray(function(Image.fromarray(pixels))), function(pixels))


KINDS = {
    "out": into_out,
    "stored": stored,
    "dask": lazy,
    "xarray": data_array,
    "masked": masked,
    "fill value": fill_value,
    "complex": complex_items,
    "quantized": quantized,
    "pillow": pillow,
    "tensor": on_tensor(lambda function, x, other: function(x)),
    "meta": meta,
    "gradient": gradient,
    "compile": on_tensor(compiled),
    "compile-dynamic": on_tensor(lambda *arguments: compiled(*arguments, dynamic=True)),
    "export": on_tensor(exported),
    "trace": on_tensor(lambda function, x, other: torch.jit.trace(function, other)(x)),
    "vmap": on_tensor(lambda function, x, other: torch.vmap(function)(torch.stack([other, x]))[1]),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", OPERATIONS)
def test_each_operation_takes_each_kind(name, kind, tmp_path):
    x = np.random.default_rng(1).uniform(0, 3, (12, 14, 3)).astype("int32" if name == "labels" else "float32")
    if (name, kind) not in REFUSED:
        return KINDS[kind](OPERATIONS[name], x, tmp_path)
    with pytest.raises((TypeError, ValueError), match=REFUSED[name, kind][0]):
        KINDS[kind](OPERATIONS[name], x, tmp_path)


@pytest.mark.parametrize(
    ("name", "operand", "function"),
    [
        ("matrix", SHRINK, lambda x, matrix: fr.warp(x, matrix, (5, 6))),
        ("positions", POSITIONS, fr.remap),
        ("f", np.array([1.0, 3, 2]), fr.upfirdn2d),
    ],
)
def test_an_operand_that_is_a_tensor_is_followed_or_refused(name, operand, function):
    x, given = torch.rand(12, 14), torch.from_numpy(operand)
    expected, other = function(x, operand), given * 0.5
    torch.compiler.reset()
    for program in (
        torch.jit.trace(function, (x, other)),
        torch.compile(function, fullgraph=True, backend="aot_eager"),
    ):
        program(x, other)
        assert torch.equal(program(x, given), expected)
    assert torch.equal(torch.vmap(function, (None, 0))(x, torch.stack([other, given]))[1], expected)
    for source in (x, x.numpy()) if name == "f" else (x.numpy(),):
        with pytest.raises(ValueError, match=f"{name} requires a gradient"):
            function(source, given.clone().requires_grad_())


def test_complex_tensors_have_gradients():
    z = torch.randn(5, 6, dtype=torch.complex128, requires_grad=True)
    for function in (lambda z: fr.resize(z, (7, 4), "cubic"), lambda z: fr.upfirdn2d(z, [1, 2], 2)):
        assert torch.autograd.gradcheck(function, z, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(function, z, fast_mode=True)


def test_complex_options():
    z = np.array([1 + 2j, 3 - 4j], np.complex64)
    assert fr.resize(z, 2, box=(1, 3), border="constant", fill=5 + 6j).tolist() == [3 - 4j, 5 + 6j]
    assert fr.resize(z, 1, out=np.empty(1, ">c16")).tolist() == [2 - 1j]
    assert fr.resize(np.ma.masked_array([*z, 9j, 9j], [0, 1, 1, 1]), 2, "area").tolist() == [1 + 2j, None]
    for options, words in (({"dtype": "float32"}, "x.real"), ({"nodata": 0}, "mask the missing")):
        with pytest.raises(TypeError, match=words):
            fr.resize(z, 1, **options)


def test_a_filtered_data_array_has_the_coordinates_of_its_samples():
    x = xarray.DataArray(np.arange(12.0)[:, None] + np.zeros(8), {"y": np.arange(12.0), "x": np.arange(8)})
    result = fr.upfirdn2d(x, ([0.25, 0.75, 0.75, 0.25], [1]), (2, 1), (3, 1), ((-1, -1), (0, 0)))
    np.testing.assert_allclose(result.isel(x=0), result.y)
    assert result.x.equals(x.x)


def test_a_preprocessor_stays_outside_torchs_graphs():
    preprocess, graphs = fr.Preprocessor(size=4, dtype=torch.float32), []
    image = torch.from_numpy(RNG.integers(0, 256, (3, 9, 8), np.uint8))

    def model(x):
        return preprocess(x // 2).sin()

    torch.compiler.reset()
    program = torch.compile(model, backend=lambda graph, inputs: graphs.append(graph) or graph)
    assert torch.equal(program(image), model(image)) and len(graphs) == 2
    with pytest.raises(TypeError, match="before tracing"):
        torch.jit.trace(model, image)


def test_restore_passes_gradients_through():
    geometry = fr.Preprocessor(short_side=6, crop=6).geometry(np.zeros((9, 14), np.uint8), flips=True)
    scores = torch.rand(1, 2, 3, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda scores: geometry.restore(scores)[0], scores)
