"""The examples in the manual and in docstrings run."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import numpy as np
import pytest
import rasterio.warp
import scipy.ndimage
import SimpleITK
import skimage.transform

import fastresample as fr

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = sorted(path.relative_to(ROOT) for path in ROOT.glob("fastresample/**/*.py"))


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    try:
        for example in EXAMPLE.findall(page.read_text()):
            exec(compile(example, page.name, "exec"), namespace)
    finally:
        fr.set_num_threads(None)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("path", [path for path in SOURCES if ">>> " in (ROOT / path).read_text()], ids=str)
def test_docstring_examples_run(path):
    result = doctest.testmod(importlib.import_module(".".join(path.with_suffix("").parts)))
    assert result.attempted > 0
    assert result.failed == 0


def test_the_nifti_recipe_agrees_with_simpleitk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe = next(text for text in EXAMPLE.findall((ROOT / "docs" / "science.md").read_text()) if "nibabel" in text)
    exec(recipe, made := {"np": np, "fr": fr})
    for name in ("scan", "new_scan"):
        made[name].to_filename(f"{name}.nii")
    old, new = map(SimpleITK.ReadImage, ("scan.nii", "new_scan.nii"))
    assert new.GetSpacing() == pytest.approx((1.5, 1.5, 1.5))
    expected = SimpleITK.Resample(old, new, SimpleITK.Transform(), SimpleITK.sitkBSpline)
    # The header holds its affine in float32.
    np.testing.assert_allclose(*map(SimpleITK.GetArrayViewFromImage, (new, expected)), atol=0.01)


def test_the_reference_has_the_true_signatures():
    documented = re.findall(r"^fr\.(\w+)(\(x, .*?\))$", (ROOT / "docs" / "reference.md").read_text(), re.S | re.M)
    assert {"resize", "warp", "warp_labels", "remap_labels"} <= dict(documented).keys()
    for name, text in documented:
        parameters = inspect.signature(getattr(fr, name)).parameters.values()
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
        assert " ".join(text.split()).replace('"', "'") == str(bare), name


def warp_recipe(word):
    """Runs the first example of the page, and then the recipe that holds `word`."""
    first, *others = EXAMPLE.findall((ROOT / "docs" / "warps.md").read_text())
    (recipe,) = [text for text in others if word in text]
    exec(first + recipe, made := {})
    return made


def test_a_scan_and_its_labels_land_where_simpleitk_puts_them(tmp_path):
    made = warp_recipe("nibabel")

    def read(name):
        made[name].to_filename(tmp_path / f"{name}.nii")
        return SimpleITK.ReadImage(tmp_path / f"{name}.nii")

    def both(name, method, fill):
        expected = SimpleITK.Resample(read(name), read("pet"), SimpleITK.Transform(), method, fill)
        return map(SimpleITK.GetArrayFromImage, (read(f"new_{name}"), expected))

    scan, expected = both("ct", SimpleITK.sitkLinear, -1000)
    assert 0.1 < (expected == -1000).mean() < 0.6
    # The header holds its affine in float32.
    np.testing.assert_allclose(scan, expected, atol=0.01)
    labels, expected = both("organs", SimpleITK.sitkLabelLinear, 0)
    # That rounding also decides exact ties, so only there may the ids differ.
    for index in np.argwhere(labels != expected):
        position, organs = made["matrix"][:3] @ [*index[::-1], 1], np.asarray(made["organs"].dataobj)
        ours, theirs = (
            scipy.ndimage.map_coordinates(organs == each[*index], position[:, None], float, order=1, mode="nearest")
            for each in (labels, expected)
        )
        assert ours == pytest.approx(theirs, abs=1e-6) and ours > 0


def test_the_elastic_recipe_agrees_with_scipy():
    made = warp_recipe("Rotation")
    matrix, field, size = made["matrix"], made["field"], made["patch"]
    offsets = [scipy.ndimage.zoom(each, size / each.shape, order=1) for each in np.moveaxis(field, -1, 0)]
    positions = np.tensordot(matrix, [*np.indices(size), np.ones(size)], 1) + offsets

    def sampled(x):
        return scipy.ndimage.map_coordinates(x, positions, float, order=1, mode="mirror")

    np.testing.assert_allclose(made["new_volume"], [sampled(each) for each in made["volume"]], atol=1e-4)
    share = sampled(made["segments"])
    is_clear = abs(share - 0.5) > 1e-4
    np.testing.assert_array_equal(made["new_segments"][is_clear], share[is_clear] > 0.5)


def test_the_raster_recipe_agrees_with_gdal():
    made = warp_recipe("pyproj")
    ours, expected = made["projected"], np.empty(made["size"], np.float32)
    rasterio.warp.reproject(
        made["heights"],
        expected,
        src_transform=rasterio.Affine(0.01, 0, 7, 0, -0.01, 48),
        src_crs="EPSG:4326",
        src_nodata=-9999,
        dst_transform=rasterio.Affine(700, 0, made["left"], 0, -700, made["top"]),
        dst_crs="EPSG:32632",
        resampling=rasterio.warp.Resampling.bilinear,
    )
    is_missing = expected == -9999
    # GDAL approximates positions to an eighth of a pixel, and judges an output by the sample under its centre.
    outline = scipy.ndimage.binary_dilation(is_missing) & scipy.ndimage.binary_dilation(~is_missing)
    assert 0.05 < is_missing.mean() < 0.3
    np.testing.assert_array_equal((ours == -9999)[~outline], is_missing[~outline])
    slope = max(abs(np.diff(np.ma.masked_equal(made["heights"], -9999), axis=axis)).max() for axis in (0, 1))
    assert abs(ours - expected)[~is_missing & (ours != -9999)].max() < slope / 4


def test_the_face_recipe_agrees_with_scikit_image():
    made = warp_recipe("landmarks")
    template = np.c_[made["template"].real, made["template"].imag]
    ours = fr.warp(made["photo"], made["matrices"], (112, 112), antialias=False)
    for face, landmarks in zip(ours, made["landmarks"], strict=True):
        to_frame = skimage.transform.estimate_transform("similarity", template, landmarks)
        expected = skimage.transform.warp(made["photo"], to_frame, output_shape=(112, 112), preserve_range=True)
        assert abs(face - expected).max() <= 0.6
