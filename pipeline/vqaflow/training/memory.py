"""Tunes glibc's allocator for steps that free and take large tensors."""

import ctypes
import mmap
import platform
import time
from functools import cache
from pathlib import Path
from threading import Thread

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # see mallopt(3)
KEPT = 3 * 10**9  # bytes of private memory


@cache
def reuse_memory() -> None:
    """Left alone, glibc unmaps each large tensor, and every step faults its pages in anew."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, -1)
        Thread(target=_give_back, args=[libc], daemon=True).start()


def _give_back(libc: ctypes.CDLL) -> None:
    """Small results that outlive a step can pin holes that nothing fits, without end."""
    while True:
        time.sleep(0.2)
        _, resident, shared, *_ = map(int, Path("/proc/self/statm").read_bytes().split())
        if (resident - shared) * mmap.PAGESIZE > KEPT:
            libc.malloc_trim(0)
