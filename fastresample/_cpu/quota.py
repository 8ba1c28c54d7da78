"""The CPU quota of this process's control group, which OpenMP does not know about."""

import math
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def cpu_quota(proc: Path = Path("/proc/self")) -> int | None:
    """Returns the tightest quota on this cgroup or an ancestor, in CPUs rounded up, or None if there is none."""
    quotas = [quota for folder in _group_folders(proc) if (quota := _quota_in(folder))]
    return math.ceil(min(quotas)) if quotas else None


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""


def _group_folders(proc: Path) -> Iterator[Path]:
    groups = {}
    for line in _read(proc / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _read(proc / "mountinfo").splitlines():
        mount, _, filesystem = line.partition(" - ")
        kind = filesystem.partition(" ")[0]
        if kind in groups:
            root, mount_point = (_unescaped(path) for path in mount.split()[3:5])
            # A container is often given only its own group, mounted as the root.
            inside = groups[kind].relative_to(root) if groups[kind].is_relative_to(root) else PurePosixPath()
            yield from (Path(mount_point, folder) for folder in (inside, *inside.parents))


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), path)


def _quota_in(folder: Path) -> float | None:
    """Reads one quota. cgroup v2 keeps both numbers in one file and writes "max" for no quota; v1 writes -1."""
    fields = _read(folder / "cpu.max") or f"{_read(folder / 'cpu.cfs_quota_us')} {_read(folder / 'cpu.cfs_period_us')}"
    numbers = [int(field) for field in fields.split() if field.isdigit()]
    return numbers[0] / numbers[1] if len(numbers) == 2 and numbers[1] else None
