"""libsymcheck through ctypes, as include/symcheck/symcheck.h declares it."""

import ctypes
import functools
import os
from collections.abc import Iterable
from ctypes import POINTER, c_bool, c_char_p, c_int, c_long, c_size_t, c_uint, c_void_p
from pathlib import Path

StrPath = str | os.PathLike[str]
TEXT, JSON = 0, 2
BAD_INPUT = 2


class CModule(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("data", c_char_p), ("size", c_size_t))


class CDefinition(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("address", c_void_p))


class CRequest(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("modules", POINTER(CModule)),
        ("module_count", c_size_t),
        ("entries", POINTER(c_char_p)),
        ("needs", POINTER(c_char_p)),
        ("why", c_char_p),
        ("defines", c_void_p),
        ("context", c_void_p),
        ("foreign_linker", c_bool),
        ("definitions", POINTER(CDefinition)),
        ("definition_count", c_size_t),
        ("earlier", POINTER(c_void_p)),
    )


# Each function's result, then its parameters.
_SIGNATURES: dict[str, tuple[type | None, ...]] = {
    "version": (c_char_p,),
    "target_new": (c_void_p,),
    "target_free": (None, c_void_p),
    "target_add": (c_char_p, c_void_p, c_int, c_char_p),
    "target_set_flags": (None, c_void_p, c_uint),
    "target_interrupt": (None, c_void_p),
    "check": (c_void_p, c_void_p, c_void_p),
    "supports": (c_void_p, c_void_p, c_void_p),
    "scan": (c_void_p, c_void_p, c_void_p, c_void_p, c_void_p),
    "fix": (c_void_p, c_void_p, c_void_p, c_void_p),
    "doctor": (c_void_p, c_void_p, c_long),
    "snapshot": (c_void_p, c_void_p, c_char_p, c_void_p),
    "diff_for": (c_void_p, c_void_p, c_char_p, c_char_p),
    "explain": (c_void_p, c_char_p, c_size_t),
    "explain_logs": (c_void_p, c_void_p, c_void_p),
    "load": (c_void_p, c_void_p, c_void_p, c_void_p),
    "loaded_lookup": (c_void_p, c_void_p, c_char_p),
    "loaded_close": (None, c_void_p),
    "report_status": (c_int, c_void_p),
    "report_render": (c_char_p, c_void_p, c_int),
    "report_free": (None, c_void_p),
}


@functools.cache
def library() -> ctypes.CDLL:
    package = Path(__file__).resolve().parent
    # In a wheel it lies in the package; after `meson install`, and in a build directory, three levels up.
    name = "libsymcheck.dll" if os.name == "nt" else "libsymcheck.so"
    places = (package / name, package.parent.parent.parent / "libsymcheck.so.0")
    loaded = ctypes.CDLL(next((str(place) for place in places if place.exists()), "libsymcheck.so.0"))
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(loaded, f"symcheck_{name}")
        function.restype = result
        function.argtypes = parameters
    return loaded


def encode(text: StrPath) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} holds a NUL character")
    return encoded


def string_list(texts: Iterable[StrPath]) -> ctypes.Array[c_char_p]:
    """Ends with NULL."""
    encoded = [encode(text) for text in texts]
    return (c_char_p * (len(encoded) + 1))(*encoded)
