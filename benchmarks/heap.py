"""This process's memory as the kernel, the C library and Python each see it. Needs glibc 2.33."""

import ctypes
import gc
import os
import sys
from pathlib import Path

_LIBC, _MIB = ctypes.CDLL(None), 2**20


class _Mallinfo(ctypes.Structure):
    _NAMES = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = [(name, ctypes.c_size_t) for name in _NAMES.split()]


def resident_mib():
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return round(pages * os.sysconf("SC_PAGE_SIZE") / _MIB, 1)


def heap():
    gc.collect()
    _LIBC.mallinfo2.restype = _Mallinfo
    info = _LIBC.mallinfo2()
    return {
        "resident_mib": resident_mib(),
        "malloc_used_mib": round((info.uordblks + info.hblkhd) / _MIB, 1),
        "malloc_free_mib": round(info.fordblks / _MIB, 1),
        "python_blocks": sys.getallocatedblocks(),
    }


def trimmed_mib():
    """What is resident once the C library has given back all that is free."""
    _LIBC.malloc_trim(0)
    return resident_mib()
