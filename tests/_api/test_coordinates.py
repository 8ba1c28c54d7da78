"""Times, longitudes and georeferencing follow a resized `DataArray`."""

import cftime
import numpy as np
import pandas
import pytest
import rasterio
import rioxarray
import xarray
from affine import Affine
from rasterio.control import GroundControlPoint

import fastresample as fr

pytestmark = pytest.mark.filterwarnings("ignore:Use `@` matmul")


def resized_coordinate(values, size, attrs=None):
    x = xarray.DataArray(np.zeros(len(values)), {"t": ("t", values, attrs)})
    return fr.resize(x, {"t": size}).t


@pytest.mark.parametrize(("first", "last", "unit"), [(1850, 2299, "s"), (1700, 2249, "ns"), (1, 9000, "us")])
def test_times_that_span_centuries(first, last, unit):
    years = np.arange(first - 1970, last - 1969).astype("M8[Y]").astype(f"M8[{unit}]")
    seconds = years.astype("M8[s]").astype(np.int64)
    expected = np.interp((np.arange(5) + 0.5) * len(years) / 5 - 0.5, np.arange(len(years)), seconds)
    result = resized_coordinate(years, 5).values.astype("M8[s]").astype(np.int64)
    np.testing.assert_allclose(result, expected, rtol=0, atol=1)


def test_times_that_run_past_the_range_of_nanoseconds():
    result = resized_coordinate(np.array(["2200-01-01", "2262-01-01"], "M8[ns]"), 4)
    assert result.dt.year.values.tolist() == [2184, 2215, 2246, 2277]


def test_an_unknown_time_reaches_only_its_neighbours():
    days = np.array(["NaT", "2000-01-02", "2000-01-03", "2000-01-05"], "M8[s]")
    np.testing.assert_array_equal(resized_coordinate(days, 2), np.array(["NaT", "2000-01-04"], "M8[s]"))


def test_other_calendars_and_time_zones():
    days = [cftime.DatetimeNoLeap(2000, month, day) for month, day in ((2, 27), (2, 28), (3, 1), (3, 2))]
    assert resized_coordinate(days, 1).values.tolist() == [cftime.DatetimeNoLeap(2000, 2, 28, 12)]
    hours = pandas.date_range("2021-03-28", periods=6, freq="h", tz="Europe/Berlin")
    result = resized_coordinate(hours, 2).to_index()
    assert result.tolist() == hours[1::3].tolist() and str(result.tz) == "Europe/Berlin"


@pytest.mark.parametrize(
    "attrs", [{"units": "degree_east"}, {"units": "degreesE"}, {"units": "degree_E"}, {"standard_name": "longitude"}]
)
def test_a_longitude_is_known_by_its_attributes(attrs):
    assert resized_coordinate([170, 178, -174, -166], 1, attrs).values.tolist() == [-178]


NORTH_UP = Affine(30, 0, 500_000, 0, -20, 4_000_000)


def raster(tmp_path, **place):
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 12, 8, 1, "EPSG:32633", dtype="float32", **place) as file:
        file.write(np.ones((1, 8, 12), np.float32))
    with rioxarray.open_rasterio(tmp_path / "a.tif") as x:
        return x.load()


@pytest.mark.parametrize("transform", [NORTH_UP, NORTH_UP @ Affine.rotation(20)], ids=["north up", "rotated"])
@pytest.mark.parametrize(("height", "width"), [(4, 3), (1, 24), (1, 1)])
def test_a_raster_covers_the_same_ground(tmp_path, transform, height, width):
    result = fr.resize(raster(tmp_path, transform=transform), {"x": width, "y": height})
    expected = transform @ Affine.scale(12 / width, 8 / height)
    assert result.rio.transform().almost_equals(expected) and result.rio.crs == "EPSG:32633"
    result.rename("height").to_netcdf(tmp_path / "a.nc")
    with xarray.open_dataset(tmp_path / "a.nc", decode_coords="all") as stored:
        assert stored.height.rio.transform().almost_equals(expected)


def test_a_slice_a_box_and_a_window_move_the_corner(tmp_path):
    part = raster(tmp_path, transform=NORTH_UP)[:, 2:, 4:].transpose("x", "y", "band")
    result = fr.resize(part, {"y": 1, "x": 3}, box={"x": (2, 8)}, window={"x": slice(1, 3)})
    expected = NORTH_UP @ Affine.translation(8, 2) @ Affine.scale(2, 6)
    assert Affine.from_gdal(*map(float, result.spatial_ref.GeoTransform.split())).almost_equals(expected)


def test_ground_control_points_and_a_transform_attribute(tmp_path):
    points = [GroundControlPoint(row, column, 10 * column, -10 * row) for row, column in ((0, 0), (8, 0), (4, 12))]
    moved = fr.resize(raster(tmp_path, gcps=points), {"y": 4, "x": 3}).rio.get_gcps()
    assert [(point.row, point.col, point.x) for point in moved] == [(0, 0, 0), (4, 0, 0), (2, 3, 120)]
    x = xarray.DataArray(np.ones((8, 12)), dims=("y", "x"), attrs={"transform": tuple(NORTH_UP)[:6]})
    assert fr.resize(x, (4, 3)).transform == tuple(NORTH_UP @ Affine.scale(4, 2))[:6]


def test_a_warped_raster_claims_no_place_on_the_ground(tmp_path):
    assert fr.warp(raster(tmp_path, transform=NORTH_UP), np.eye(3), axes=("y", "x")).rio.crs is None
