"""Writing a file so that a failure loses nothing."""

from __future__ import annotations

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable
from os import PathLike
from pathlib import Path


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise now the OSError that writing to `path` would raise later, and protect the inputs."""
    target = path.resolve()
    if target.exists() and any(map(target.samefile, inputs)):
        raise ValueError(f"Writing to {path} would replace an input. Choose another path.")
    try:
        _check_replaceable(target)
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise _naming(path, error) from None


def write_atomically(path: str | PathLike[str], text: str) -> None:
    """Replace the file in one step, so that it holds either the old text or all of the new."""
    target = Path(path).resolve()
    draft = target.parent / f".sapwood-{secrets.token_hex(4)}.tmp"
    try:
        _check_replaceable(target)
        with open(draft, "x", encoding="utf-8") as file:
            try:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
                file.close()
                if target.exists():
                    shutil.copymode(target, draft)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise _naming(path, error) from None


def _check_replaceable(target: Path) -> None:
    """Renaming over a device or a protected file would succeed, and must not."""
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "It is a folder or a device, not a file")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


def _naming(path: str | PathLike[str], error: OSError) -> OSError:
    """Return the error with the user's path in it, in place of a temporary one."""
    return OSError(error.errno, error.strerror, os.fspath(path))
