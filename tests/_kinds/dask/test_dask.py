"""A dask array gives a lazy dask array with the bytes of the unchunked result."""

import pickle
import subprocess
import sys
from importlib.util import find_spec

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from dask.callbacks import Callback
from dask.distributed import Client, LocalCluster
from samples import METHODS, assert_same_bytes, noise, random_call

import fastresample as fr
from fastresample._kinds.dask import tiles
from fastresample._ops.resize import conventions


@pytest.fixture(autouse=True)
def _one_task_at_a_time():
    with dask.config.set(scheduler="synchronous"):
        yield


def random_chunks(rng, shape):
    """Uneven chunks, now and then empty."""
    return tuple(tuple(np.diff([0, *np.sort(rng.integers(0, n + 1, rng.integers(3))), n]).tolist()) for n in shape)


def assert_chunking_changes_nothing(x, chunks, limit="128MiB", **options):
    with dask.config.set({"array.chunk-size": limit}):
        lazy = fr.resize(da.from_array(x, chunks), **options)
    expected = fr.resize(x, **options)
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_same_bytes(lazy.compute().astype(expected.dtype), expected, (x.shape, chunks, limit, options))


class Watch(Callback):
    """Measures the bytes that one task is handed, and that are held at once."""

    handed = held = 0

    def _pretask(self, key, graph, state):
        if isinstance(key, tuple) and key[0].startswith("resize-"):
            self.handed = max(self.handed, sum(self.nbytes(state["cache"][k]) for k in state["dependencies"][key]))
        self.held = max(self.held, sum(map(self.nbytes, state["cache"].values())))

    def nbytes(self, value):
        if isinstance(value, dict):
            return sum(map(self.nbytes, value.values()))
        return getattr(value, "nbytes", 0) if getattr(value, "base", None) is None else self.nbytes(value.base)


def computed_source(shape, chunks):
    return da.random.default_rng(0).integers(0, 65536, shape, np.uint16, chunks=chunks)


@pytest.mark.parametrize("method", METHODS)
def test_chunked_equals_unchunked_with_any_options(method):
    rng = np.random.default_rng(METHODS.index(method))
    for _ in range(8):
        x, options = random_call(rng, method, longest=24)
        if rng.random() < 0.3:
            options["window"] = tuple(slice(m // 3, m - m // 4) for m in options["size"])
        limit = int(rng.choice([2**27, max(x.nbytes, 8 * int(np.prod(options["size"])), 2000)]))
        assert_chunking_changes_nothing(x, random_chunks(rng, x.shape), limit, **options)


@pytest.mark.parametrize("method", ["nearest", "area", "linear", "cubic"])
@pytest.mark.parametrize(
    ("shape", "chunks", "size"), [((150, 200, 4), (64, 70, 1), (71, 90)), ((40, 50, 64), (20, 40, 32), (20, 35, 41))]
)
def test_outputs_finished_inside_a_chunk_meet_the_seams_exactly(shape, chunks, size, method):
    x = noise(np.random.default_rng(1), shape, "uint16")
    alpha = "straight" if len(size) == 2 else None
    assert_chunking_changes_nothing(x, chunks, "200KiB", size=size, method=method, alpha=alpha)


@pytest.mark.parametrize("like", [name for name in conventions.BY_NAME if name])
def test_conventions_judge_on_the_whole_array(like):
    """Chunks here have other lengths and channel counts than the whole, which some libraries' kernels go by."""
    rng = np.random.default_rng(2)
    compared = 0
    for method in conventions.find(like).methods:
        for dtype, channels, size in [("uint8", 5, (23, 140)), ("float32", 3, (90, 41)), ("float16", 4, (24, 30))]:
            x = noise(rng, (48, 60, channels), dtype)
            options = {"size": size, "method": method, "like": like}
            if like == "openvino-vpu":
                options = {"scale": 1.5, "method": method, "like": like}
            try:
                fr.resize(x, **options)
            except (TypeError, ValueError) as refusal:
                with pytest.raises(type(refusal)):
                    fr.resize(da.from_array(x, 20), **options)
            else:
                assert_chunking_changes_nothing(x, (25, 33, 2), int(rng.choice([2**27, 2**15])), **options)
                compared += 1
    assert compared


def test_other_byte_orders_and_types_that_only_nearest_takes():
    rng = np.random.default_rng(3)
    assert_chunking_changes_nothing(noise(rng, (20, 30), "uint16").astype(">u2"), 7, size=(9, 41))
    assert_chunking_changes_nothing(rng.random((20, 30)) > 0.5, 7, size=(9, 41), method="nearest")


def test_empty_batches_and_windows_give_empty_results():
    assert_chunking_changes_nothing(np.zeros((0, 8, 8), np.uint8), 4, size=(3, 3), axes="NHW")
    assert_chunking_changes_nothing(np.zeros((8, 8), np.uint8), 4, size=(3, 3), window=np.s_[1:1, :])


def test_quantized_values_stay_lazy_and_keep_their_parameters():
    x = noise(np.random.default_rng(4), (20, 30), "int8")
    lazy = fr.Quantized(da.from_array(x, 8), 0.25, -3)
    result = fr.resize(lazy, (9, 41), "cubic")
    assert isinstance(result.values, da.Array)
    assert (result.scale, result.zero_point) == (0.25, -3)
    assert_same_bytes(result.values.compute(), fr.resize(x, (9, 41), "cubic"))
    with pytest.raises(TypeError, match="zero point"):
        fr.resize(lazy, (9, 41), dtype="float32")


def unreadable(shape=(40, 40), dtype="float32"):
    def read(chunk):
        raise AssertionError("a chunk was computed")

    return da.zeros(shape, dtype=dtype, chunks=16).map_blocks(read, meta=np.empty((0,) * len(shape), dtype))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"size": (0, 4)}, ValueError, "size="),
        ({"method": "spline"}, ValueError, "method="),
        ({"box": ((0, 99), (0, 4))}, ValueError, "box"),
        ({"linear_light": True, "nodata": 0}, ValueError, "linear_light"),
        ({"threads": 0}, ValueError, "threads="),
        ({"backend": "abacus"}, ValueError, "abacus"),
        ({"out": np.zeros((4, 4), np.float32)}, TypeError, "store"),
    ],
)
def test_bad_arguments_fail_before_anything_is_computed(options, error, words):
    with pytest.raises(error, match=words):
        fr.resize(unreadable(), **{"size": (4, 4)} | options)


def test_what_cannot_be_lazy_is_refused_with_the_remedy():
    x = unreadable()
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        fr.resize(x[x[:, 0] > 0], (4, 4))
    with pytest.raises(ValueError, match="masked samples"):
        fr.resize_argmax(da.ma.masked_equal(x, 0), 4)


def test_equal_calls_share_tasks_and_different_ones_do_not():
    x = unreadable()
    assert fr.resize(x, (4, 4)).name == fr.resize(x, [4, 4]).name
    variants = [{}, {"method": "cubic"}, {"nodata": 0}, {"dtype": "float64"}, {"window": np.s_[:2, :]}]
    assert len({fr.resize(x, (4, 4), **options).name for options in variants}) == len(variants)


@pytest.mark.parametrize("limit", ["128MiB", "4KiB"])
def test_the_result_is_an_ordinary_dask_array(limit):
    x = noise(np.random.default_rng(5), (64, 64), "uint16")
    expected = fr.resize(x, (30, 30))
    with dask.config.set({"array.chunk-size": limit}):
        lazy = fr.resize(da.from_array(x, 32), (30, 30))
    assert len(lazy.dask) == len(dict(lazy.dask))
    assert_same_bytes(pickle.loads(pickle.dumps(lazy)).compute(), expected)
    assert_same_bytes(lazy.compute(optimize_graph=False), expected)
    assert_same_bytes(lazy.persist()[3:20, ::2].compute(), expected[3:20, ::2])
    assert_same_bytes(fr.resize(lazy // 2, (7, 9)).compute(), fr.resize(expected // 2, (7, 9)))


@pytest.mark.parametrize(("threads", "used"), [(None, 1), (3, 3)])
def test_tasks_use_one_thread_unless_told(monkeypatch, threads, used):
    seen, batch = set(), tiles.Batch
    monkeypatch.setattr(tiles, "Batch", lambda count, backend: seen.add(count) or batch(count, backend))
    fr.resize(da.ones((20, 20), chunks=10), (8, 8), threads=threads).compute()
    assert seen == {used}


@pytest.mark.parametrize(
    ("shape", "chunks", "size"),
    [((2000, 2000), 500, (20, 20)), ((200, 70, 70), (1, 70, 70), (2, 70, 70)), ((50, 50), 50, (2000, 2000))],
    ids=["tiles to a hundredth", "planes to a hundredth", "enlarging"],
)
def test_a_task_reads_and_writes_no_more_than_the_chunk_size(shape, chunks, size):
    limit = 2**20
    with dask.config.set({"array.chunk-size": limit}):
        lazy = fr.resize(computed_source(shape, chunks), size)
    with Watch() as watch:
        lazy.compute(optimize_graph=False)
    assert 0 < watch.handed <= limit
    assert np.prod(lazy.chunksize) * lazy.itemsize <= limit


def test_a_source_chunk_does_not_wait_in_memory_for_its_neighbours():
    x = computed_source((4096, 4096), 512)
    with dask.config.set({"array.chunk-size": "4MiB"}):
        lazy = fr.resize(x, scale=1 / 4)
    with Watch() as watch:
        lazy.max().compute(optimize_graph=False)
    assert watch.held < x.nbytes / 16  # half a row of chunks


@pytest.mark.parametrize("scale", [0.5, 0.01])
def test_a_corner_of_a_huge_array_takes_few_tasks(scale):
    x = da.full((400_000, 400_000), 77, dtype=np.uint8, chunks=4096)
    tasks = []
    with Callback(pretask=lambda key, graph, state: tasks.append(key)):
        corner = fr.resize(x, scale=scale)[:30, :30].compute()
    assert 0 < len(tasks) < 1000  # The source has 9,604 chunks.
    assert_same_bytes(corner, np.full((30, 30), 77, np.uint8))


def test_zarr_to_zarr_on_two_worker_processes(tmp_path):
    x = noise(np.random.default_rng(6), (40, 96, 100), "uint16")
    zarr.create_array(tmp_path / "source.zarr", data=x, chunks=(20, 48, 64))
    with dask.config.set({"array.chunk-size": "1MiB"}):
        lazy = fr.resize(da.from_zarr(tmp_path / "source.zarr"), (20, 45, 51))
    target = zarr.create_array(tmp_path / "result.zarr", shape=lazy.shape, dtype=lazy.dtype, chunks=lazy.chunksize)
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, local_directory=tmp_path, **loopback) as cluster,
        Client(cluster) as client,
    ):
        lazy.store(target, lock=False, scheduler=client)
        assert min(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    assert_same_bytes(target[...], fr.resize(x, (20, 45, 51)))


@pytest.mark.skipif(not find_spec("dask.array._array_expr"), reason="this dask plans no queries on arrays")
def test_it_works_under_query_planning():
    script = """
import dask; dask.config.set({"array.query-planning": True})
import dask.array as da, numpy as np, fastresample as fr
x = np.random.default_rng(0).random((40, 50))
lazy = fr.resize(fr.resize(da.from_array(x, chunks=16)[2:] * 2 + 1, (20, 70)), scale=0.5) - 1
assert isinstance(lazy, da.Array)
assert np.array_equal(lazy[1:].compute(), fr.resize(fr.resize(x[2:] * 2 + 1, (20, 70)), scale=0.5)[1:] - 1)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
