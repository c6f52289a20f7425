"""One thread at a time compiles or links, and a fork waits until none does.

A child has only the thread that forked. A lock that another thread held would stay held for good,
and the compiler's state behind it half changed.
"""

import logging  # noqa: F401 (first, so that a fork takes its lock after ours: compilers log)
import os
import sys
import threading
from contextlib import ExitStack
from operator import attrgetter

linking = threading.RLock()

# In the order that a compiler takes them. The program's own use of numba takes them too.
_LIBRARY_LOCKS = {
    "numba.core.compiler_lock": attrgetter("global_compiler_lock"),
    "llvmlite.binding.ffi": attrgetter("lib._lock"),
}
_forking = threading.local()


def _take_all() -> None:
    held = _forking.held = ExitStack()
    held.enter_context(linking)
    for module, lock_of in _LIBRARY_LOCKS.items():
        try:
            lock = lock_of(sys.modules[module])
        except (KeyError, AttributeError):  # Not loaded yet, so nobody holds it.
            continue
        held.enter_context(lock)


def _release_all() -> None:
    _forking.held.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
