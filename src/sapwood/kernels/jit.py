"""How Sapwood compiles: `@kernel` for what Python calls, `@helper` for what kernels call.

Both divide as NumPy does (no exception on zero) and keep NaN, infinity and signed zero.

This file, `cache.py`, `pipeline.py` and `loops.py` rely on parts of Numba that its documentation
does not promise, which is why `pyproject.toml` allows only one minor version. Here those are the
dispatcher's class and its `_cache`, and the options `_nrt` and `no_cpython_wrapper`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

from numba import extending
from numba.core import event, types
from numba.core.registry import CPUDispatcher

from sapwood.kernels.cache import SourceCache
from sapwood.kernels.pipeline import pipeline

intrinsic: Any = extending.intrinsic
"""Numba's, without its annotations, which make callers pass the typing context."""


def kernel(function: Any = None, /, *, cached: bool = True, **options: Any) -> Any:
    """Compile an entry point on first use. It releases the GIL and is cached on disk.

    Takes the options of `helper`. Pass `cached=False` if it contains code from outside Sapwood.
    """
    if function is None:
        return partial(kernel, cached=cached, **options)
    dispatcher: Any = _Kernel(function, **_settings(nogil=True, **options))
    dispatcher.as_helper = helper(function, **options)
    if cached:
        dispatcher._cache = SourceCache(function)  # Numba has no option for another cache
    return dispatcher


def helper(function: Any = None, /, **options: Any) -> Any:
    """Compile a function as a part of the kernels that call it.

    allocates: False drops reference counting. The function may then make no array, and return none.
    reorder: True lets sums be reassociated and fused with products, so that they vectorise.
    inline: True always inlines it and False never does. By default LLVM decides.
    """
    if function is None:
        return partial(helper, **options)
    return _Helper(function, **_settings(no_cpython_wrapper=True, **options))


def inlined(function: Any) -> Any:
    """A helper on plain numbers that always merges into its caller, so that loops can vectorise."""
    return helper(function, allocates=False, inline=True)


def compiled_for(function: Any, *argument_types: types.Type) -> Any:
    """Compile a helper for the given types, and return Numba's result."""
    function.compile(argument_types)
    return function.overloads[argument_types]


@contextmanager
def on_compile(callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback()` whenever a function starts compiling, in any thread.

    Loading from the disk cache is not compiling.
    """
    with event.install_listener("numba:compile", _CompileListener(callback)):
        yield


class _CompileListener(event.Listener):
    def __init__(self, callback: Callable[[], object]) -> None:
        self.callback = callback

    def on_start(self, _: event.Event) -> None:
        self.callback()

    def on_end(self, _: event.Event) -> None:
        pass


class _Kernel(CPUDispatcher):
    """Compiled code that calls one gets it as a helper.

    The kernel's own code would be optimised a second time in each caller, with its sums in another
    order. All copies have one name, so results would depend on which a process had loaded first.
    """

    as_helper: Any

    @property
    def _numba_type_(self) -> Any:
        return self.as_helper._numba_type_


class _Helper(CPUDispatcher):
    """Has no entry from Python, which saves compiling one. A call from Python gets a twin."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._twin(*args, **kwargs)

    def add_overload(self, compiled: Any) -> None:
        # Numba would also register its entry from Python, and there is none.
        self.overloads[tuple(compiled.signature.args)] = compiled

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Numba would compile the function anew for each number that a caller spells out.
        plain = [types.unliteral(t) if isinstance(t, types.Literal) else t for t in args]
        return super().get_call_template(plain, kws)

    @cached_property
    def _twin(self) -> CPUDispatcher:
        options = self.targetoptions | {"no_cpython_wrapper": False, "_nrt": True}
        return CPUDispatcher(self.py_func, targetoptions=options, pipeline_class=pipeline(False))


def _settings(
    allocates: bool = True, reorder: bool = False, inline: bool | None = None, **numba_options: Any
) -> dict[str, Any]:
    # Every option is spelled out, or a function would inherit it from its first caller.
    options = {
        "nopython": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "_nrt": allocates,  # Reference counts are atomic, and would dominate a small helper.
        "fastmath": {"reassoc", "contract", "nsz"} if reorder else False,
        "forceinline": inline is True,
    }
    return {"targetoptions": options | numba_options, "pipeline_class": pipeline(inline is False)}
