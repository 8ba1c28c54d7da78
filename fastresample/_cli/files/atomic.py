"""Writes a file atomically: a reader, even after a crash, finds either the old file or the whole new one."""

import os
import secrets
import stat
import threading
from contextlib import suppress
from pathlib import Path

# On a case-insensitive file system, two threads can be writing to the same name.
_RENAME_LOCK = threading.Lock()


def check_writable(path: Path, overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise FileExistsError(f"{path} exists, and is a folder or a device: choose another name")
    if blocker := next((folder for folder in path.parents if folder.is_file()), None):
        raise NotADirectoryError(f"{blocker} is a file, and not a folder: choose another name")
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(f"{path} exists: add --overwrite to replace it")


def write_atomically(content: bytes, path: Path, overwrite: bool) -> None:
    """A file that is replaced keeps its owner, group and mode, and on Linux its ACL and extended attributes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        _write(content, temporary, path if overwrite and path.exists() else None)
        with _RENAME_LOCK:
            check_writable(path, overwrite)
            temporary.replace(path)
    except OSError as error:
        # The temporary name means nothing to the user.
        raise OSError(error.errno, error.strerror, str(path)) if error.errno else error from None
    finally:
        temporary.unlink(missing_ok=True)


def _write(content: bytes, path: Path, replaced: Path | None) -> None:
    """On Linux the file has no name until it is complete (O_TMPFILE), so even SIGKILL leaves no partial file."""

    def fill(flags: int, opened: Path) -> None:
        # The file being replaced may be private, so only the owner can read the new one while it is written.
        with open(os.open(opened, os.O_WRONLY | flags, 0o600 if replaced else 0o666), "wb") as file:
            file.write(content)
            file.flush()
            if replaced:
                _copy_access(replaced, file.fileno() if os.chmod in os.supports_fd else path)
            os.fsync(file.fileno())
            if opened != path:
                os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno(), follow_symlinks=True)

    # Not every system or file system supports O_TMPFILE.
    with suppress(AttributeError, OSError):
        return fill(os.O_TMPFILE, path.parent)
    fill(os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), path)


def _copy_access(old: Path, new: int | Path) -> None:
    wanted, made = old.stat(), os.stat(new)
    try:
        if (wanted.st_uid, wanted.st_gid) != (made.st_uid, made.st_gid):
            os.chown(new, wanted.st_uid, wanted.st_gid)
        attributes, inherited = _attributes(old), _attributes(new)
        for name in inherited.keys() - attributes.keys():
            os.removexattr(new, name)
        for name, value in attributes.items() - inherited.items():
            os.setxattr(new, name, value)
    except OSError as error:
        reason = f"its owner, group or attributes cannot be kept ({error.strerror})"
        raise OSError(f"{old} is left as it is, since {reason}: write the result somewhere else") from None
    # chmod comes last, since chown clears the setuid and setgid bits.
    os.chmod(new, stat.S_IMODE(wanted.st_mode))


def _attributes(file: int | Path) -> dict[str, bytes]:
    try:
        names = os.listxattr(file)
    except (AttributeError, OSError):
        # The system or the file system does not support extended attributes.
        return {}
    return {name: os.getxattr(file, name) for name in names}
