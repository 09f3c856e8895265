"""Numba decorators whose cache cannot go stale.

Numba watches only a kernel's own file, so it would keep old code after an edit to a function or constant
that the kernel imports. Here the cache folder is named after the source of the kernel's module and of all
that it imports at top level. It lies in the user's cache, so the package folder may be read-only.
"""

import functools
import logging
import os
import re
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from llvmlite import ir
from numba.core import config, event
from numba.extending import lower_builtin, register_jitable, type_callable

F = TypeVar("F", bound=Callable[..., Any])

Index = Any  # an integer of any width and sign; unsigned ones spare Numba the test for negative indices
Record = Any  # one element of a structured array

_RELATIVE_IMPORT = re.compile(rb"^from (\.+)([\w.]+) import", re.MULTILINE)


def kernel(function: F) -> F:
    """Compile a function that may allocate arrays."""
    return _compile(function)


def lean_kernel(function: F) -> F:
    """Compile a function that neither allocates nor returns arrays, and so needs no reference counts.

    Counting references to each array of a NamedTuple at each call costs more than a search itself.
    """
    return _compile(function, _nrt=False)


def inlined(function: F) -> F:
    """A lean step that kernels copy into themselves. Called from Python, it is plain Python."""
    return cast(F, register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function))


def bind(call: functools.partial[Any], *, floats: int) -> Callable[..., Any]:
    """A quicker form of a kernel whose first arguments are fixed, and which has so many floats left to take.

    Numba checks the types of eighty arrays at each call. The fixed ones are checked here, once.
    """
    if config.DISABLE_JIT:  # pyright: ignore[reportAttributeAccessIssue]
        return call
    types = (*map(numba.typeof, call.args), *[numba.float64] * floats)
    return functools.partial(call.func.compile(types), *call.args)  # pyright: ignore[reportFunctionMemberAccess]


def prefetch(arrays: tuple[np.ndarray, ...], index: Index) -> None:
    """In a kernel, start to load an element of each array, to be read soon. Any flat index is safe."""


type_callable(prefetch)(lambda context: lambda arrays, index: numba.none)


@lower_builtin(prefetch, numba.types.BaseTuple, numba.types.Integer)
def _prefetch(context: Any, builder: Any, call: Any, values: Any) -> Any:
    word, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
    signature = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
    instruction = builder.module.declare_intrinsic("llvm.prefetch", [pointer], signature)
    index = context.cast(builder, values[1], call.args[1], numba.intp)
    for i, kind in enumerate(call.args[0]):
        data = context.make_array(kind)(context, builder, builder.extract_value(values[0], i)).data
        address = builder.bitcast(builder.gep(data, [index]), pointer)
        builder.call(instruction, [address, word(0), word(3), word(1)])  # to read, into every cache, as data
    return context.get_dummy_value()


def _compile(function: F, **options: Any) -> F:
    folder = _cache_root() / _fingerprint(Path(function.__code__.co_filename))
    settings: Any = config
    users_folder, settings.CACHE_DIR = settings.CACHE_DIR, str(folder)
    try:
        options |= {"cache": True, "nogil": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
        return cast(F, numba.njit(**options)(function))
    finally:
        settings.CACHE_DIR = users_folder


@functools.cache
def _cache_root() -> Path:
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("roadclock")) / "kernels"
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError:
        return Path(tempfile.mkdtemp(prefix="roadclock-"))
    return root if os.access(root, os.W_OK) else Path(tempfile.mkdtemp(prefix="roadclock-"))


@functools.cache
def _fingerprint(module: Path) -> str:
    source = module.read_bytes()
    imported = (
        module.parents[len(dots) - 1].joinpath(*name.decode().split(".")).with_suffix(".py")
        for dots, name in _RELATIVE_IMPORT.findall(source)
    )
    prints = "".join(_fingerprint(path) for path in imported if path.exists())
    return f"{zlib.crc32(source + prints.encode()):08x}"


class _Announcer(event.Listener):
    """Explains, once, the pause while kernels compile."""

    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("roadclock."):
            self.said = True
            logging.getLogger("roadclock").warning(
                "Compiling code that no earlier run has needed. It is kept for later."
            )

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
