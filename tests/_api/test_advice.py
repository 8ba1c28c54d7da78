"""An error's advice works when it is followed."""

import re

import nibabel
import numpy as np
import pytest
import scipy.ndimage
import SimpleITK
import xarray
from PIL import Image

import fastresample as fr

X = np.random.default_rng(0).random((12, 18), np.float32)


def message_of(call, *arguments, **options):
    with pytest.raises((TypeError, ValueError)) as caught:
        call(*arguments, **options)
    assert len(str(caught.value)) < 400
    return str(caught.value)


@pytest.mark.parametrize(("given", "ours"), [("average", "area"), (Image.Resampling.BICUBIC, "cubic"), (3, "spline3")])
def test_another_librarys_method(given, ours):
    assert re.search(f"use (method=)?'{ours}'", message_of(fr.resize, X, (4, 6), given))


def test_a_majority_vote_is_pointed_to():
    for call in (fr.resize, fr.resize_labels):
        assert "resize_labels with method='area'" in message_of(call, X.astype(int), (4, 6), "mode")


@pytest.mark.parametrize("mode", ["nearest", "mirror", "grid-mirror", "grid-wrap", "grid-constant"])
def test_scipys_name_for_a_border(mode):
    shift = [[1, 0, -2.5], [0, 1, 3.25]]
    (ours,) = re.findall(r"SciPy's name: use border='(\w+)'", message_of(fr.warp, X, shift, border=mode))
    assert f"border='{ours}'" in message_of(fr.resize, X, (4, 6), border=mode)
    expected = scipy.ndimage.affine_transform(X, shift, order=1, mode=mode)
    np.testing.assert_allclose(fr.warp(X, shift, border=ours), expected, atol=1e-6)


def test_a_dataset():
    x = xarray.Dataset({"a": (("y", "x"), X, {"units": "K"}), "bounds": (("y", "side"), X[:, :2])})
    x.coords["spatial_ref"] = ((), 0, {"GeoTransform": "500 10 0 900 0 -10"})
    advice = message_of(fr.resize, x, {"x": 6}).partition("to resize, ")[2]
    result = eval(advice, {"xarray": xarray, "fr": fr, "x": x, "names": ["a"], "dimension": "x", "length": 6})
    assert result.a.shape == (12, 6) and result.a.units == "K"
    assert list(map(float, result.spatial_ref.GeoTransform.split())) == [500, 30, 0, 900, 0, -10]


def test_one_length_for_a_colour_image():
    assert "give (height, width)" in message_of(fr.resize, np.zeros((12, 18, 3)), 6)


def test_a_displacement_without_a_matrix():
    field = np.full((2, 2, 2), [0.0, 1.0])
    assert "np.eye(2, 3)" in message_of(fr.warp, X, None, displacement=field)
    np.testing.assert_allclose(fr.warp(X, np.eye(2, 3), displacement=field)[:, :-1], X[:, 1:], atol=1e-6)


def test_a_stack_of_one_map_on_channels():
    x, stack = np.stack([X] * 3), np.eye(2, 3)[None]
    assert "number of maps, 1: if x is one image, give x[None]" in message_of(fr.warp, x, stack, axes="CHW")
    np.testing.assert_array_equal(fr.warp(x[None], stack, axes="NCHW")[0], x)


def test_medical_images():
    scan = nibabel.Nifti1Image(np.ones((4, 5, 6), np.float32), np.eye(4))
    assert "x.get_fdata()" in message_of(fr.resize, scan, (2, 2, 2))
    assert fr.resize(scan.get_fdata(), (2, 2, 2)).min() == pytest.approx(1)
    assert "GetArrayFromImage" in message_of(fr.resize, SimpleITK.GetImageFromArray(X), (2, 2))


def test_a_list_of_masked_rows():
    rows = list(np.ma.masked_greater(X, 0.2))
    assert "np.ma.stack" in message_of(fr.resize, rows, (4, 6))
    assert fr.resize(np.ma.stack(rows), (4, 6), min_valid=0).max() <= 0.2


@pytest.mark.parametrize("name", ["size", "method", "scale", "axes", "box", "border", "nodata", "like"])
@pytest.mark.parametrize("value", [np.zeros((500, 500)), list(range(9000)), "a" * 9000], ids=["array", "list", "text"])
def test_a_huge_argument_gets_a_short_message(name, value):
    assert message_of(fr.resize, X, **{"size": (4, 6), name: value}).startswith(name)
