"""Puts a file in place so that a reader, or a crash, finds the old file or the whole new one."""

from __future__ import annotations

import os
import secrets
import threading
from contextlib import suppress
from pathlib import Path

# Where a disk ignores letter case, two threads can be after one name.
_PUBLISHING = threading.Lock()


def check_free(path: Path, overwrite: bool) -> None:
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(f"{path} exists: add --overwrite to replace it")


def publish(content: bytes, path: Path, overwrite: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    is_replacing = overwrite and path.exists()
    # A private file's successor is never readable by others, even while it is being written.
    mode = path.stat().st_mode & 0o7777 if is_replacing else 0o666
    try:
        _write(content, partial, mode)
        if is_replacing:
            partial.chmod(mode)
        with _PUBLISHING:
            check_free(path, overwrite)
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _write(content: bytes, path: Path, mode: int) -> None:
    """On Linux the file has no name until it is whole, so not even a kill leaves it behind."""

    def fill(flags: int, place: Path) -> None:
        with open(os.open(place, os.O_WRONLY | flags, mode), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
            if place != path:
                os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno(), follow_symlinks=True)

    # Not every file system has such files.
    with suppress(AttributeError, OSError):
        return fill(os.O_TMPFILE, path.parent)
    fill(os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), path)
