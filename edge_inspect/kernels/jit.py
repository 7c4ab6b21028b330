"""How kernels are compiled, and the cache that keeps them between starts."""

import contextlib
import functools
import hashlib
import os
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import overload, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Cells per vector. Results do not depend on it; a processor without vectors wants 1.
LANES = int(os.environ.get("EDGE_INSPECT_LANES", "32"))

# Without numba's runtime, code that would allocate does not compile.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Mark a function that only other kernels call."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Mark a small kernel whose vectors must stay in its caller's registers."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def unrolled(function: Function) -> Function:
    """As `inlined`, but compiled again for each constant argument, so that loops over it unroll."""
    overload(function, {"forceinline": True, **_OPTIONS}, strict=False, prefer_literal=True)(lambda *_: function)
    return function


def entry(function: Function) -> Function:
    """Mark a kernel that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile at every start
        compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


@functools.cache
def _sources_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _CheckedFile(IndexDataCacheFile):
    """zlib adds a checksum. Without it, zeros in the midst of machine code load well, and crash every start."""

    def _save_data(self, name: str, data: Any) -> None:
        super()._save_data(name, zlib.compress(self._dump(data), 1))

    def _load_data(self, name: str) -> Any:
        return pickle.loads(zlib.decompress(super()._load_data(name)))


class _KernelCache(FunctionCache):
    """numba's cache, but stale when any kernel changes, and rebuilt when a power cut damaged it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = f"{self._impl.filename_base}.lanes{LANES}"
        self._cache_file = _CheckedFile(self.cache_path, name, _sources_digest())

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # The public method first loads all of numba's library, which only compiling needs.
            return self._load_overload(sig, target_context)
        except Exception:  # a cut pickle can raise nearly anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):  # a full disk must not stop inspection
            super().save_overload(sig, data)
