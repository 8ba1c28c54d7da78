"""Imports run down the layers and never in a circle, in Cython files too."""

import graphlib
import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "fastresample"
LAYERS = [
    "__main__",
    "__init__",
    "compat",
    "_cli",
    "_api",
    "_preprocess",
    "_kinds",
    "_ops",
    "_arrays",
    "_run",
    "_cpu",
    "_tables",
    "_quantized",
    "_core",
    "plan",
    "_version",
]
IMPORT = re.compile(r"^ *from (\.+)([\w.]*) c?import (\([^)]*\)|[^#\n]*)", re.MULTILINE)


def name_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts)


def imports():
    paths = [path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".pyx", ".pxd", ".pyi")]
    graph = {name_of(path): set() for path in paths}
    for path in paths:
        for dots, module, names in IMPORT.findall(path.read_text()):
            source = [*name_of(path).split(".")[: -len(dots)], *filter(None, module.split("."))]
            for name in re.findall(r"(\w+)(?: as \w+)?", names):
                places = [[*source, name], [*source, name, "__init__"], source, [*source, "__init__"]]
                graph[name_of(path)].add(next(place for place in map(".".join, places) if place in graph))
    return graph


def layer_of(module):
    return LAYERS.index(module.partition(".")[0])


def test_no_import_runs_up():
    pairs = [(module, used) for module, all_used in imports().items() for used in all_used]
    assert len(pairs) > 400
    assert [(module, used) for module, used in pairs if layer_of(used) < layer_of(module)] == []


def test_no_import_circle():
    try:
        graphlib.TopologicalSorter(imports()).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" -> ".join(error.args[1]))


def test_the_package_imports_itself_only_by_relative_names():
    absolute = re.compile(r"^ *(from|c?import) fastresample", re.MULTILINE)
    assert [
        path for path in PACKAGE.rglob("*.p[xy]*") if path.suffix != ".pyc" and absolute.search(path.read_text())
    ] == []


def test_the_plugin_imports_only_plans():
    paths = (PACKAGE.parent / "plugins" / "cuda" / "fastresample_cuda").glob("*.p[xy]*")
    used = {
        name for path in paths for name in re.findall(r"(?m)^(?:from|c?import) (fastresample\b\S*)", path.read_text())
    }
    assert used == {"fastresample.plan"}
