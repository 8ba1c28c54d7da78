"""Masked arrays and xarray, in and out."""

import dask.array as da
import numpy as np
import pytest
import reference
import xarray
from samples import assert_accurate, noise

import fastresample as fr


def masked_noise(dtype, shape=(20, 30)):
    rng = np.random.default_rng(0)
    return np.ma.masked_array(noise(rng, shape, dtype), rng.random(shape) < 0.45, fill_value=9)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "float16", "float32", "float64"])
@pytest.mark.parametrize("min_valid", [0.5, 0.1])
def test_masked_samples_get_no_weight(dtype, min_valid):
    x = masked_noise(dtype, (60, 70))
    weight = reference.resize(~x.mask, (23, 31))
    result = fr.resize(x, (23, 31), min_valid=min_valid)
    np.testing.assert_array_equal(result.mask, weight < min_valid - 1e-6)
    assert (result.dtype, result.fill_value) == (x.dtype, 9)
    assert_accurate(result.compressed(), (reference.resize(x.filled(0), (23, 31)) / weight)[~result.mask], x.data)


def assert_same_masked(result, expected):
    assert isinstance(result, np.ma.MaskedArray)
    np.testing.assert_array_equal(np.ma.getmaskarray(result), np.ma.getmaskarray(expected), strict=True)
    np.testing.assert_array_equal(result.filled(0), expected.filled(0), strict=True)


@pytest.mark.parametrize(
    "options", [{}, {"method": "nearest"}, {"dtype": "float32"}, {"border": "wrap"}, {"size": (20, 30)}], ids=str
)
def test_masks_go_through_windows_chunks_and_out(options):
    x, options = masked_noise("int16"), {"size": (9, 41)} | options
    whole = fr.resize(x, **options)
    assert_same_masked(fr.resize(x, window=np.s_[2:7, 5:30], **options), whole[2:7, 5:30])
    assert_same_masked(fr.resize(da.from_array(x, 7), **options).compute(), whole)
    out = np.ma.zeros(whole.shape, whole.dtype)
    assert fr.resize(x, out=out, **options) is out
    assert_same_masked(out, whole)


def test_a_mask_is_never_lost_or_invented():
    x = masked_noise("float32")
    assert_same_masked(fr.resize(x, (10, 15), "nearest"), x[1::2, 1::2])
    assert_same_masked(
        fr.resize(np.ma.array(x.data), (5, 6), like="opencv"), np.ma.array(fr.resize(x.data, (5, 6), like="opencv"))
    )
    spread = fr.resize(np.ma.masked_array([np.nan, 1, 2, 3], [0, 0, 1, 0]), 2, "area")
    assert (np.isnan(spread[0]), spread[1], spread.mask.any()) == (True, 3, False)
    assert fr.resize(np.ma.masked_array([7.0, 1, 2, 3], [0, 0, 1, 1]), 2, "area", nodata=7).tolist() == [1, None]
    for options, message in (({"like": "opencv"}, "masked samples"), ({"out": np.zeros((5, 6), "f4")}, "mask")):
        with pytest.raises((TypeError, ValueError), match=message):
            fr.resize(x, (5, 6), **options)


@pytest.fixture
def grid():
    coordinates = {
        "time": np.arange("2020-01-01", "2020-01-05", dtype="M8[D]").astype("M8[ns]"),
        "lat": ("lat", np.arange(85.0, -90, -10), {"units": "degrees_north", "bounds": "lat_bnds"}),
        "lon": ("lon", np.arange(5, 360, 10), {"units": "degrees_east"}),
        "zone": ("lat", list("abcdefghijklmnopqr")),
        "height": 2.0,
    }
    attributes = {"units": "K", "actual_range": (0, 1), "geospatial_lat_resolution": 10}
    values = np.random.default_rng(0).random((4, 18, 36), np.float32)
    return xarray.DataArray(values, coordinates, ("time", "lat", "lon"), "t2m", attributes)


@pytest.mark.parametrize("is_lazy", [False, True])
def test_a_data_array_agrees_with_xarrays_own_coarsening(grid, is_lazy):
    given = grid.chunk(lat=5) if is_lazy else grid
    expected = grid.drop_vars("zone").coarsen(time=2, lat=3, lon=4).mean()
    for options in (
        {"size": {"lon": 9, "lat": 6, "time": 2}},
        {"scale": (1 / 4, 1 / 3, 1 / 2), "axes": ("lon", 1, "time")},
    ):
        result = fr.resize(given, method="area", **options)
        assert (result.chunks is not None) == is_lazy
        xarray.testing.assert_allclose(result, expected)
    assert (result.name, result.attrs, result.lat.attrs) == ("t2m", {"units": "K"}, {"units": "degrees_north"})
    assert "actual_range" in grid.attrs and "bounds" in grid.lat.attrs


def test_coordinates_follow_the_box_the_window_and_the_corners(grid):
    rolled = fr.resize(grid, {"lon": 36}, box={"lon": (-18, 18)}, border="wrap")
    np.testing.assert_array_equal(rolled.lon, np.arange(-175, 180, 10))
    np.testing.assert_array_equal(rolled, np.roll(grid, 18, 2))
    assert rolled.zone.equals(grid.zone) and rolled.lat.attrs == grid.lat.attrs
    np.testing.assert_allclose(fr.resize(grid, 35, axes="lat", align_corners=True).lat, np.arange(85, -90, -5))
    whole = fr.resize(grid, {"lat": 40, "lon": 36})
    xarray.testing.assert_identical(fr.resize(grid, {"lat": 40, "lon": 36}, window=np.s_[3:9, 5:7]), whole[:, 3:9, 5:7])


def test_a_longitude_is_not_averaged_across_its_jump():
    x = xarray.DataArray(np.zeros((2, 4)), {"lon": (("y", "x"), [[172, 179, -174, -167]] * 2)}, ("y", "x"))
    assert fr.resize(x, {"x": 1}).lon.values.tolist() == [[-177.5]] * 2


@pytest.mark.parametrize("chunks", [None, 1])
def test_the_fill_value_of_a_file_is_missing(tmp_path, chunks):
    xarray.DataArray(np.int16([[10, -9], [20, 30]]), attrs={"_FillValue": np.int16(-9)}, name="x").to_netcdf(
        tmp_path / "a.nc"
    )
    for decodes in (True, False):
        with xarray.open_dataarray(tmp_path / "a.nc", mask_and_scale=decodes, chunks=chunks) as x:
            assert fr.resize(x, (1, 1), dtype="float32").values.tolist() == [[20]]
            assert fr.resize(x, (1, 1)).attrs == x.attrs


def test_labels_and_scores_keep_their_labels(grid):
    best = fr.resize_argmax(grid, {"lat": 9, "lon": 72})
    xarray.testing.assert_equal(best, fr.resize(grid, {"lat": 9, "lon": 72}).argmax("time"))
    assert fr.resize_argmax(grid, {"lon": 5}, class_axis="lat").dims == ("time", "lon")
    assert fr.resize_labels(best, {"lon": 36}, "area").lon.values.tolist() == grid.lon.values.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": (9, 9)}, "name those"),
        ({"size": {"x": 9}}, "no dimension 'x'"),
        ({"size": {"lat": 9}, "box": {"lon": (0, 1)}}, "must name"),
    ],
)
def test_dimensions_must_be_named_rightly(grid, options, message):
    with pytest.raises(ValueError, match=message):
        fr.resize(grid, **options)
