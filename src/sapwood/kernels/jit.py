"""How Sapwood compiles: `@kernel` for what Python calls, `@helper` for what kernels call.

Both divide as NumPy does (no exception on zero) and keep NaN, infinity and signed zero.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from typing import Any

from numba.core import event
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NativeLowering

from sapwood.kernels.cache import SourceCache

# LLVM keeps to 256 bits on most CPUs that have 512, unless a function asks.
_WIDE_VECTORS = '"prefer-vector-width"="512"'


def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile an entry point on first use. It releases the GIL and is cached on disk.

    Takes the options of `helper`.
    """
    if function is None:
        return partial(kernel, **options)
    dispatcher = CPUDispatcher(function, **_settings(nogil=True, **options))
    dispatcher._cache = SourceCache(function)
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


class _Helper(CPUDispatcher):
    """Has no entry from Python. Tests that call one get a twin that has."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._twin(*args, **kwargs)

    @cached_property
    def _twin(self) -> CPUDispatcher:
        options = self.targetoptions | {"no_cpython_wrapper": False, "_nrt": True}
        return CPUDispatcher(self.py_func, targetoptions=options, pipeline_class=_pipeline(False))


def _settings(
    allocates: bool = True, reorder: bool = False, inline: bool | None = None, **numba_options: Any
) -> dict[str, Any]:
    # Every option is spelled out, or a function would inherit it from its first caller.
    options = {
        "nopython": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "_nrt": allocates,
        "fastmath": {"reassoc", "contract", "nsz"} if reorder else False,
        "forceinline": inline is True,
    }
    return {"targetoptions": options | numba_options, "pipeline_class": _pipeline(inline is False)}


@cache
def _pipeline(never_inline: bool) -> type[CompilerBase]:
    """Numba's usual compiler, with our attributes put on the function that it emits."""

    class AttributedLower(Lower):
        def setup_function(self, fndesc: Any) -> None:
            super().setup_function(fndesc)
            set.add(self.function.attributes, _WIDE_VECTORS)  # llvmlite's add() does not know it
            if never_inline:
                self.function.attributes.add("noinline")

    @register_pass(mutates_CFG=True, analysis_only=False)
    class AttributedLowering(NativeLowering):
        _name = f"sapwood_lowering_{never_inline}"
        lowering_class = AttributedLower

    class Compiler(CompilerBase):
        def define_pipelines(self) -> list[Any]:
            manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
            manager.passes = [
                (AttributedLowering if step is NativeLowering else step, description)
                for step, description in manager.passes
            ]
            manager.finalize()
            return [manager]

    return Compiler
