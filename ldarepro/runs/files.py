"""Locks and atomic writes: a crash, a full disk or a second writer leaves either the old content or the new."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import filelock

TEMPORARY_FILE_TEMPLATE = ".{}.partial"
LOCKING_UNSUPPORTED_ERRNOS = {errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP}


@contextmanager
def hold_lock(path: Path) -> Iterator[None]:
    """Hold an exclusive lock on the file `path`, which guards its directory. Raise at once if that is not possible."""
    try:
        # filelock's fallback on ENOSYS treats a stale lock file as a held lock, and never acquires it.
        lock = filelock.FileLock(path, fallback_to_soft=False).acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"another process is writing to {path.parent}") from None
    except OSError as error:
        if error.errno not in LOCKING_UNSUPPORTED_ERRNOS:
            raise
        raise OSError(
            f"cannot lock {path.parent}, because its file system does not support locks ({error.strerror}): "
            "use an output directory on another disk, such as a local one"
        ) from error
    with lock:
        yield


@contextmanager
def open_atomic(path: Path, *, follow_symlinks: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that atomically replaces `path` once it is complete, and has the same permissions.

    If `path` is a symbolic link, its target is replaced, or the link itself if `follow_symlinks` is False.
    """
    if follow_symlinks:
        if path.exists() and not path.is_file():  # A pipe or a device, such as /dev/stdout, must not be replaced.
            with path.open("wb") as file:
                yield file
            return
        path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(TEMPORARY_FILE_TEMPLATE.format(secrets.token_hex(8)))
    try:
        with temporary_path.open("xb") as file:
            with suppress(OSError):  # `path` is new, or the file system has no permissions.
                shutil.copymode(path, temporary_path)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text(path: Path, text: str, *, follow_symlinks: bool = True) -> None:
    with open_atomic(path, follow_symlinks=follow_symlinks) as file:
        file.write(text.encode(errors="replace"))


def remove_temporary_files(directory: Path) -> None:
    """Remove temporary files of killed `open_atomic` calls. The caller must hold the lock on `directory`."""
    for path in directory.glob(TEMPORARY_FILE_TEMPLATE.format("*")):
        path.unlink()


@contextmanager
def replace_files_together(directory: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield a staging directory. On success, its files in `names` replace those in `directory`.

    All old files are moved out before any new file is moved in, so even a kill cannot leave a mixture.
    """
    staging, backup = directory / ".new.partial", directory / ".old.partial"
    for temporary_directory in (staging, backup):
        shutil.rmtree(temporary_directory, ignore_errors=True)
        temporary_directory.mkdir(parents=True)
    try:
        yield staging
        try:
            _move_files(names, directory, backup)
        except BaseException:  # On Windows, a table that is open in a spreadsheet cannot be moved.
            _move_files(names, backup, directory)
            raise
        _move_files(names, staging, directory)
    finally:
        for temporary_directory in (staging, backup):
            shutil.rmtree(temporary_directory, ignore_errors=True)


def _move_files(names: Sequence[str], source: Path, target: Path) -> None:
    for name in names:
        if (source / name).is_dir():
            raise IsADirectoryError(f"{source / name} is a directory, but a file was expected")
        if (source / name).exists():
            (target / name).parent.mkdir(exist_ok=True)
            (source / name).replace(target / name)
