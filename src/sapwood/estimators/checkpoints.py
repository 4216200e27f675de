"""The checkpoint file: a first line, a checksum, and plain data in MessagePack."""

from __future__ import annotations

import logging
import zlib
from hashlib import sha256
from os import PathLike, fspath
from pathlib import Path
from time import perf_counter
from typing import Any

import msgspec

from sapwood import __version__
from sapwood.estimators.files import check_writable, replacing

INTERVAL_SECONDS = 2.0
MOST_WRITING_SHARE = 0.05  # of the run's time

_START = b"sapwood-checkpoint\n"
_CHECKSUM_BYTES = sha256().digest_size


class SavedSearch(msgspec.Struct):
    """Where one search has got to."""

    marks: dict[str, str]
    """A fingerprint of its data and of each setting, by name."""
    snapshot: Any
    """As `pack` gives it."""


class Content(msgspec.Struct):
    """All that a checkpoint holds."""

    version: str
    seed: int
    searches: list[SavedSearch]


class Checkpoint:
    """One run's file. A write that fails leaves the last one whole, and the run goes on."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self.content = self._read() if self.path.is_file() else None
        check_writable(self.path)
        self._next_write, self._failed = 0.0, False

    @property
    def is_due(self) -> bool:
        """Whether it is time to write again."""
        return perf_counter() >= self._next_write

    def write(self, seed: int, searches: list[SavedSearch], began: float) -> None:
        """Replace the file. `began` is the `perf_counter` from before the searches were packed."""
        body = zlib.compress(msgspec.msgpack.encode(Content(__version__, seed, searches)), 1)
        try:
            with replacing(self.path, one_draft=True) as file:
                file.write(_START + sha256(body).digest() + body)
        except OSError as error:
            if not self._failed:
                logging.getLogger("sapwood").warning(
                    f"Could not write the checkpoint {self.path}: {error.strerror}. The search "
                    "goes on and will try again, and any earlier checkpoint is still whole."
                )
            self._failed = True
        else:
            self._failed = False
        now = perf_counter()
        self._next_write = now + max(INTERVAL_SECONDS, (now - began) / MOST_WRITING_SHARE)

    def refusal(self, reason: str) -> ValueError:
        """Return the error for a file that this run cannot go on from."""
        return ValueError(
            f"The checkpoint {fspath(self.path)} {reason}, and was left untouched. "
            "To start afresh, delete it or give another path."
        )

    def _read(self) -> Content:
        with self.path.open("rb") as file:
            start, checksum = file.read(len(_START)), file.read(_CHECKSUM_BYTES)
            if start != _START:
                raise self.refusal("is damaged, or is some other kind of file")
            body = file.read()
        if sha256(body).digest() != checksum:
            raise self.refusal("is damaged")
        try:
            content = msgspec.msgpack.decode(zlib.decompress(body), type=Content)
        except (msgspec.DecodeError, zlib.error) as error:
            raise self.refusal("is from another release of Sapwood") from error
        if content.version != __version__:
            raise self.refusal(f"is from Sapwood {content.version}, not {__version__}")
        return content
