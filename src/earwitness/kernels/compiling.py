"""How every kernel is compiled."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numba
import numpy as np

from earwitness.kernels.cache import Entry

_njit = partial(numba.njit, nogil=True, error_model="numpy")
_compiling = threading.Lock()


def kernel[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile.

    Python calls a kernel, with positional arguments. Another kernel cannot.
    """
    by_signature: dict[tuple[Any, ...], Any] = {}
    by_kinds: dict[tuple[object, ...], Callable[..., Result]] = {}

    @wraps(function)
    def call(*arguments: Arguments.args, **_: Arguments.kwargs) -> Result:
        kinds = tuple(map(_kind, arguments))
        if kinds not in by_kinds:
            signature = tuple(map(numba.typeof, arguments))
            with _compiling:
                if signature not in by_signature:
                    by_signature[signature] = _compiled(function, signature)
            by_kinds[kinds] = by_signature[signature]
        return by_kinds[kinds](*arguments)

    return call


def inlined[Function: Callable[..., object]](function: Function) -> Function:
    """Mark a helper that only kernels call."""
    helper: Function = _njit(function, forceinline=True)
    return helper


def _kind(value: object) -> object:
    """What decides a value's Numba type. Asking Numba would take longer than a short kernel."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return type(value)


def _compiled(function: Callable[..., object], signature: tuple[Any, ...]) -> Any:
    """Numba trusts its cache, so it gets a private folder with only what has been checked."""
    entry = Entry(f"{function.__module__}.{function.__name__}", str(signature))
    # Whatever goes wrong with the disk, the kernel is compiled without it.
    with suppress(Exception), TemporaryDirectory() as name:
        was_kept = entry.unpack(folder := Path(name))
        compiled = _caching_in(folder, function)
        compiled.compile(signature)
        if not was_kept:
            entry.pack(folder)
        return compiled
    return _njit(function)


def _caching_in(folder: Path, function: Callable[..., object]) -> Any:
    """Numba settles a function's folder when it is decorated, so other code keeps its own."""
    config = numba.config
    usual = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
    config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = str(folder), "UserProvidedCacheLocator"
    try:
        return _njit(function, cache=True)
    finally:
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = usual
