"""What holds under every like=: windows, layouts, and clear refusals."""

import numpy as np
import pytest
from samples import assert_within, geometries, noise

import fastresample as fr

INTERPOLATORS = ("nearest", "linear", "cubic", "lanczos4", "area")
CALLS = [
    *[{"like": "pillow", "method": method} for method in ("nearest", "box", "lanczos3", "mks2013")],
    {"like": "pillow-12.1", "method": "cubic"},
    *[{"like": "opencv", "method": method} for method in (*INTERPOLATORS, "nearest-exact", "linear-exact")],
    *[{"like": "torch", "method": method} for method in ("nearest", "nearest-exact", "linear", "cubic", "area")],
    {"like": "torch", "method": "cubic", "align_corners": True},
    *[{"like": "torch", "method": method, "antialias": True} for method in ("linear", "lanczos3")],
    *[{"like": "megengine", "method": method} for method in INTERPOLATORS],
    {"like": "executorch"},
    {"like": "openvino-vpu", "method": "nearest", "scale": 1.7},
]
TYPED_CALLS = [
    pytest.param(call, dtype, id="-".join(map(str, [*call.values(), dtype])))
    for call in CALLS
    for dtype in ("uint8", "float32")
    if (call["like"], call.get("method"), dtype) != ("torch", "area", "uint8")
]


@pytest.mark.parametrize(("call", "dtype"), TYPED_CALLS)
def test_a_window_has_the_bytes_of_the_whole_result(call, dtype):
    for rng, shape, size in geometries(1, count=8):
        x = noise(rng, (*shape, rng.integers(1, 6)), dtype)
        window = tuple(slice(*np.sort(rng.choice(m + 1, 2, replace=False)).tolist()) for m in size)
        whole = fr.resize(x, size, axes="HWC", **call)
        assert_within(fr.resize(x, size, axes="HWC", window=window, **call), whole[window], 0, (shape, size, window))


@pytest.mark.parametrize(("call", "dtype"), TYPED_CALLS)
def test_a_planar_batch_gives_each_images_result(call, dtype):
    for rng, shape, size in geometries(2, count=0):
        batch = noise(rng, (2, 3, *shape), dtype)
        image = np.ascontiguousarray(batch[1].transpose(1, 2, 0))
        result = fr.resize(batch, size, axes="NCHW", **call)[1].transpose(1, 2, 0)
        assert_within(result, fr.resize(image, size, axes="HWC", **call), 0, (shape, size))


def test_a_window_of_a_box_has_the_bytes_of_the_whole_result():
    x = noise(np.random.default_rng(3), (30, 40, 4), "uint8")
    for box in [((2.5, 20), (0, 40)), ((3, 15), (0, 40)), ((0, 30), (7, 33.3))]:
        options = {"like": "pillow", "box": box, "alpha": "straight"}
        part = fr.resize(x, (12, 40), "cubic", window=np.s_[3:8, 11:30], **options)
        assert_within(part, fr.resize(x, (12, 40), "cubic", **options)[3:8, 11:30], 0, box)


@pytest.mark.parametrize("like", ["pillow", "opencv", "torch", "megengine", "openvino-vpu"])
@pytest.mark.parametrize("dtype", [bool, np.complex128, np.uint64])
def test_nearest_copies_any_type(dtype, like):
    x = np.array([[0, 1], [1, 0]], dtype)
    assert np.array_equal(fr.resize(x, (4, 4), "nearest", like=like), x.repeat(2, 0).repeat(2, 1))


@pytest.mark.parametrize(
    ("like", "dtype", "options"),
    [
        ("pillow", "float64", {}),
        ("pillow", "float32", {"alpha": "straight"}),
        ("opencv", "int32", {}),
        ("opencv", "float16", {"method": "linear-exact"}),
        ("torch", "int16", {}),
        ("torch", "uint8", {"method": "area"}),
        ("torch", "uint8", {"size": (3, 3, 3)}),
        ("torch", "float16", {"antialias": True}),
        ("megengine", "uint16", {}),
        ("executorch", "uint16", {}),
    ],
)
def test_a_type_that_the_library_lacks_is_refused(like, dtype, options):
    with pytest.raises(TypeError, match=f"x has type {dtype}, for which like='{like}' has no .*: convert x to"):
        fr.resize(np.zeros((6, 6, 2), dtype), **{"size": (3, 3), **options}, like=like)


@pytest.mark.parametrize(
    ("like", "options", "message"),
    [
        ("pillow", {"size": (3, 3, 3)}, "on 1 or 2 axes, not on 3"),
        ("pillow", {"antialias": False}, "has no antialias=False"),
        ("pillow-12.1", {"method": "mks2013"}, "is not known under like='pillow-12.1'"),
        ("opencv", {"size": (3, 3, 3)}, "on 2 axes, not on 3"),
        ("opencv", {"align_corners": True}, "has no align_corners=True"),
        ("torch", {"size": (3, 3, 3), "method": "cubic"}, "on 2 axes, not on 3"),
        ("torch", {"size": (3, 3, 3), "antialias": True}, "with antialias=True on 2 axes"),
        ("torch", {"method": "lanczos3"}, "only with antialias=True"),
        ("torch", {"method": "nearest", "antialias": True}, "has no antialias=True"),
        ("executorch", {"method": "cubic"}, "use one of linear"),
        ("openvino-vpu", {"method": "nearest", "scale": (1, 2)}, "give one number"),
        ("openvino-vpu", {"method": "nearest", "size": (3, 4)}, "give scale= as well"),
    ],
)
def test_an_option_that_the_library_lacks_is_refused(like, options, message):
    with pytest.raises(ValueError, match=message):
        fr.resize(np.zeros((6, 6, 2), np.float32), **{"size": (3, 3), **options}, like=like)
