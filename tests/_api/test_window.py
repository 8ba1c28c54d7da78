"""`window=` gives the bytes of the whole result's slice, and reads only what it needs."""

import tracemalloc

import h5py
import numpy as np
import pytest
import zarr
from samples import METHODS, assert_same_bytes, noise, random_call

import fastresample as fr
from fastresample._ops.resize import conventions


def random_window(rng, size):
    return tuple(slice(start := int(rng.integers(m)), int(rng.integers(start, m)) + 1) for m in size)


@pytest.mark.parametrize("method", METHODS)
def test_a_window_is_a_slice_of_the_whole_result(method):
    rng = np.random.default_rng(METHODS.index(method))
    for _ in range(30):
        x, options = random_call(rng, method)
        window = random_window(rng, options["size"])
        expected = fr.resize(x, **options)[(slice(None),) * options["axes"][0] + window]
        assert_same_bytes(fr.resize(x, window=window, **options), expected, (x.shape, window, options))


@pytest.mark.parametrize("like", [name for name in conventions.BY_NAME if name and name != "openvino-vpu"])
def test_conventions_judge_a_window_on_the_whole_array(like):
    rng = np.random.default_rng(0)
    for method in conventions.find(like).methods:
        options = {"method": method, "like": like, "antialias": (like, method) == ("torch", "lanczos3") or None}
        for size in [(20, 30), (40, 60), (40, 23), (97, 71), (7, 130)]:
            for dtype in ["float32"] if (like, method) == ("torch", "area") else ["uint8", "float32"]:
                x, window = noise(rng, (40, 60), dtype), random_window(rng, size)
                expected = fr.resize(x, size, **options)[window]
                assert_same_bytes(fr.resize(x, size, window=window, **options), expected, (method, size, window))


LONG = [
    ("pillow", "nearest", None),
    ("opencv", "nearest-exact", None),
    *[("torch", method, antialias) for method in ("linear", "cubic") for antialias in (False, True)],
    ("torch", "lanczos3", True),
]


@pytest.mark.parametrize(("like", "method", "antialias"), LONG)
def test_a_window_on_a_long_axis_is_right_without_the_rest_of_its_table(like, method, antialias):
    """These conventions' taps depend on all earlier outputs, or on the largest weight of any."""
    rng = np.random.default_rng(0)
    x = noise(rng, (1, 30_000), "uint8")
    for n, m in [(10_000, 5000), (10_001, 5000), (9000, 6000), (5000, 5001), *rng.integers(4100, 7000, (40, 2))]:
        n = int(n * rng.choice([1, 1, 2, 4]) // rng.choice([1, 1, 3])) % 30_000
        options = {"size": (1, m), "method": method, "like": like, "antialias": antialias}
        options["align_corners"] = like == "torch" and method != "lanczos3" and bool(rng.random() < 0.3)
        window = np.s_[:, (start := rng.integers(m - 500)) : start + 500]
        expected = fr.resize(x[:, :n], **options)[window]
        assert_same_bytes(fr.resize(x[:, :n], window=window, **options), expected, (n, options))

    endless = np.broadcast_to(np.uint8(7), (2**31 - 1, 2**31 - 1))
    corner = fr.resize(endless, (10**9, 10**9 + 7), method, like=like, antialias=antialias, window=np.s_[-2:, -2:])
    assert corner.tolist() == [[7, 7], [7, 7]]


@pytest.mark.parametrize("like", [None, "torch"])
@pytest.mark.parametrize("method", ["nearest", "linear", "area"])
def test_a_long_axis_gives_what_its_windows_do(method, like):
    """It is run in parts, which these windows are too short to be."""
    x, m = noise(np.random.default_rng(0), (190_000, 2), "float32"), 150_001
    windows = [fr.resize(x, m, method, like=like, window=np.s_[k : k + 9000]) for k in range(0, m, 9000)]
    for _ in range(2):
        assert_same_bytes(fr.resize(x, m, method, like=like), np.concatenate(windows))
    assert_same_bytes(fr.resize(x, m, method, like=like, window=np.s_[9000:]), np.concatenate(windows[1:]))


@pytest.mark.parametrize("window", [np.s_[:, :], np.s_[-3:, :-20], np.s_[5:99, 0:1:1], np.s_[4:4, :], np.s_[6:2, 40:]])
def test_slices_mean_what_they_do_in_numpy(window):
    x = noise(np.random.default_rng(0), (20, 20, 3), "uint8")
    assert_same_bytes(fr.resize(x, (9, 31), window=window), fr.resize(x, (9, 31))[window])


def test_a_window_pairs_with_axes_in_their_order():
    x = noise(np.random.default_rng(0), (20, 30), "float32")
    assert_same_bytes(fr.resize(x, (50, 9), axes=(1, 0), window=np.s_[40:, :2]), fr.resize(x, (9, 50))[:2, 40:])


@pytest.mark.parametrize("method", ["nearest", "area", "lanczos3"])
def test_the_cost_follows_the_window_not_the_array(method):
    x = np.broadcast_to(np.uint16(1234), (2**30, 2**30))
    tracemalloc.start()
    corner = fr.resize(x, (2**29 + 1, 2**31 - 1), method, window=np.s_[-16:, -16:])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_same_bytes(corner, np.full((16, 16), 1234, np.uint16))
    assert peak < 2**20


def as_memmap(x, folder):
    np.save(folder / "x.npy", x)
    return np.load(folder / "x.npy", mmap_mode="r")


def as_zarr(x, folder):
    return zarr.create_array(folder / "x.zarr", data=x, chunks=(16, 16, 1))


def as_fortran_zarr(x, folder):
    return zarr.create_array(folder / "x.zarr", data=x, chunks=(16, 16, 3), order="F", zarr_format=2)


def as_hdf5(x, folder):
    return h5py.File(folder / "x.h5", "w").create_dataset("x", data=x)


@pytest.mark.parametrize("store", [as_memmap, as_zarr, as_fortran_zarr, as_hdf5])
def test_stored_arrays_give_numpy_arrays(store, tmp_path):
    x = noise(np.random.default_rng(0), (50, 60, 3), "uint16")
    stored = store(x, tmp_path)
    for options in ({}, {"window": np.s_[3:11, 70:]}, {"window": np.s_[3:11, 70:], "dtype": "float32"}):
        expected = fr.resize(x, (21, 90), "cubic", **options)
        for out in (None, None, np.empty_like(expected)):
            result = fr.resize(stored, (21, 90), "cubic", out=out, **options)
            assert type(result) is np.ndarray
            assert_same_bytes(result, expected, options)


def test_only_the_chunks_under_a_window_are_read(tmp_path):
    x = noise(np.random.default_rng(0), (64, 64), "uint16")
    stored = zarr.create_array(tmp_path, data=x, chunks=(16, 16))
    for chunk in tmp_path.glob("c/*/*"):
        if chunk != tmp_path / "c/1/2":
            chunk.write_bytes(b"no longer a chunk")
    window = np.s_[9:15, 17:23]
    assert_same_bytes(fr.resize(stored, (32, 32), window=window), fr.resize(x, (32, 32))[window])
    with pytest.raises(RuntimeError):
        fr.resize(stored, (32, 32), window=np.s_[8:15, 17:23])


def test_a_stored_array_is_refused_as_out(tmp_path):
    x = np.ones((16, 16, 3), np.uint8)
    with pytest.raises(TypeError, match="out is a"):
        fr.resize(x, (16, 16), out=as_zarr(x, tmp_path))
