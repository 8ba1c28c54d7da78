"""What a default must not get wrong: axes that could be others, missing samples that come unannounced, and the like."""

from pathlib import Path

import cv2
import dask.array as da
import h5py
import netCDF4
import numpy as np
import pytest
import torch
import xarray
from installed_backends import in_place_of_the_cpu

import fastresample as fr

GAPPED = np.array([[20.0, -999], [20, 20]])


@pytest.mark.parametrize(
    ("shape", "options"),
    [((6, 51, 52), {"size": (9, 9)}), ((40, 100, 100), {"scale": 0.5}), ((64, 64, 64), {"scale": 0.5})],
)
def test_a_stack_or_a_volume_needs_its_axes_named(shape, options):
    compiled = torch.compile(lambda x: fr.resize(x, **options), backend="aot_eager", fullgraph=True)
    for call, x in ((lambda x: fr.resize(x, **options), np.zeros(shape)), (compiled, torch.zeros(shape))):
        with pytest.raises(Exception, match='say axes="CHW"'):
            call(x)
    assert fr.resize(np.zeros(shape), axes="HWC", **options).shape[2] == shape[2]


@pytest.mark.parametrize(
    ("shape", "options"), [((6, 51, 4), {"scale": 2}), ((50, 60, 13), {"scale": 2}), ((64, 64, 200), {"size": (9, 9)})]
)
def test_an_image_with_many_bands_does_not(shape, options):
    assert fr.resize(np.zeros(shape), **options).shape[2] == shape[2]


def test_masked_rows_are_refused():
    masked = np.ma.masked_equal(GAPPED, -999)
    for x in (list(masked), [[masked[0]], [masked[1]]], [list(row) for row in masked]):
        with pytest.raises(TypeError, match="would lose its mask"):
            fr.resize(x, 1, axes=0)
    assert fr.resize([masked[1], masked[1]], (1, 1)).item() == 20


@pytest.fixture(params=["netCDF4", "packed", "h5py", "xarray", "lazy"])
def with_fill_value(request, tmp_path):
    if request.param in ("xarray", "lazy"):
        yield xarray.DataArray(
            da.from_array(GAPPED, 1) if request.param == "lazy" else GAPPED, attrs={"_FillValue": -999}
        )
    elif request.param == "h5py":
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file["x"] = GAPPED
            file["x"].attrs["_FillValue"] = np.array([-999.0])
            yield file["x"]
    else:
        with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
            file.createDimension("n", 2)
            variable = file.createVariable(
                "x", "i2" if request.param == "packed" else "f8", ("n", "n"), fill_value=-999
            )
            if request.param == "packed":
                variable.scale_factor = 0.5
            variable[:] = np.ma.masked_equal(GAPPED, -999)
            yield variable


def test_a_fill_value_is_missing_or_else_refused(with_fill_value):
    assert np.asarray(fr.resize(with_fill_value, (1, 1))).tolist() == [[20]]
    assert np.asarray(fr.resize(with_fill_value, (2, 2), "nearest")).tolist() == GAPPED.tolist()
    assert np.isnan(fr.resize(with_fill_value, (2, 4), nodata=np.nan)).sum() == 2
    for call in (lambda x: fr.resize(x, (1, 1), like="opencv"), lambda x: fr.upfirdn2d(x, [1, 1])):
        with pytest.raises((TypeError, ValueError), match="nodata="):
            np.asarray(call(with_fill_value))


def test_a_window_of_a_lazy_labelled_array_reads_one_chunk():
    read = []

    def chunk(block_id):
        read.append(block_id)
        return np.ones((50, 50))

    x = xarray.DataArray(da.map_blocks(chunk, chunks=((50,) * 4,) * 2, dtype=float, meta=np.empty((0, 0))))
    assert fr.resize(x, (100, 100), window=np.s_[30:34, 5:9]).values.shape == (4, 4) and read == [(1, 0)]


@pytest.mark.parametrize("method", ["nearest", "area"])
@pytest.mark.parametrize(
    ("source", "result", "value"),
    [
        ("i8", "i8", 2 - 2**63),
        ("u8", "u8", 2**64 - 2),
        ("i8", "i8", 2**63 - 1),
        ("i8", "i8", 2**53 + 1),
        ("f4", "f8", -9999.9),
    ],
)
def test_nodata_comes_out_as_it_was_given(source, result, value, method):
    x = np.array([[value, value, 6, 6]] * 2, source)
    assert fr.resize(x, (1, 2), method, nodata=value, dtype=result).tolist() == [[value, 6]]
    lazy = fr.resize(da.from_array(x, 2), (1, 2), method, nodata=value, dtype=result)
    assert lazy.compute().tolist() == [[value, 6]]


def test_a_backend_that_cannot_do_that_says_so():
    with in_place_of_the_cpu(object()), pytest.raises(ValueError, match="lacks exact_nodata"):
        fr.resize(np.ones(4, np.int64), 2, nodata=2**53 + 1, out=np.empty(2, np.int64))


@pytest.mark.parametrize("length", [3, 6])
def test_a_copy_to_another_type_makes_no_valid_sample_missing(length):
    result = fr.resize(np.array([0.4, 0, 7]), length, "nearest", nodata=0, dtype="uint8")
    assert result[:: length // 3].tolist() == [1, 0, 7]


def test_statistics_follow_the_channels():
    black = np.zeros((300, 300, 3), np.uint8)
    result = fr.Preprocessor.preset("imagenet", channels="BGR")(black)[0, :, 0, 0]
    np.testing.assert_allclose(result, [-0.406 / 0.225, -0.456 / 0.224, -0.485 / 0.229], rtol=1e-6)


def test_a_box_from_our_own_geometry_is_accepted():
    preprocess = fr.Preprocessor.preset("yolo")
    for shape in np.random.default_rng(0).integers(100, 2000, (200, 2)):
        geometry = preprocess.geometry(np.broadcast_to(np.uint8(0), shape))
        box = np.stack([geometry.offset[0], shape * geometry.scale[0] + geometry.offset[0]], 1)
        assert fr.resize(np.ones((640, 640), np.uint8), (3, 3), box=box).min() == 1
    with pytest.raises(ValueError, match="0 <= start < stop <= 640"):
        fr.resize(np.ones(640), 3, box=(0, 640.01))


@pytest.mark.parametrize("shape", [(3, 6000), (2, 6000, 3), (6000, 3)])
@pytest.mark.parametrize("scale", [0.7, 1.3])
def test_opencvs_cubic_on_a_few_long_rows(shape, scale):
    x = np.random.default_rng(0).integers(0, 65536, shape, np.uint16)
    expected = cv2.resize(x, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    assert np.abs(fr.resize(x, None, "cubic", scale=scale, like="opencv").astype(int) - expected).max() <= 1


def test_messages_name_the_cause():
    for x in (b"\xff\xd8\xff\xe0", Path("a.jpg")):
        with pytest.raises(TypeError, match="decode it first"):
            fr.resize(x, (8, 8))
    with pytest.raises(ValueError, match=r"give x\[None\] and f=\(\[1\], f\)"):
        fr.upfirdn2d(np.ones(8), [1, 1])
    assert fr.upfirdn2d(np.ones(3)[None], ([1], [1, 1])).tolist() == [[2, 2]]
