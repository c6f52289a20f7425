"""SIGUSR1, which asks training to save and stop. This module loads first, so it imports little."""

import signal

STOP_REQUESTS = [signal.SIGUSR1] if hasattr(signal, "SIGUSR1") else []
_noted: list[int] = []


def note_stop_requests() -> None:
    """Keep them until a command knows what to do about them."""
    for number in STOP_REQUESTS:
        signal.signal(number, lambda number, _: _noted.append(number))


def replay_stop_requests() -> None:
    """Pass those that were kept to the handler that has taken over."""
    while _noted:
        signal.raise_signal(_noted.pop())


def ignore_stop_requests() -> None:
    """Python drops its handlers as it exits, and a late signal would replace the exit status."""
    for number in STOP_REQUESTS:
        signal.signal(number, signal.SIG_IGN)
