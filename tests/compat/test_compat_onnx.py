"""`compat.onnx.resize` against the onnx package's cases and its reference implementation."""

import importlib
import subprocess
import sys

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from fastresample.compat.onnx import resize

INPUTS = ("X", "roi", "scales", "sizes")
COORDINATES = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_crop_and_resize",
)


def reference(X, **arguments):
    feeds = {"X": X} | {name: arguments.pop(name) for name in INPUTS if name in arguments}
    node = onnx.helper.make_node("Resize", [name if name in feeds else "" for name in INPUTS], ["Y"], **arguments)
    evaluator = ReferenceEvaluator(node, opsets={"": 19})
    # Left as a float32 scalar, this attribute would make the reference compute its weights in float32.
    evaluator.rt_nodes_[0].cubic_coeff_a = float(evaluator.rt_nodes_[0].cubic_coeff_a)
    return evaluator.run(None, feeds)[0]


def random_node(rng, mode, coordinates):
    """A shape, and every other input and attribute."""
    shape = rng.integers(1, 14, rng.integers(1, 5))
    node = {"mode": mode, "coordinate_transformation_mode": coordinates}
    axes = np.arange(len(shape))
    if rng.random() < 0.6:
        axes = rng.permutation(axes)[: rng.integers(1, len(shape) + 1)] - len(shape) * rng.integers(2)
        node["axes"] = axes.tolist()
    if rng.random() < 0.5:
        node["sizes"] = rng.integers(1, 20, len(axes))
        node["keep_aspect_ratio_policy"] = str(rng.choice(["stretch", "stretch", "not_larger", "not_smaller"]))
        if node["keep_aspect_ratio_policy"] == "not_smaller":
            node["sizes"] = np.minimum(node["sizes"], 2 * shape[axes])
    else:
        node["scales"] = rng.uniform(1.01 / shape[axes], 2.2).astype(np.float32)
    if coordinates == "tf_crop_and_resize":
        node["roi"] = rng.uniform(-0.3, 1.3, 2 * len(axes)).round(1).astype(rng.choice(["float32", "float64"]))
        node["extrapolation_value"] = 7.25
    if mode == "nearest":
        node["nearest_mode"] = str(rng.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]))
    else:
        node |= {"antialias": int(rng.integers(2)), "exclude_outside": int(rng.integers(2))}
        node["cubic_coeff_a"] = float(rng.choice([-0.75, -0.5, -1.0]))
    return tuple(shape), node


def test_every_case_of_the_onnx_package_passes(monkeypatch):
    from onnx.backend.test.case import node

    # Left alone, this would compute every other operator's cases too, which takes ten seconds.
    monkeypatch.setattr(node, "import_recursive", lambda _: importlib.import_module(f"{node.__name__}.resize"))
    cases = node.collect_testcases("Resize")
    assert len(cases) >= 39
    for case in cases:
        (resize_node,) = case.model.graph.node
        ((values, (expected,)),) = case.data_sets
        given = iter(values)
        attributes = {item.name: onnx.helper.get_attribute_value(item) for item in resize_node.attribute}
        result = resize(*[next(given) if name else None for name in resize_node.input], **attributes)
        np.testing.assert_allclose(result, expected, rtol=0, atol=1e-5, err_msg=case.name, strict=True)


@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_random_nodes_match_the_reference(mode, coordinates):
    rng = np.random.default_rng(0)
    for _ in range(25):
        shape, node = random_node(rng, mode, coordinates)
        x = rng.random(shape, np.float32)
        tolerance = 0 if mode == "nearest" else 2e-6
        np.testing.assert_allclose(resize(x, **node), reference(x, **node), 0, tolerance, err_msg=node, strict=True)


@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [
        *[(name, 1) for name in ("uint8", "int8", "uint16", "int16", "int32", "int64")],
        ("float16", 2**-3),
        (ml_dtypes.bfloat16, 1),
        ("float64", 1e-11),
    ],
)
def test_every_number_type_is_kept_and_rounded_as_in_the_reference(dtype, tolerance):
    x = np.random.default_rng(1).integers(0, 128, (2, 3, 19, 23)).astype(dtype)
    node = {"sizes": np.array([2, 3, 30, 11]), "mode": "cubic"}
    result, expected = resize(x, **node), reference(x, **node)
    assert result.dtype == x.dtype
    errors = abs(result.astype(float) - expected.astype(float))
    assert errors.max() <= tolerance
    assert errors.mean() <= (tolerance if dtype == "float64" else tolerance / 100)


@pytest.mark.parametrize("x", [np.array([True, False]), np.array([1j, 2]), np.array(["ab", "c"])])
def test_nearest_copies_any_type(x):
    np.testing.assert_array_equal(resize(x, scales=[2]), x.repeat(2), strict=True)


@pytest.mark.parametrize(("value", "stored"), [(300.0, 255), (-4.0, 0), (6.6, 7), (np.inf, 255), (np.nan, 0)])
def test_the_extrapolation_value_rounds_and_saturates(value, stored):
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": value}
    assert resize(np.uint8([10, 20, 30]), [-0.5, 1.5], sizes=[5], **crop).tolist() == [stored, 10, 20, 30, stored]


def test_a_coordinate_a_hair_past_a_sample_gives_that_sample():
    # The reference is a whole sample off here.
    node = {"scales": [9.4 / 7], "mode": "linear", "coordinate_transformation_mode": "half_pixel_symmetric"}
    assert resize(np.arange(7.0), **node)[4] == pytest.approx(3)


def test_nearest_takes_the_edge_sample_despite_exclude_outside():
    assert resize([5, 6], scales=[2], nearest_mode="floor", exclude_outside=1).tolist() == [5, 5, 5, 6]


def test_empty_inputs_count_as_left_out():
    assert resize([1, 2], np.empty(0), np.empty(0), [4]).tolist() == [1, 1, 2, 2]


def test_empty_arrays_pass_through():
    assert resize(np.ones((0, 3, 4)), sizes=[0, 3, 8], mode="linear").shape == (0, 3, 8)
    assert resize(np.ones((3, 4)), scales=[0.1, 2], mode="cubic").shape == (0, 8)


@pytest.mark.parametrize("scales", [[1, 1, 1], [1, 2, 0.5]])
def test_the_result_is_new_and_c_contiguous(scales):
    x = np.random.default_rng(2).random((6, 5, 4)).T
    result = resize(x, scales=scales, mode="linear")
    assert result.flags.c_contiguous
    assert not np.shares_memory(x, result)
    np.testing.assert_allclose(result, reference(x, scales=np.float32(scales), mode="linear"), atol=1e-12)


@pytest.mark.parametrize(
    ("node", "error", "words"),
    [
        ({}, ValueError, "give one of them"),
        ({"scales": [1, 2], "sizes": [4, 4]}, ValueError, "give one of them"),
        ({"scales": [2]}, ValueError, "each of the 2 axes"),
        ({"scales": [1, 0]}, ValueError, "scales=.* positive"),
        ({"scales": [1, np.nan]}, ValueError, "scales=.* positive"),
        ({"scales": [1, 1e9]}, ValueError, "the most is"),
        ({"sizes": [4, -1]}, ValueError, "sizes=.* positive"),
        ({"sizes": [4, 2.5]}, TypeError, "sizes=.* integers"),
        ({"sizes": [4], "axes": [2]}, ValueError, "axes="),
        ({"sizes": [4, 4], "axes": [1, -1]}, ValueError, "axes="),
        ({"sizes": [4, 4], "mode": "bilinear"}, ValueError, "mode='bilinear'"),
        ({"sizes": [4, 4], "nearest_mode": "round"}, ValueError, "nearest_mode='round'"),
        ({"sizes": [4, 4], "antialias": 1}, ValueError, "antialias=1"),
        ({"sizes": [4, 4], "cubic_coeff_a": None}, TypeError, "cubic_coeff_a=None"),
        ({"sizes": [4, 4], "coordinate_transformation_mode": "tf_crop_and_resize"}, ValueError, "roi=None"),
    ],
)
def test_bad_nodes_are_refused_by_name(node, error, words):
    with pytest.raises(error, match=words):
        resize(np.ones((3, 5), np.float32), **node)


def test_onnx_is_not_imported():
    code = "import sys, fastresample.compat.onnx; assert 'onnx' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
