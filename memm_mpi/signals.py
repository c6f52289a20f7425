"""Keeping signal handlers out of code that cannot pass an exception on.

Python runs a handler between any two instructions, even in a callback or a destructor. HDF5 and
LLVM call those, and drop what they raise: the signal is lost, and so is the work of the callback.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import FrameType


@contextmanager
def signals_held() -> Iterator[None]:
    """Handle the signals that arrive during the block once it has ended.

    As a decorator it also covers the freeing of the function's locals, which for h5py's objects
    runs callbacks.
    """
    if threading.current_thread() is not threading.main_thread():
        yield  # Handlers run only in the main thread.
        return
    arrived: list[int] = []
    is_holding = True

    def hold(handler: Callable[..., object], number: int, frame: FrameType | None) -> None:
        if is_holding:
            arrived.append(number)
        else:
            handler(number, frame)

    installed = {int(number): signal.getsignal(number) for number in signal.valid_signals()}
    handlers = {number: handler for number, handler in installed.items() if callable(handler)}
    try:
        for number, handler in handlers.items():
            signal.signal(number, partial(hold, handler))
        yield
    finally:
        is_holding = False
        # Each step is taken, even if a handler raises in an earlier one.
        with ExitStack() as stack:
            for number in reversed(arrived):
                stack.callback(signal.raise_signal, number)
            for number, handler in handlers.items():
                stack.callback(signal.signal, number, handler)
