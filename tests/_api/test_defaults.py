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
from PIL import Image

import fastresample as fr

GAPPED = np.array([[20.0, -999], [20, 20]])


@pytest.mark.parametrize(
    ("shape", "options"),
    [((6, 51, 52), {"size": (9, 9)}), ((40, 100, 100), {"scale": 0.5}), ((51, 52, 24), {"scale": 0.5})],
)
def test_a_stack_or_a_volume_needs_its_axes_named(shape, options):
    compiled = torch.compile(lambda x: fr.resize(x, **options), backend="aot_eager", fullgraph=True)
    for call, x in ((lambda x: fr.resize(x, **options), np.zeros(shape)), (compiled, torch.zeros(shape))):
        with pytest.raises(Exception, match='say axes="CHW"'):
            call(x)
    assert fr.resize(np.zeros(shape), axes="HWC", **options).shape[2] == shape[2]


@pytest.mark.parametrize(
    ("shape", "options"),
    [((6, 51, 4), {"scale": 2}), ((50, 60, 13), {"scale": (2, 2)}), ((64, 64, 200), {"size": (9, 9)})],
)
def test_an_image_with_many_bands_does_not(shape, options):
    assert fr.resize(np.zeros(shape), **options).shape[2] == shape[2]


@pytest.mark.parametrize(("shape", "axis"), [((44100, 2), 0), ((8, 512), 1), ((64, 1), 0)])
def test_a_lone_scale_does_not_guess_at_a_recording(shape, axis):
    with pytest.raises(ValueError, match=f"say axes={axis} if it is"):
        fr.resize(np.zeros(shape), scale=0.5)
    assert fr.resize(np.zeros(shape), scale=0.5, axes=axis).shape[1 - axis] == shape[1 - axis]
    assert fr.resize(np.zeros((8, 511)), scale=0.5).shape == (4, 256)


def test_masked_chunks_that_dask_does_not_declare_are_refused():
    x = da.from_array(GAPPED, 1).map_blocks(lambda part: np.ma.masked_equal(part, -999), meta=np.empty((0, 0)))
    for call in (lambda x: fr.resize(x, (1, 1)), lambda x: fr.warp(x, [[1, 0, 0], [0, 1, 0.5]])):
        with pytest.raises(TypeError, match=r"give dask.array.ma.masked_array\(x\)"):
            call(x).compute()
    assert fr.resize(da.ma.masked_array(x), (1, 1)).compute().tolist() == [[20]]


@pytest.mark.parametrize("method", ["cubic", "lanczos3", "lanczos4", "mks2013", "spline3"])
@pytest.mark.parametrize("min_valid", [0, 0.05])
def test_negative_weights_throw_no_result_far_from_the_valid_samples(method, min_valid):
    rng = np.random.default_rng(0)
    for shape, size in (((6,), 3), ((3000,), 1700), ((60, 70), (150, 41))):
        x = np.where(rng.random(shape) < 0.5, np.nan, rng.choice([100, 110], shape))
        x = np.array([100, np.nan, np.nan, np.nan, 110, 100]) if size == 3 else x
        result = fr.resize(x, size, method, nodata=np.nan, min_valid=min_valid)
        assert np.nanmin(result) >= 90 and np.nanmax(result) <= 120


@pytest.mark.parametrize(
    ("dtype", "nodata", "valid"),
    [("i8", 2**62 + 1, 2**62), ("i8", -(2**63), 1 - 2**63), ("u8", 2**64 - 1, 2**64 - 2), ("i8", 2**53, 2**53 + 1)],
)
def test_a_large_integer_is_missing_only_if_it_equals_nodata(dtype, nodata, valid):
    result = fr.resize(np.array([valid, valid, nodata, nodata], dtype), 2, "area", nodata=nodata).tolist()
    assert result[1] == nodata != result[0] == pytest.approx(valid, rel=1e-15)


@pytest.fixture
def packed_file(tmp_path):
    """Its fill value is 0, and the stored 20 stands for a real 0."""
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("n", 6)
        variable = file.createVariable("x", "i2", ("n",), fill_value=0)
        variable.scale_factor, variable.add_offset = 0.5, -10.0
        variable[:] = np.ma.masked_array([0, 8, 0, 0, 6, 99], [0, 0, 0, 0, 0, 1])
    return tmp_path / "a.nc"


@pytest.mark.parametrize("masks", [True, False])
def test_a_real_value_is_not_taken_for_a_packed_fill_value(packed_file, masks):
    with netCDF4.Dataset(packed_file) as file:
        file.set_auto_mask(masks)
        np.testing.assert_allclose(fr.resize(file["x"], 3, "area"), [4, 0, 6], atol=1e-300)


def test_nor_when_the_result_is_saved(packed_file, tmp_path):
    with xarray.open_dataarray(packed_file) as x:
        fr.resize(x, 3, "area").to_netcdf(tmp_path / "b.nc")
    with xarray.open_dataarray(tmp_path / "b.nc") as stored:
        assert stored.values.tolist() == [4, 0, 6]


def test_a_colour_key_does_not_bleed():
    image = Image.fromarray(np.uint8([[[255, 0, 0], [0, 255, 0]]]))
    image.info["transparency"] = (0, 255, 0)
    for result in (fr.resize(image, (1, 1)), fr.warp(image, [[1, 0, 0], [0, 1, 0.5]], (1, 1))):
        assert result.getpixel((0, 0)) == (255, 0, 0, 128) and "transparency" not in result.info
    assert fr.resize(image, (1, 1), like="pillow") == image.resize((1, 1), Image.Resampling.BILINEAR)
    assert fr.resize(image, (1, 4), "nearest").info == image.info
    for dtype, expected in ((np.uint8, (200, 128)), (np.uint16, 200)):
        grey = Image.fromarray(dtype([[200, 7]]))
        grey.info["transparency"] = 7
        assert fr.resize(grey, (1, 1)).getpixel((0, 0)) == expected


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
        with pytest.raises((TypeError, ValueError), match="this call would mix in"):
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
    assert np.abs(fr.resize(x, None, "cubic", scale=(scale, scale), like="opencv").astype(int) - expected).max() <= 1


def test_messages_name_the_cause():
    for x in (b"\xff\xd8\xff\xe0", Path("a.jpg")):
        with pytest.raises(TypeError, match="decode it first"):
            fr.resize(x, (8, 8))
    with pytest.raises(ValueError, match=r"give x\[None\] and f=\(\[1\], f\)"):
        fr.upfirdn2d(np.ones(8), [1, 1])
    assert fr.upfirdn2d(np.ones(3)[None], ([1], [1, 1])).tolist() == [[2, 2]]
