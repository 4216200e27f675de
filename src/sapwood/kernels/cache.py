"""The disk cache of compiled kernels.

Numba's own cache notices a change only in the kernel's file. This one also follows the file's
imports, because a kernel contains the code of every helper that it calls.
"""

import hashlib
import re
import sys
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

# Imports at the left margin: compiled code cannot see those made inside a function. Parsing the
# sources properly would cost a warm start more than loading the kernels does.
_IMPORT = re.compile(r"^(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _read(name: str) -> tuple[bytes, frozenset[str]]:
    """A loaded module's digest, and the modules of its own package that it imports."""
    module = sys.modules[name]
    source = Path(str(module.__file__)).read_bytes()
    imported = set()
    for origin, listed in _IMPORT.findall(source.decode()):
        names = re.findall(r"[\w.]+", listed)
        if origin:
            origin = resolve_name(origin, module.__package__)
            names = [origin, *(f"{origin}.{each}" for each in names)]
        imported.update(names)
    packages = {"sapwood", name.partition(".")[0]}
    return hashlib.sha256(source).digest(), frozenset(
        each
        for each in imported
        if each.partition(".")[0] in packages and getattr(sys.modules.get(each), "__file__", None)
    )


def source_digest(name: str) -> str:
    """A hash of a module's source and of every source of ours that it imports, however deep."""
    reached, waiting = {name}, [name]
    while waiting:
        fresh = _read(waiting.pop())[1] - reached
        reached |= fresh
        waiting.extend(fresh)
    return hashlib.sha256(b"".join(_read(each)[0] for each in sorted(reached))).hexdigest()


class SourceCache(FunctionCache):
    """Kept beside the sources, or in the user's cache folder when those are read-only."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        # Taken now: by the time the kernel is first used, the files may hold other code.
        self._digest = source_digest(function.__module__)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class first imports all of Numba's compiler. Running needs only its allocator.
        rtsys.initialize(target_context)
        self._open(sig, target_context.codegen())
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        self._open(sig, data.codegen)
        with suppress(OSError):  # a full disk costs the next process time, and this one nothing
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # Without the closure, whose pickle differs between processes. A kernel made by a factory
        # is told apart by its qualified name.
        return sig, codegen.magic_tuple()

    def _open(self, sig: Any, codegen: Any) -> None:
        # An index for each signature: two processes that add different signatures to a shared
        # index can both claim the same data file.
        variant = hashlib.sha256(repr(self._index_key(sig, codegen)).encode()).hexdigest()[:16]
        self._cache_file = IndexDataCacheFile(
            self.cache_path,
            f"{self._impl.filename_base}.{variant}",
            self._digest,
        )
