"""Fork while another thread holds a compiler's lock, and print what a kernel gives in the child."""

import logging
import multiprocessing
import sys
import time
from threading import Event, Thread

from memm_mpi.kernels import kernel

busy = Event()


@kernel
def doubled(number: int) -> int:
    return 2 * number


def linger(*_):
    busy.set()
    time.sleep(0.3)


def in_kernel():
    logger = logging.getLogger("memm_mpi.kernels.cache")  # It announces a compilation.
    logger.setLevel(logging.INFO)
    logger.addFilter(linger)
    doubled(1)


def in_numba():
    from numba.core.compiler_lock import global_compiler_lock

    with global_compiler_lock:
        linger()


def in_llvmlite():
    from llvmlite.binding import ffi

    with ffi.lib._lock:
        linger()


Thread(target=globals()[f"in_{sys.argv[1]}"]).start()
busy.wait()
worker = multiprocessing.get_context("fork").Process(target=lambda: print(doubled(21)))
worker.start()
worker.join(40)
worker.kill()
