"""Regions and the end of warm-up, for flopwatch.

This file stands alone, and may be copied into a project. Outside `flopwatch run` it does nothing.
"""

from __future__ import annotations

import ctypes
import functools
import inspect
import os
import threading
from typing import Any, Callable, TypeVar, cast

__all__ = ["end_warm_up", "region"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OpenRegion = ctypes.c_uint64 * 8  # fw_region
_DEFAULT_CATEGORY = 1


def _load() -> ctypes.PyDLL | None:
    """A PyDLL keeps the GIL, so a marker does not hand the interpreter to another thread."""
    path = os.environ.get("FLOPWATCH_LIBRARY", "")
    if not os.path.isfile(path):
        return None
    library = ctypes.PyDLL(path)
    library.fw_begin.argtypes = [ctypes.c_void_p, ctypes.c_uint32, ctypes.c_int, ctypes.c_char_p, ctypes.c_char_p]
    library.fw_end.argtypes = [ctypes.c_void_p, ctypes.c_uint64, ctypes.c_uint64]
    library.fw_begin.restype = library.fw_end.restype = None
    return library


_library = _load()


def _count(what: str, value: float) -> int:
    if not 0 <= value < 2**64:
        raise ValueError(f"a region's {what} must be from 0 to 2**64 - 1, not {value!r}")
    return int(value)


def _name(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f'a region needs a group and a name, as in region("solver", "step"), not {text!r}')
    return text.encode("utf-8", "replace")


class region:
    """Times a `with` block, or each call of a decorated function.

    `flops` and `bytes` are the work of one pass. A block may set them as attributes before it ends.
    """

    def __init__(self, group: str, name: str, *, flops: float = 0, bytes: float = 0) -> None:
        self._group, self._name = _name(group), _name(name)
        self.flops: float = _count("flops", flops)
        self.bytes: float = _count("bytes", bytes)
        self._open: dict[int, list[ctypes.Array[ctypes.c_uint64]]] = {}  # by thread

    def __enter__(self) -> region:
        if _library:
            begun = _OpenRegion()
            self._open.setdefault(threading.get_ident(), []).append(begun)
            _library.fw_begin(begun, _DEFAULT_CATEGORY, 0, self._group, self._name)
        return self

    def __exit__(self, *exception: object) -> None:
        flops = moved = 0
        try:
            flops, moved = _count("flops", self.flops), _count("bytes", self.bytes)
        finally:
            # A generator may be resumed by another thread than the one that began the region.
            begun = self._open.get(threading.get_ident()) or next(filter(None, list(self._open.values())), None)
            if _library and begun:
                _library.fw_end(begun.pop(), flops, moved)

    def __call__(self, function: _Function) -> _Function:
        if (inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function)
                or inspect.isasyncgenfunction(function)):
            raise TypeError(f"{function.__name__} returns before its body runs; use `with region(...)` inside it")
        if not _library:
            return function

        @functools.wraps(function)
        def timed(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        return cast(_Function, timed)


def end_warm_up() -> None:
    """Has reports begin here, and leave out imports and first calls."""
    mark = getattr(ctypes.PyDLL(None), "flopwatch_end_warm_up", None) if _library else None
    if mark:
        mark.restype = None
        mark()
