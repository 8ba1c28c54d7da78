"""How many threads run, and that forks, containers and callers' own threads are safe."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from samples import ROUNDS, assert_same_bytes, noise

import fastresample as fr
from fastresample._cpu import threads
from fastresample._cpu.quota import cpu_quota

needs_openmp = pytest.mark.skipif(not threads.HAS_OPENMP, reason="built without OpenMP")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="forks, or counts threads in /proc")

PRELUDE = """
import os, signal, numpy as np
x = np.random.default_rng(0).random((1500, 1500), np.float32)
def count_threads():
    return len(os.listdir("/proc/self/task"))
def threads_started_by(**options):
    import fastresample as fr
    before = count_threads()
    fr.resize(x, (1000, 1000), "lanczos3", **options)
    return count_threads() - before
"""


def output_of(program, **environment):
    clean = {name: value for name, value in os.environ.items() if not name.endswith("NUM_THREADS")}
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]
    done = subprocess.run(command, env=clean | environment, capture_output=True, text=True, timeout=200 * ROUNDS)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@needs_openmp
@needs_linux
def test_count_follows_each_setting():
    program = """
        import fastresample as fr
        print(fr.get_num_threads(), threads_started_by(threads=1), threads_started_by())
        fr.set_num_threads(5)
        print(fr.get_num_threads(), threads_started_by(), threads_started_by(threads=6))
        fr.set_num_threads(None)
        print(fr.get_num_threads())
    """
    assert output_of(program, FASTRESAMPLE_NUM_THREADS="3") == ["3", "0", "2", "5", "2", "1", "3"]


@needs_openmp
@needs_linux
def test_small_work_starts_no_thread():
    program = """
        import fastresample as fr
        before = count_threads()
        fr.resize(x[:32, :32], (40, 40), threads=8)
        print(count_threads() - before)
    """
    assert output_of(program) == ["0"]


@needs_openmp
@needs_linux
def test_threadpoolctl_and_the_quota_limit_the_count():
    program = """
        import fastresample as fr, fastresample._cpu.quota, threadpoolctl
        fastresample._cpu.quota.cpu_quota = lambda: 3
        with threadpoolctl.threadpool_limits(1, "openmp"):
            print(fr.get_num_threads(), threads_started_by())
        print(fr.get_num_threads(), threads_started_by())
    """
    assert output_of(program, OMP_NUM_THREADS="8") == ["1", "0", "3", "2"]


@needs_openmp
@needs_linux
@pytest.mark.parametrize("imported_before", [False, True])
def test_forked_child_finishes(imported_before):
    program = f"""
        import torch
        def in_child(**options):
            if pid := os.fork():
                return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            signal.alarm(60)
            import fastresample as fr
            result = fr.resize(x, (750, 750), "area", **options)
            is_right = np.allclose(result, x.reshape(750, 2, 750, 2).mean((1, 3)), 0, 1e-6)
            os._exit(0 if is_right and fr.get_num_threads() == 1 else 1)
        torch.set_num_threads(2)
        torch.from_numpy(x).exp().sum()
        if {imported_before}:
            threads_started_by(threads=2)
        print(in_child(), in_child(threads=2))
    """
    assert output_of(program, OMP_NUM_THREADS="2") == ["0", "0"]


@needs_openmp
@pytest.mark.parametrize(
    "start",
    [pytest.param("fork", marks=pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")), "spawn"],
)
def test_data_loader_worker_uses_one_thread(start):
    pytest.importorskip("torch")
    program = f"""
        import operator, fastresample as fr, torch
        # Each item is what its function returns in the worker.
        items = torch.utils.data.DataLoader(
            [fr.get_num_threads], None, num_workers=1, collate_fn=operator.call, multiprocessing_context={start!r}
        )
        print(fr.get_num_threads(), *items)
    """
    assert output_of(program, FASTRESAMPLE_NUM_THREADS="4") == ["4", "1"]


def test_many_callers_get_their_own_answers():
    rng = np.random.default_rng(0)
    calls = [(noise(rng, (200 + k % 3, 300, 3), "uint8"), (90 + k, 410), "cubic") for k in range(150)] * 3
    expected = [fr.resize(*call, threads=1) for call in calls[:150]] * 3
    with ThreadPoolExecutor(8) as pool:
        for result, alone in zip(pool.map(lambda call: fr.resize(*call), calls), expected, strict=True):
            assert_same_bytes(result, alone)


@needs_linux
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="AddressSanitizer holds on to freed memory")
def test_new_shapes_leave_memory_level():
    calls = 10_000 * ROUNDS
    program = f"""
        import resource, fastresample as fr
        small = (x[:100, :100] * 255).astype(np.uint8)
        for k in range({calls}):
            if k in ({calls} // 2, {calls} - 1):
                print(int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize())
            fr.resize(small[: 1 + k % 97, : 1 + k % 89], (1 + k % 11, 1 + k % 13), "cubic")
    """
    early, late = map(int, output_of(program))
    assert late - early < 1 << 20


@pytest.mark.skipif(sys.platform == "win32", reason="control groups have POSIX paths")
@pytest.mark.parametrize(
    ("cgroup", "mount", "files", "expected"),
    [
        ("0::/", "/ {} rw - cgroup2 cgroup2 rw", {"cpu.max": "150000 100000"}, 2),
        ("0::/", "/ {} rw - cgroup2 cgroup2 rw", {"cpu.max": "max 100000"}, None),
        ("0::/a/b", "/ {} rw - cgroup2 none rw", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("0::/a/b", "/ {} rw - cgroup2 none rw", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "5000 100000"}, 1),
        (
            "5:memory:/other\n3:cpu,cpuacct:/docker/1",
            "/docker/1 {} rw shared:9 - cgroup cgroup rw,cpu,cpuacct",
            {"cpu.cfs_quota_us": "400000", "cpu.cfs_period_us": "100000"},
            4,
        ),
        ("3:cpu:/", "/ {} rw - cgroup cgroup rw,cpu", {"cpu.cfs_quota_us": "-1", "cpu.cfs_period_us": "100000"}, None),
        ("", "/ {} rw - ext4 /dev/sda rw", {"cpu.max": "100000 100000"}, None),
    ],
)
def test_quota_is_read_from_either_cgroup_version(tmp_path, cgroup, mount, files, expected):
    root = tmp_path / "control groups"
    (tmp_path / "cgroup").write_text(cgroup)
    # The kernel writes a space in a path as an octal escape.
    (tmp_path / "mountinfo").write_text("30 24 0:26 " + mount.format(str(root).replace(" ", r"\040")))
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    assert cpu_quota(tmp_path) == expected


@pytest.mark.parametrize("name", ["FASTRESAMPLE_NUM_THREADS", "FASTRESAMPLE_ISA"])
def test_bad_setting_is_named(name):
    with pytest.raises(AssertionError, match=f"ValueError: {name}='many'"):
        output_of("import fastresample", **{name: "many"})


def test_import_is_light_and_takes_a_lower_instruction_set():
    program = """
        import sys, fastresample as fr
        print([name for name in ("torch", "PIL", "dask", "importlib.metadata") if name in sys.modules])
        fr.show_config()
    """
    words = output_of(program, FASTRESAMPLE_ISA="portable")
    assert words[0] == "[]"
    assert words[words.index("set:") + 1] == "portable"
