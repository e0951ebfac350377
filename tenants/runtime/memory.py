"""Memory tuning for the long-lived processes."""

import ctypes
import gc
import platform

_YOUNG_OBJECTS = 50_000
_M_ARENA_MAX = -8


def tune_garbage_collector() -> None:
    """Call it once the modules are loaded.

    Decoded JSON has many objects and no cycles. By default, collecting it takes longer than decoding.
    """
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)


def use_one_malloc_arena() -> None:
    """Call it before starting threads. glibc would give each a heap, and each would keep its peak."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
