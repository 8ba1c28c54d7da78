"""The examples in the manual and in docstrings run."""

import doctest
import importlib
import re
from pathlib import Path

import numpy as np
import pytest
import SimpleITK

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
